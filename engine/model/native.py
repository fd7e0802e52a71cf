"""The only import of llama.cpp, since our kernels must be loaded before it."""

from ghostfill.engine.model.kernels import load_best
from ghostfill.engine.model.kernels.check import check_kernels

kernels = load_best()

import llama_cpp  # noqa: E402
from llama_cpp._ctypes_extensions import load_shared_library  # noqa: E402
from llama_cpp._ggml import libggml, libggml_base_path  # noqa: E402

ggml_libraries = (libggml, load_shared_library("ggml-base", libggml_base_path))

kernel_warning = None
if kernels:
    kernels.fall_back_on(libggml)
    if kernel_warning := check_kernels(kernels, libggml):
        kernels = None

__all__ = ["ggml_libraries", "kernel_warning", "kernels", "libggml", "llama_cpp"]
