"""The only import of llama.cpp, since our kernels must be loaded before it."""

from ghostfill.engine.model.kernels import load_best
from ghostfill.engine.model.kernels.check import check_kernels

kernels = load_best()

import llama_cpp  # noqa: E402
from llama_cpp._ggml import libggml  # noqa: E402

kernel_warning = None
if kernels:
    kernels.fall_back_on(libggml)
    if kernel_warning := check_kernels(kernels, libggml):
        kernels = None

__all__ = ["kernel_warning", "kernels", "libggml", "llama_cpp"]
