"""The GPUs that this build of llama.cpp can drive."""

import re
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cache

import psutil

from ghostfill.engine.model.devices import Device
from ghostfill.engine.model.native import ggml_function, llama_cpp, loadable
from ghostfill.engine.model.optional_parts import OptionalPart

# Values of `ggml_backend_dev_type`.
_DISCRETE, _INTEGRATED = 1, 2
# These drivers run on the CPU, far more slowly than llama.cpp does by itself.
_SOFTWARE = re.compile(rb"(?i)llvmpipe|lavapipe|swiftshader|basic render")


@dataclass(frozen=True)
class Gpu:
    handle: int
    # The name of its ggml back end, such as `cuda`, `rocm` or `vulkan`.
    backend: str
    is_integrated: bool
    is_software: bool

    @property
    def shares_memory(self) -> bool:
        # ggml calls every Metal device discrete.
        return self.is_integrated or self.is_software or self.backend == Device.METAL

    @property
    def free_bytes(self) -> int:
        free, total = c_size_t(), c_size_t()
        read = ggml_function("ggml_backend_dev_memory", None, c_void_p, *[POINTER(c_size_t)] * 2)
        read(self.handle, byref(free), byref(total))
        # Such a device reports a fixed ceiling, whatever other programs hold.
        return (
            min(free.value, psutil.virtual_memory().available) if self.shares_memory else free.value
        )


def unused_backends() -> dict[str, str]:
    """For each GPU back end that is a module and is of no use here, the reason."""
    usable = available_gpus()
    return {
        name: problem or "it finds no GPU"
        for name, problem in _load_modules().items()
        if name not in usable
    }


def available_gpus(*, with_software: bool = False) -> set[str]:
    """The names of the back ends that have a GPU on this machine."""
    return {each.backend for each in _all_gpus() if with_software or not each.is_software}


def gpus_of(backend: str) -> list[Gpu]:
    """The GPUs to use. Beside a discrete GPU, an integrated one would only slow the model."""
    # Even a driver that crashes must not stop the CPU from being used.
    gpus = [] if backend == Device.CPU else [e for e in _all_gpus() if e.backend == backend]
    real = [each for each in gpus if not each.is_software] or gpus
    return [each for each in real if not each.is_integrated] or real


@cache
def _load_modules() -> dict[str, str | None]:
    return loadable.load_gpus() if loadable and not OptionalPart.GPU.why_off else {}


def _all_gpus() -> list[Gpu]:
    if OptionalPart.GPU.why_off:
        return []
    _load_modules()
    llama_cpp.llama_backend_init()
    found = []
    for index in range(ggml_function("ggml_backend_dev_count", c_size_t)()):
        handle = ggml_function("ggml_backend_dev_get", c_void_p, c_size_t)(index)
        kind = ggml_function("ggml_backend_dev_type", c_int, c_void_p)(handle)
        if kind in (_DISCRETE, _INTEGRATED):
            backend = ggml_function("ggml_backend_dev_backend_reg", c_void_p, c_void_p)(handle)
            name = (
                ggml_function("ggml_backend_reg_name", c_char_p, c_void_p)(backend).decode().lower()
            )
            name = Device.METAL if name == "mtl" else name
            about = ggml_function("ggml_backend_dev_description", c_char_p, c_void_p)(handle)
            found.append(Gpu(handle, name, kind == _INTEGRATED, bool(_SOFTWARE.search(about))))
    return found
