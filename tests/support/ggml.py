"""Single operations through ggml's own graphs, in a process that has one set of our kernels."""

import ctypes
from ctypes import c_bool, c_float, c_int, c_int64, c_size_t, c_void_p

import gguf
import numpy as np

from ghostfill.engine.model import kernels

_TYPES = {"float32": 0, "float16": 1, "int32": 26}
_Q8_0 = 8
_SGEMM = ctypes.CFUNCTYPE(
    c_bool, c_void_p, *[c_int64] * 3, *[c_void_p, c_int64] * 3, c_int, c_int, c_int
)
_ATTENTION = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)
# What our kernels have passed on to llama.cpp's.
_passed_on = set()
_spies = []


class _Parameters(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool))


def start_with(name):
    path = kernels.usable()[name]
    kernels.usable = lambda: {name: path}
    _spy("ghostfill_stock_attention", _ATTENTION, lambda _: "attention")
    # Each product is first offered with activations that are not yet quantised.
    _spy("ghostfill_stock_sgemm", _SGEMM, lambda given: given[10] == given[11] and "product")


def product(weights, activations, threads):
    """Weights are in Q8_0 if they are bytes."""
    with _Graph() as graph:
        out = graph.apply("ggml_mul_mat", graph.tensor(weights), graph.tensor(activations))
        return graph.compute(out, (len(activations), len(weights)), threads)


def attention(queries, keys, values, mask, threads, scale, soft_cap):
    with _Graph() as graph:
        inputs = map(graph.tensor, (queries, keys, values, mask))
        out = graph.apply("ggml_flash_attn_ext", *inputs, *map(c_float, (scale, 0, soft_cap)))
        heads, tokens, width = queries.shape
        return graph.compute(out, (tokens, heads, width), threads)


def attention_by_lists(queries, keys, values, masks, lists, scale):
    with _Graph() as graph:
        inputs = map(graph.tensor, (queries, keys, values, masks[:, None], lists))
        out = graph.apply("ggml_flash_attn_ext_rows", *inputs, *map(c_float, (scale, 0, 0)))
        slices, heads, tokens, width = queries.shape
        return graph.compute(out, (slices, tokens, heads, width), 2)


def passed_on_by_model(path):
    from ghostfill.engine.model.backend import Span
    from ghostfill.engine.model.devices import Device
    from ghostfill.engine.model.llama import LlamaBackend

    backend = LlamaBackend(path, Device.CPU, 1)
    _passed_on.clear()
    tokens = tuple(backend.vocabulary.encode(b"import numpy as"))
    (logits,) = backend.evaluate([Span(0, 0, tokens, 1)], may_interrupt=False)
    backend.close()
    return backend.vocabulary.pieces[logits.argmax()], set(filter(None, _passed_on))


def _spy(pointer_name, signature, kind_of):
    from ghostfill.engine.model import native

    pointer = c_void_p.in_dll(native.kernels.library, pointer_name)
    stock = signature(pointer.value)

    def spy(*arguments):
        _passed_on.add(kind_of(arguments))
        return stock(*arguments)

    _spies.append(signature(spy))
    pointer.value = ctypes.cast(_spies[-1], c_void_p).value


def _call(name, *arguments):
    from ghostfill.engine.model.native import libggml

    function = libggml[name]
    function.restype = c_void_p
    return c_void_p(function(*arguments))


class _Graph:
    def __enter__(self):
        self._context = _call("ggml_init", _Parameters(2**27, None, False))
        return self

    def __exit__(self, *_):
        _call("ggml_free", self._context)

    def apply(self, name, *arguments):
        return _call(name, self._context, *arguments)

    def tensor(self, array):
        kind, shape = _TYPES.get(array.dtype.name, _Q8_0), array.shape
        if kind == _Q8_0:
            shape = gguf.quant_shape_from_byte_shape(shape, gguf.GGMLQuantizationType.Q8_0)
        sizes = (c_int64 * len(shape))(*reversed(shape))
        tensor = self.apply("ggml_new_tensor", kind, len(shape), sizes)
        ctypes.memmove(_call("ggml_get_data", tensor), array.tobytes(), array.nbytes)
        return tensor

    def compute(self, out, shape, threads):
        """The result, and the kinds of work that were passed on."""
        graph = self.apply("ggml_new_graph")
        _call("ggml_build_forward_expand", graph, out)
        _passed_on.clear()
        self.apply("ggml_graph_compute_with_ctx", graph, threads)
        result = ctypes.string_at(_call("ggml_get_data", out), 4 * int(np.prod(shape)))
        return np.frombuffer(result, np.float32).reshape(shape), set(filter(None, _passed_on))
