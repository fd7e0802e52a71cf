"""Single operations through ggml's own graphs, in a process that has one set of our kernels."""

import ctypes
from contextlib import closing, contextmanager
from ctypes import c_bool, c_float, c_int, c_int64, c_void_p

import gguf
import numpy as np

from ghostfill.engine.model import kernels
from ghostfill.engine.model.kernels.graph import Q8_0, Graph

_SGEMM = ctypes.CFUNCTYPE(
    c_bool, c_void_p, *[c_int64] * 3, *[c_void_p, c_int64] * 3, c_int, c_int, c_int
)
_ATTENTION = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)
# What our kernels have passed on to llama.cpp's.
_passed_on = set()
_spies = []


def start_with(name):
    path = kernels.usable()[name]
    kernels.usable = lambda: {name: path}
    _spy("ghostfill_stock_attention", _ATTENTION, lambda _: "attention")
    # Each product is first offered with activations that are not yet quantised.
    _spy("ghostfill_stock_sgemm", _SGEMM, lambda given: given[10] == given[11] and "product")


def product(weights, activations, threads):
    """Weights are in Q8_0 if they are bytes."""
    with _graph() as graph:
        is_quantised = weights.dtype == np.uint8
        stored = graph.tensor(
            gguf.dequantize(weights, gguf.GGMLQuantizationType.Q8_0) if is_quantised else weights
        )
        stored = graph.apply("ggml_cast", stored, Q8_0) if is_quantised else stored
        out = graph.apply("ggml_mul_mat", stored, graph.tensor(activations))
        return _compute(graph, out, (len(activations), len(weights)), threads)


def k_products(weights, activations, kind, threads):
    """By our kernels, and then by llama.cpp's."""
    from ghostfill.engine.model.native import kernels as loaded

    with _graph() as graph:
        stored = graph.apply("ggml_cast", graph.tensor(weights), kind)
        out, found = graph.apply("ggml_mul_mat", stored, graph.tensor(activations)), []
        for is_on in (False, True):
            loaded.switch(is_on=is_on)
            found.append(_compute(graph, out, (len(activations), len(weights)), threads))
    return found[::-1]


def attention(queries, keys, values, mask, threads, scale, soft_cap):
    with _graph() as graph:
        inputs = map(graph.tensor, (queries, keys, values, mask))
        out = graph.apply("ggml_flash_attn_ext", *inputs, *map(c_float, (scale, 0, soft_cap)))
        heads, tokens, width = queries.shape
        return _compute(graph, out, (tokens, heads, width), threads)


def attention_by_lists(queries, keys, values, masks, lists, scale):
    with _graph() as graph:
        inputs = map(graph.tensor, (queries, keys, values, masks[:, None], lists))
        out = graph.apply("ggml_flash_attn_ext_rows", *inputs, *map(c_float, (scale, 0, 0)))
        slices, heads, tokens, width = queries.shape
        return _compute(graph, out, (slices, tokens, heads, width), 2)


def passed_on_by_model(path):
    from ghostfill.engine.model.backend import Span
    from ghostfill.engine.model.devices import Device
    from ghostfill.engine.model.llama import LlamaBackend

    backend = LlamaBackend(path, Device.CPU, 1)
    _passed_on.clear()
    tokens = tuple(backend.vocabulary.encode(b"import numpy as"))
    (logits,) = backend.evaluate([Span(0, 0, tokens, 1)], may_interrupt=False)
    best = logits.argmax()
    backend.close()
    return backend.vocabulary.pieces[best], set(filter(None, _passed_on))


def _spy(pointer_name, signature, kind_of):
    from ghostfill.engine.model import native

    pointer = c_void_p.in_dll(native.kernels.library, pointer_name)
    stock = signature(pointer.value)

    def spy(*arguments):
        _passed_on.add(kind_of(arguments))
        return stock(*arguments)

    _spies.append(signature(spy))
    pointer.value = ctypes.cast(_spies[-1], c_void_p).value


@contextmanager
def _graph():
    from ghostfill.engine.model.native import cpu_library

    with closing(Graph(cpu_library, 2**27)) as graph:
        yield graph


def _compute(graph, out, shape, threads):
    """The result, and the kinds of work that were passed on."""
    _passed_on.clear()
    result = graph.compute(out, int(np.prod(shape)), threads)
    return result.reshape(shape), set(filter(None, _passed_on))
