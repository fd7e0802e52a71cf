"""Running single ggml operations on numpy arrays."""

import ctypes
from ctypes import c_bool, c_int64, c_size_t, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Values of `ggml_type`.
Q5_0, Q8_0, Q4_K, Q6_K = 6, 8, 12, 14
_USED_FOR_WEIGHTS = 1
_ONE_TENSOR_BYTES = 4096
_TYPES = {"float32": 0, "float16": 1, "int32": 26}


class _GraphParameters(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool))


class Graph:
    def __init__(self, ggml: ctypes.CDLL, memory_bytes: int) -> None:
        self._ggml = ggml
        self._context = self._call("ggml_init", _GraphParameters(memory_bytes, None, False))
        self._contexts, self._buffers = [self._context], list[c_void_p]()

    def close(self) -> None:
        # By its global name, so that the kernels free their copy of it too.
        for buffer in self._buffers:
            ctypes.CDLL(None).ggml_backend_buffer_free(buffer)
        for context in self._contexts:
            self._call("ggml_free", context)

    def apply(self, operation: str, *arguments: object) -> c_void_p:
        return self._call(operation, self._context, *arguments)

    def tensor(self, array: NDArray[Any]) -> c_void_p:
        sizes = (c_int64 * array.ndim)(*reversed(array.shape))
        tensor = self.apply("ggml_new_tensor", _TYPES[array.dtype.name], array.ndim, sizes)
        ctypes.memmove(self._call("ggml_get_data", tensor), array.tobytes(), array.nbytes)
        return tensor

    def weights(self, array: NDArray[np.float32], kind: int, name: bytes = b"") -> c_void_p:
        """A matrix in a buffer for weights, as a model has them."""
        rows, width = map(c_int64, array.shape)
        described = self._call("ggml_init", _GraphParameters(_ONE_TENSOR_BYTES, None, True))
        tensor = self._call("ggml_new_tensor_2d", described, kind, width, rows)
        memory = self._call("ggml_backend_cpu_buffer_type")
        buffer = self._call("ggml_backend_alloc_ctx_tensors_from_buft", described, memory)
        self._call("ggml_backend_buffer_set_usage", buffer, _USED_FOR_WEIGHTS)
        self._call("ggml_set_name", tensor, name)
        data = self._call("ggml_get_data", tensor)
        self._call(
            "ggml_quantize_chunk", kind, array.tobytes(), data, c_int64(0), rows, width, None
        )
        self._contexts.append(described)
        self._buffers.append(buffer)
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
