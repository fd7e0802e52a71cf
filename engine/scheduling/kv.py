"""Tracking what the KV cache holds, so that no token is evaluated twice."""

import itertools
import time
from dataclasses import dataclass, field

from ghostfill.engine.model.backend import Backend, Logits, Span
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.token_string import TokenString, pack, unpack
from ghostfill.engine.scheduling.logits_cache import LogitsCache
from ghostfill.engine.scheduling.predictions import Predictions
from ghostfill.grammars.text.edit import shared_start

# A sequence with at most this many unshared tokens is cheap to rebuild, so it is evicted first.
_BRANCH_TOKENS = 48


@dataclass(eq=False)
class _Sequence:
    number: int
    caller: str = ""
    # Both have one character for each token. Two sequences share KV cells as far as `cells` agree.
    tokens: str = ""
    cells: str = ""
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
        self._span_ids = itertools.count()
        # An upper bound, since counting the cells exactly is too slow for every step.
        self._most_cells = 0
        self._logits = LogitsCache(backend)

    def knows(self, caller: str, tokens: TokenString) -> bool:
        return (caller, tokens.text) in self._logits

    def known(self, caller: str, tokens: TokenString) -> Scores | None:
        """The log-probabilities after `tokens`, if they are remembered."""
        return self._logits.get((caller, tokens.text))

    def predictions(self, caller: str) -> Predictions:
        return self._logits.predictions(caller)

    def missing(self, caller: str, tokens: TokenString) -> int:
        return len(tokens) - self._nearest(caller, tokens.text)[1]

    def add(self, batch: Batch, caller: str, wanted: TokenString, most: int) -> Span | None:
        """Put up to `most` tokens towards the logits after `wanted` in the batch.

        None if no sequence is free, or if the batch already evaluates a start of `wanted`.
        """
        # The last token is evaluated in any case, since its logits are not known.
        source, start = self._nearest(caller, wanted.text[:-1])
        for sequence, span in batch.spans.items():
            coming = sequence.tokens + pack(span.tokens)
            if sequence.caller == caller and shared_start(coming, wanted.text) > start:
                return None
        target = self._claim(batch, caller, source, start)
        if target is None:
            return None
        end = min(start + most, len(wanted))
        is_checkpoint = start < wanted.prompt_length and self._backend.profile.needs_checkpoints
        end = min(end, wanted.prompt_length) if is_checkpoint else end
        tokens, outputs = unpack(wanted.text[start:end]), int(end == len(wanted))
        batch.spans[target] = span = Span(target.number, start, tokens, outputs, is_checkpoint)
        return span

    def run(self, batch: Batch, *, may_interrupt: bool) -> bool:
        """False if the batch was interrupted."""
        self._make_room(batch)
        try:
            self._logits.release()
            started = time.perf_counter()
            rows = self._backend.evaluate(list(batch.spans.values()), may_interrupt=may_interrupt)
            batch.model_s = time.perf_counter() - started
            if rows is not None:
                self._record(batch, rows)
        except BaseException:
            # The KV cache's state is now unknown, so all of it is dropped.
            for sequence in self._sequences:
                self._truncate(sequence, 0)
            raise
        return rows is not None

    def _record(self, batch: Batch, rows: list[Logits]) -> None:
        unread = iter(rows)
        for sequence, span in batch.spans.items():
            sequence.tokens += pack(span.tokens)
            sequence.cells += chr(next(self._span_ids) % 0x110000) * len(span.tokens)
            first = len(sequence.tokens) - span.outputs + 1
            for end in range(first, first + span.outputs):
                store = self._logits.keep if end == first else self._logits.borrow
                store((sequence.caller, sequence.tokens[:end]), next(unread))
        self._most_cells += batch.size

    def _nearest(self, caller: str, tokens: str) -> tuple[_Sequence | None, int]:
        best, most = None, 0
        for sequence in reversed(self._sequences):
            held = sequence.tokens
            # Checking one token rules out most sequences that cannot beat the best so far.
            if sequence.caller == caller and held[most : most + 1] == tokens[most : most + 1]:
                shared = len(held) if tokens.startswith(held) else shared_start(held, tokens)
                if (usable := self._backend.resumable(sequence.number, shared)) > most:
                    best, most = sequence, usable
                if most == len(tokens):
                    break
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
            if self._most_cells <= room or self._count_cells() <= room:
                return
            if sequence not in batch.spans:
                self._truncate(sequence, 0)
        # Every sequence that is left is in this batch, so the last spans wait for another.
        while len(batch.spans) > 1 and self._count_cells() > room:
            self._truncate(batch.spans.popitem()[0], 0)

    def _count_cells(self) -> int:
        # In sorted order, each shares the most with the one before it.
        pairs = itertools.pairwise(sorted(["", *(each.cells for each in self._sequences)]))
        self._most_cells = sum(len(each) - shared_start(before, each) for before, each in pairs)
        return self._most_cells

    def _truncate(self, sequence: _Sequence, length: int) -> None:
        if length < len(sequence.tokens) or length == 0:
            self._backend.truncate(sequence.number, length)
            sequence.tokens, sequence.cells = sequence.tokens[:length], sequence.cells[:length]
            sequence.fork = min(sequence.fork, length)
