"""From logits to log-probabilities. On a GPU this is the largest cost between two steps."""

import ctypes
import math
from collections.abc import Callable
from functools import cache

import numpy as np

from ghostfill.engine.model.backend import GarbageError, Logits
from ghostfill.engine.model.kernels import load_best

# The native routine takes whole vectors of this many floats.
_LANES = 16


def log_softmax(logits: Logits) -> Logits:
    top = float(logits.max())
    if not math.isfinite(top):
        raise GarbageError(
            "The model's output is not a number: its weights or device are at fault."
        )
    total, done = 0.0, 0
    if native := _native_sum():
        done = len(logits) // _LANES * _LANES
        total = native(logits.ctypes.data, done, top)
    if done < len(logits):
        total += float(np.exp(logits[done:] - top).sum())
    return logits - (top + math.log(total))


@cache
def _native_sum() -> Callable[[int, int, float], float] | None:
    kernels = load_best()
    # This kind of call keeps the GIL, which could take longer to get back than the call lasts.
    signature = ctypes.PYFUNCTYPE(ctypes.c_float, ctypes.c_void_p, ctypes.c_int64, ctypes.c_float)
    return signature(("ghostfill_sum_of_exponentials", kernels.library)) if kernels else None
