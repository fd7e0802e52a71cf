"""llama.cpp's `llama_batch` over numpy arrays, which fill faster than ctypes' own."""

import ctypes
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostfill.engine.model.backend import Span
from ghostfill.engine.model.native import llama_cpp

MOST_TOKENS = 2048


class NativeBatch:
    def __init__(self) -> None:
        self._tokens, self._positions, self._sequences = np.zeros((3, MOST_TOKENS), np.int32)
        self._is_output = np.zeros(MOST_TOKENS, np.int8)
        offsets = self._sequences.itemsize * np.arange(MOST_TOKENS, dtype=np.uintp)
        # Each token has a list of sequences, which here is always one long.
        self._arrays: dict[str, NDArray[Any]] = {
            "token": self._tokens,
            "pos": self._positions,
            "n_seq_id": np.ones(MOST_TOKENS, np.int32),
            "seq_id": offsets + self._sequences.ctypes.data,
            "logits": self._is_output,
        }
        self.struct = llama_cpp.llama_batch()
        for name, array in self._arrays.items():
            pointer = ctypes.cast(array.ctypes.data, type(getattr(self.struct, name)))
            setattr(self.struct, name, pointer)

    def fill(self, spans: Sequence[Span]) -> list[int]:
        """Returns the indices of the tokens whose logits are wanted."""
        if sum(len(span.tokens) for span in spans) > MOST_TOKENS:
            raise ValueError(f"A batch holds at most {MOST_TOKENS} tokens")
        end, outputs = 0, list[int]()
        for span in spans:
            start, end = end, end + len(span.tokens)
            self._tokens[start:end] = span.tokens
            self._positions[start:end] = np.arange(span.position, span.position + end - start)
            self._sequences[start:end] = span.sequence
            outputs += range(end - span.outputs, end)
        self._is_output[:end] = False
        self._is_output[outputs] = True
        self.struct.n_tokens = end
        return outputs
