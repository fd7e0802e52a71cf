"""Comparing our kernels' results with ggml's own, in case a compiler or a build breaks them."""

import ctypes
from contextlib import closing
from ctypes import c_float

import numpy as np

from ghostfill.engine.model.kernels import Kernels
from ghostfill.engine.model.kernels.graph import Q4_K, Q5_0, Q6_K, Q8_0, Graph
from ghostfill.engine.model.optional_parts import OptionalPart, parts_in_use

_MEMORY_BYTES = 4 * 2**20
# As a share of the largest value. ggml's attention sums in 16-bit floats.
_TOLERANCE = 0.02
# More tokens than the kernels take at once, so that the remainder is tested too.
_ROWS, _COLUMNS, _TOKENS, _WIDTH, _HEADS, _CELLS = 32, 256, 11, 64, 4, 40


def check_kernels(kernels: Kernels, ggml: ctypes.CDLL) -> str | None:
    """Switch the kernels off if they differ from ggml's, and then return a warning."""
    with parts_in_use.using(OptionalPart.KERNELS), closing(Graph(ggml, _MEMORY_BYTES)) as graph:
        for name, (out, size) in _operations(graph).items():
            kernels.switch(is_on=False)
            expected = graph.compute(out, size)
            kernels.switch(is_on=True)
            error = np.abs(graph.compute(out, size) - expected).max()
            if not error <= _TOLERANCE * np.abs(expected).max():  # NaN fails too
                kernels.switch(is_on=False)
                return (
                    f"Ghostfill's {kernels.name} kernels give another {name} than llama.cpp's own, "
                    "so they are switched off and the CPU is slower. Reinstall Ghostfill, or set "
                    "GHOSTFILL_NO_KERNELS=1 to hide this notice."
                )
    return None


def _operations(graph: Graph) -> dict[str, tuple[ctypes.c_void_p, int]]:
    """Each operation's result tensor, and its size."""
    rng = np.random.default_rng(0)

    def random(kind: type, *shape: int) -> ctypes.c_void_p:
        return graph.tensor(rng.normal(size=shape).astype(kind))

    def product(kind: int) -> tuple[ctypes.c_void_p, int]:
        weights = graph.weights(rng.normal(size=(_ROWS, _COLUMNS)).astype(np.float32), kind)
        activations = random(np.float32, _TOKENS, _COLUMNS)
        return graph.apply("ggml_mul_mat", weights, activations), _TOKENS * _ROWS

    queries = random(np.float32, _HEADS, _TOKENS, _WIDTH)
    keys, values = (random(np.float16, _HEADS // 2, _CELLS, _WIDTH) for _ in range(2))
    inputs = (queries, keys, values, random(np.float16, _TOKENS, _CELLS))
    attention = graph.apply("ggml_flash_attn_ext", *inputs, *map(c_float, (_WIDTH**-0.5, 0, 0)))
    return {
        "matrix product": product(Q8_0),
        "Q5_0 matrix product": product(Q5_0),
        "Q4_K matrix product": product(Q4_K),
        "Q6_K matrix product": product(Q6_K),
        "attention": (attention, _TOKENS * _HEADS * _WIDTH),
    }
