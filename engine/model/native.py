"""The only import of llama.cpp, since our kernels must be loaded before it."""

import os
from ctypes import CFUNCTYPE
from typing import Any

from ghostfill.engine.model.kernels import load_best
from ghostfill.engine.model.kernels.check import check_kernels
from ghostfill.engine.model.loadable import Loadable
from ghostfill.engine.model.native_log import NativeLog
from ghostfill.engine.model.optional_parts import OptionalPart
from ghostfill.engine.model.toolkits import forget_missing_toolkits

kernels = None if OptionalPart.KERNELS.why_off else load_best()
forget_missing_toolkits()
# A step has hundreds of barriers. By default GCC's OpenMP spins for milliseconds at each, and on a
# busy machine that keeps the core from the very thread that it waits for.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")

import llama_cpp  # noqa: E402
from llama_cpp._ctypes_extensions import load_shared_library  # noqa: E402
from llama_cpp._ggml import libggml, libggml_base_path  # noqa: E402

native_log = NativeLog(llama_cpp)
_ggml_libraries = (libggml, load_shared_library("ggml-base", libggml_base_path))

loadable = None if libggml.ggml_backend_reg_count() else Loadable(libggml_base_path, libggml)
# A library through which the names of the CPU's back end are found.
cpu_library = loadable.load_cpu() if loadable else libggml

kernel_warning = None
if kernels:
    kernels.fall_back_on(cpu_library)
    if kernel_warning := check_kernels(kernels, cpu_library):
        kernels = None


def ggml_function(name: str, result: type | None, *arguments: Any) -> Any:
    # Windows does not look for a name in a library's dependencies.
    library = next(each for each in _ggml_libraries if hasattr(each, name))
    return CFUNCTYPE(result, *arguments)((name, library))


__all__ = [
    "cpu_library",
    "ggml_function",
    "kernel_warning",
    "kernels",
    "llama_cpp",
    "loadable",
    "native_log",
]
