"""Quicker matrix products and attention for llama.cpp, on x86-64 under Linux.

The C files define some functions under llama.cpp's own names. The dynamic linker binds a name
to the library that was loaded first, so ours must be loaded before llama.cpp. Where no library
fits, llama.cpp runs as it is.
"""

import ctypes
import logging
import os
from dataclasses import dataclass
from importlib.metadata import distribution, version
from pathlib import Path

# The C files rely on ggml's private interface, so check them against any other release.
LLAMA_RELEASE = "0.3.38"
# Each is a library of its own, and the best comes first. These are the flags of /proc/cpuinfo.
FEATURES = {
    "avx512": {"avx2", "fma", "f16c", "avx512f", "avx512bw", "avx512vl", "avx512_vnni"},
    "avxvnni": {"avx2", "fma", "f16c", "avx_vnni"},
    "avx2": {"avx2", "fma", "f16c"},
}
_STOCK_FUNCTIONS = {
    "ghostfill_stock_sgemm": "llamafile_sgemm",
    "ghostfill_stock_tiled": "ggml_compute_forward_mul_mat_tiled",
    "ghostfill_stock_attention": "ggml_compute_forward_flash_attn_ext",
    "ghostfill_stock_free": "ggml_backend_buffer_free",
    "ghostfill_buffer_usage": "ggml_backend_buffer_get_usage",
    "ghostfill_buffer_name": "ggml_backend_buffer_name",
    "ghostfill_buffer_start": "ggml_backend_buffer_get_base",
    "ghostfill_buffer_size": "ggml_backend_buffer_get_size",
    "ghostfill_barrier": "ggml_barrier",
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kernels:
    name: str
    library: ctypes.CDLL

    def fall_back_on(self, ggml: ctypes.CDLL) -> None:
        """Give ours the addresses of the functions in llama.cpp that they call."""
        for ours, theirs in _STOCK_FUNCTIONS.items():
            # A build may leave llamafile out, and then never asks for it.
            address = ctypes.cast(getattr(ggml, theirs, 0), ctypes.c_void_p).value
            ctypes.c_void_p.in_dll(self.library, ours).value = address

    def switch(self, *, is_on: bool) -> None:
        """A library cannot be unbound, so when it is off it passes every call on to llama.cpp."""
        ctypes.c_bool.in_dll(self.library, "ghostfill_is_off").value = not is_on


def file_of(name: str) -> str:
    """A library's path, relative to the folder that the package is installed in."""
    return f"ghostfill.libs/kernels-{name}.so"


def usable() -> dict[str, Path]:
    """The installed libraries that this processor can run, best first."""
    if os.environ.get("GHOSTFILL_NO_KERNELS"):
        return {}
    package = distribution("ghostfill")
    paths = {name: Path(str(package.locate_file(file_of(name)))) for name in FEATURES}
    return {name: path for name, path in paths.items() if path.exists() and _is_supported(path)}


def _is_supported(path: Path) -> bool:
    try:
        # Loaded locally, so that it binds none of llama.cpp's names yet.
        ask = ctypes.CFUNCTYPE(ctypes.c_bool)(("ghostfill_is_supported", ctypes.CDLL(str(path))))
    except (OSError, AttributeError) as error:
        _log.warning("Cannot load %s, so the CPU may be slower: %s", path.name, error)
        return False
    return bool(ask())


def load_best() -> Kernels | None:
    if version("llama-cpp-python") != LLAMA_RELEASE:
        return None
    for name, path in usable().items():
        return Kernels(name, ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL))
    return None
