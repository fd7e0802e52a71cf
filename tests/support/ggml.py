"""Single operations through ggml's own graphs, in a process that has one set of our kernels."""

import ctypes
from contextlib import closing, contextmanager
from ctypes import c_bool, c_float, c_int, c_int64, c_void_p

import numpy as np
import psutil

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


def product(weights, activations, threads, kind=Q8_0, name=b""):
    with _graph() as graph:
        stored = graph.weights(weights, kind, name)
        out = graph.apply("ggml_mul_mat", stored, graph.tensor(activations))
        return _compute(graph, out, (len(activations), len(weights)), threads)


def products_of_changing_matrix(matrices, activations):
    """One graph, whose matrix is not a model's weights, and is given each of these values."""
    with _graph() as graph:
        source = graph.tensor(matrices[0])
        stored = graph.apply("ggml_cast", source, Q8_0)
        out, found = graph.apply("ggml_mul_mat", stored, graph.tensor(activations)), []
        for each in matrices:
            ctypes.memmove(graph._call("ggml_get_data", source), each.tobytes(), each.nbytes)
            found.append(_compute(graph, out, (len(activations), len(each)), 2)[0])
    return found


def products(weights, activations, kind, threads):
    """By our kernels, and then by llama.cpp's."""
    from ghostfill.engine.model.native import kernels as loaded

    with _graph() as graph:
        stored = graph.weights(weights, kind)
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


def memory_of_model(path):
    """In bytes: what the process holds before a load, with the model in use, and after it."""
    from ghostfill.engine.model.backend import Span
    from ghostfill.engine.model.llama import LlamaBackend

    process, found = psutil.Process(), []
    for _ in range(2):
        before = process.memory_info().rss
        with closing(LlamaBackend(path, "cpu", 2, 256)) as backend:
            backend.evaluate([Span(0, 0, (64, 65), 1)], may_interrupt=False)
            found = [before, process.memory_info().rss]
        del backend
    return *found, process.memory_info().rss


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
