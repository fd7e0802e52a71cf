"""Cutting back and copying sequences in llama.cpp's memory, for each kind of model."""

import ctypes
from collections import defaultdict
from typing import Any

from ghostfill.engine.model.backend import ModelError, Span
from ghostfill.engine.model.native import llama_cpp

# `LLAMA_STATE_SEQ_FLAGS_PARTIAL_ONLY`: a hybrid's state without its ordinary KV cache.
_PARTIAL_ONLY = 1
# A checkpoint takes up to some tens of megabytes.
_MOST_CHECKPOINTS = 4


class AttentionMemory:
    """A KV cache. Behind a sliding window, llama.cpp may have given its cells to other tokens."""

    def __init__(self, context: Any, sliding_window: int) -> None:
        self._memory: Any = llama_cpp.llama_get_memory(context)
        self._sliding_window = sliding_window

    def resumable(self, sequence: int, length: int) -> int:
        if not self._sliding_window:
            return length
        oldest = llama_cpp.llama_memory_seq_pos_min(self._memory, sequence)
        return length if 0 <= oldest <= max(length - self._sliding_window, 0) else 0

    def truncate(self, sequence: int, length: int) -> None:
        llama_cpp.llama_memory_seq_rm(self._memory, sequence, length, -1)

    def copy(self, source: int, target: int, length: int) -> None:
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, 0, length)

    def note(self, span: Span) -> None:
        """Called once a span has been evaluated."""


class RecurrentMemory:
    """A recurrent or hybrid model has one state for a sequence, and goes back to saved ones."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._memory: Any = llama_cpp.llama_get_memory(context)
        self._lengths = defaultdict[int, int](int)
        # By sequence, and then by the number of tokens.
        self._checkpoints = defaultdict[int, dict[int, Any]](dict)

    def resumable(self, sequence: int, length: int) -> int:
        states = (self._lengths[sequence], *self._checkpoints[sequence])
        return max((each for each in states if each <= length), default=0)

    def truncate(self, sequence: int, length: int) -> None:
        saved = self._checkpoints[sequence]
        if 0 < length < self._lengths[sequence]:
            state = saved[length]
            if not llama_cpp.llama_state_seq_set_data_ext(
                self._context, state, len(state), sequence, _PARTIAL_ONLY
            ):
                raise ModelError("llama.cpp cannot restore this model's recurrent state.")
        llama_cpp.llama_memory_seq_rm(self._memory, sequence, length, -1)
        self._lengths[sequence] = length
        self._checkpoints[sequence] = {at: state for at, state in saved.items() if at <= length}

    def copy(self, source: int, target: int, length: int) -> None:
        # Whatever the length, this shares the source's latest state.
        llama_cpp.llama_memory_seq_cp(self._memory, source, target, 0, length)
        self._lengths[target] = self._lengths[source]
        self._checkpoints[target] = self._checkpoints[source]
        self.truncate(target, length)

    def note(self, span: Span) -> None:
        """Called once a span has been evaluated."""
        length = self._lengths[span.sequence] = span.position + len(span.tokens)
        if span.is_checkpoint:
            saved = self._checkpoints[span.sequence]
            saved[length] = self._saved_state(span.sequence)
            if len(saved) > _MOST_CHECKPOINTS:
                del saved[_least_useful(sorted(saved))]

    def _saved_state(self, sequence: int) -> Any:
        size = llama_cpp.llama_state_seq_get_size_ext(self._context, sequence, _PARTIAL_ONLY)
        state = (ctypes.c_uint8 * size)()
        llama_cpp.llama_state_seq_get_data_ext(self._context, state, size, sequence, _PARTIAL_ONLY)
        return state


def _least_useful(lengths: list[int]) -> int:
    """Most edits are near the end, so the checkpoints further back may lie further apart."""

    def loss(at: int) -> float:
        """The tokens to read again without this checkpoint, relative to the edit's distance."""
        return (lengths[at] - (lengths[at - 1] if at else 0)) / (lengths[-1] - lengths[at])

    return lengths[min(range(len(lengths) - 1), key=loss)]
