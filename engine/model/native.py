"""The only import of llama.cpp, since our kernels must be loaded before it."""

from ghostfill.engine.model import kernels as _kernels

kernels = _kernels.load_best()

import llama_cpp  # noqa: E402
from llama_cpp._ggml import libggml  # noqa: E402

if kernels:
    kernels.fall_back_on(libggml)

__all__ = ["kernels", "libggml", "llama_cpp"]
