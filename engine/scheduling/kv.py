"""Tracking what the KV cache holds, and caching logits, so that no token is evaluated twice."""

import itertools
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from cachetools import LRUCache

from ghostfill.engine.model.backend import Backend, GarbageError, Logits, Span, Tokens
from ghostfill.grammars.text import shared_start

_MOST_CACHED_ROWS = 512
# A sequence with at most this many unshared tokens is cheap to rebuild, so it is evicted first.
_BRANCH_TOKENS = 48


@dataclass(eq=False)
class _Sequence:
    number: int
    caller: str | None = None
    tokens: Tokens = ()
    # An id for each token's KV cell. A copy has the same ids, since it shares the cells.
    cells: Tokens = ()
    # The tokens before this index are shared with another sequence.
    fork: int = 0


@dataclass
class Batch:
    """The spans of one call of the model."""

    spans: dict[_Sequence, Span] = field(default_factory=dict)
    model_s: float = 0.0

    @property
    def size(self) -> int:
        return sum(len(span.tokens) for span in self.spans.values())


class KvState:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        # The least recently used comes first.
        self._sequences = [_Sequence(number) for number in range(backend.profile.sequences)]
        self._cell_ids = itertools.count()
        rows = min(
            backend.profile.logits_cache_bytes // (4 * len(backend.vocabulary)), _MOST_CACHED_ROWS
        )
        self._logits = LRUCache[tuple[str, Tokens], Logits](rows)

    def known(self, caller: str, tokens: Tokens) -> Logits | None:
        """The log-probabilities after `tokens`, if they are remembered."""
        return self._logits.get((caller, tokens))

    def missing(self, caller: str, tokens: Tokens) -> int:
        return len(tokens) - self._nearest(caller, tokens)[1]

    def add(self, batch: Batch, caller: str, wanted: Tokens, most: int) -> Span | None:
        """Put up to `most` tokens towards the logits after `wanted` in the batch.

        None if no sequence is free, or if the batch already evaluates a start of `wanted`.
        """
        # The last token is evaluated in any case, since its logits are not known.
        source, shared = self._nearest(caller, wanted[:-1])
        for sequence, span in batch.spans.items():
            coming = sequence.tokens + span.tokens
            if sequence.caller == caller and shared_start(coming, wanted) > shared:
                return None
        target = self._claim(batch, caller, source, shared)
        if target is None:
            return None
        start = len(target.tokens)
        tokens = wanted[start : start + most]
        span = Span(target.number, start, tokens, outputs=int(start + len(tokens) == len(wanted)))
        batch.spans[target] = span
        return span

    def run(self, batch: Batch, *, may_interrupt: bool) -> bool:
        """False if the batch was interrupted."""
        self._make_room(batch)
        try:
            started = time.perf_counter()
            rows = self._backend.evaluate(list(batch.spans.values()), may_interrupt=may_interrupt)
            batch.model_s = time.perf_counter() - started
            for row in rows or ():
                _normalise(row)
        except BaseException:
            # The KV cache's state is now unknown, so all of it is dropped.
            for sequence in self._sequences:
                self._truncate(sequence, 0)
            raise
        if rows is None:
            return False
        keys = []
        for sequence, span in batch.spans.items():
            sequence.tokens += span.tokens
            sequence.cells += tuple(itertools.islice(self._cell_ids, len(span.tokens)))
            ends = range(len(sequence.tokens) - span.outputs + 1, len(sequence.tokens) + 1)
            keys += [(sequence.caller or "", sequence.tokens[:end]) for end in ends]
        for key, scores in zip(keys, rows, strict=True):
            self._logits[key] = scores
        return True

    def _nearest(self, caller: str, tokens: Tokens) -> tuple[_Sequence | None, int]:
        best, most = None, 0
        for sequence in reversed(self._sequences):
            held = sequence.tokens
            # Checking one token rules out most sequences that cannot beat the best so far.
            if sequence.caller == caller and held[most : most + 1] == tokens[most : most + 1]:
                shared = shared_start(held, tokens)
                best, most = (sequence, shared) if shared > most else (best, most)
        return best, most

    def _claim(
        self, batch: Batch, caller: str, source: _Sequence | None, shared: int
    ) -> _Sequence | None:
        """A sequence that holds just the first `shared` tokens of `source`. Copies are free."""
        free = [each for each in self._sequences if each not in batch.spans]
        if not free:
            return None
        if source in free and source is not None and shared == len(source.tokens):
            target = source
        else:
            branches = (each for each in free if len(each.tokens) - each.fork <= _BRANCH_TOKENS)
            target = next((each for each in branches if each is not source), free[0])
        if target is source:
            self._truncate(target, shared)
        else:
            self._truncate(target, 0)
            if source is not None:
                self._backend.copy(source.number, target.number, shared)
                target.tokens, target.cells = source.tokens[:shared], source.cells[:shared]
                target.fork = shared
                # The source barely differs from its copy, so mark the source for eviction first.
                if len(source.tokens) - shared <= _BRANCH_TOKENS and source.fork < shared:
                    target.fork, source.fork = source.fork, shared
        target.caller = caller
        self._sequences.remove(target)
        self._sequences.append(target)
        return target

    def _make_room(self, batch: Batch) -> None:
        room = self._backend.capacity_tokens - batch.size
        for sequence in self._sequences:
            if sum(len(each.cells) for each in self._sequences) <= room:
                return
            if _count_cells(self._sequences) <= room:
                return
            if sequence not in batch.spans:
                self._truncate(sequence, 0)
        # Every sequence that is left is in this batch, so the last spans wait for another.
        while len(batch.spans) > 1 and _count_cells(self._sequences) > room:
            self._truncate(batch.spans.popitem()[0], 0)

    def _truncate(self, sequence: _Sequence, length: int) -> None:
        if length < len(sequence.tokens) or length == 0:
            kept = self._backend.truncate(sequence.number, length)
            sequence.tokens, sequence.cells = sequence.tokens[:kept], sequence.cells[:kept]
            sequence.fork = min(sequence.fork, kept)


def _normalise(logits: Logits) -> None:
    """To log-probabilities, in place."""
    top = logits.max()
    if not np.isfinite(top):
        raise GarbageError(
            "The model's output is not a number: its weights or device are at fault."
        )
    logits -= top
    logits -= np.log(np.exp(logits).sum())


def _count_cells(sequences: Iterable[_Sequence]) -> int:
    return len(set().union(*(each.cells for each in sequences)))
