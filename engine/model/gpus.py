"""The GPUs that this build of llama.cpp can drive."""

from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

from ghostfill.engine.model.devices import Device
from ghostfill.engine.model.native import ggml_libraries, llama_cpp

# Values of `ggml_backend_dev_type`.
_DISCRETE, _INTEGRATED = 1, 2


@dataclass(frozen=True)
class Gpu:
    handle: int
    # The name of its ggml back end, such as `cuda`, `rocm` or `vulkan`.
    backend: str
    is_integrated: bool

    @property
    def free_bytes(self) -> int:
        free, total = c_size_t(), c_size_t()
        read = _ggml("ggml_backend_dev_memory", None, c_void_p, *[POINTER(c_size_t)] * 2)
        read(self.handle, byref(free), byref(total))
        return free.value


def available_gpus() -> set[str]:
    """The names of the back ends that have a GPU on this machine."""
    return {each.backend for each in _all_gpus()}


def gpus_of(backend: str) -> list[Gpu]:
    """Those to put a model on. Beside a discrete GPU, an integrated one would only slow it."""
    gpus = [each for each in _all_gpus() if each.backend == backend]
    return [each for each in gpus if not each.is_integrated] or gpus


def _all_gpus() -> list[Gpu]:
    llama_cpp.llama_backend_init()
    found = []
    for index in range(_ggml("ggml_backend_dev_count", c_size_t)()):
        handle = _ggml("ggml_backend_dev_get", c_void_p, c_size_t)(index)
        kind = _ggml("ggml_backend_dev_type", c_int, c_void_p)(handle)
        if kind in (_DISCRETE, _INTEGRATED):
            backend = _ggml("ggml_backend_dev_backend_reg", c_void_p, c_void_p)(handle)
            name = _ggml("ggml_backend_reg_name", c_char_p, c_void_p)(backend).decode().lower()
            found.append(Gpu(handle, Device.METAL if name == "mtl" else name, kind == _INTEGRATED))
    return found


def _ggml(name: str, result: type | None, *arguments: Any) -> Any:
    # Windows does not look for a name in a library's dependencies.
    library = next(each for each in ggml_libraries if hasattr(each, name))
    return CFUNCTYPE(result, *arguments)((name, library))
