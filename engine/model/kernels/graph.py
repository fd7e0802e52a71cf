"""Running single ggml operations on numpy arrays."""

import ctypes
from ctypes import c_bool, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Values of `ggml_type`.
Q8_0, Q4_K, Q6_K = 8, 12, 14
_TYPES = {"float32": 0, "float16": 1, "int32": 26}


class _GraphParameters(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool))


class Graph:
    def __init__(self, ggml: ctypes.CDLL, memory_bytes: int) -> None:
        self._ggml = ggml
        self._context = self._call("ggml_init", _GraphParameters(memory_bytes, None, False))

    def close(self) -> None:
        self._call("ggml_free", self._context)

    def apply(self, operation: str, *arguments: object) -> c_void_p:
        return self._call(operation, self._context, *arguments)

    def tensor(self, array: NDArray[Any]) -> c_void_p:
        sizes = (c_int64 * array.ndim)(*reversed(array.shape))
        tensor = self.apply("ggml_new_tensor", _TYPES[array.dtype.name], array.ndim, sizes)
        ctypes.memmove(self._call("ggml_get_data", tensor), array.tobytes(), array.nbytes)
        return tensor

    def compute(self, out: c_void_p, size: int, threads: int = 1) -> NDArray[np.float32]:
        """The `size` values of `out`."""
        graph = self.apply("ggml_new_graph")
        self._call("ggml_build_forward_expand", graph, out)
        self.apply("ggml_graph_compute_with_ctx", graph, threads)
        return np.frombuffer(
            ctypes.string_at(self._call("ggml_get_data", out), 4 * size), np.float32
        )

    def _call(self, name: str, *arguments: object) -> c_void_p:
        function = self._ggml[name]
        function.restype = c_void_p
        return c_void_p(function(*arguments))
