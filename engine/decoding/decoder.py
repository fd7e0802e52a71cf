"""Taking the likeliest token that the constraint allows, and recording how sure the model was."""

import heapq
import math
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import replace

from ghostfill.engine.core.completion import BranchPoint, Completion, FinishReason
from ghostfill.engine.core.gate import is_unsure
from ghostfill.engine.core.policy import Policy
from ghostfill.engine.core.suggestion import Signals, Suggestion, Word
from ghostfill.engine.scheduling.steps import Calls, in_worker
from ghostfill.grammars.constraint import END, Constraint
from ghostfill.grammars.text.utf8 import WORD, is_word_byte

# A token that is less likely than this is no substitute for a refused one.
_LEAST_SUBSTITUTE = math.log(1e-4)
_BRANCH_POINTS = 4
_LEAST_BRANCH_PROBABILITY = 0.005
_ONE_WORD = re.compile(rb"\s*(?:\w*|\W)")

# The probability that the next token starts with some bytes or, given none, continues no word.
Mass = Callable[[bytes], float]


def _unknown_mass(_start: bytes) -> float:
    return 0.0


class ConstrainedDecoder:
    """It takes tokens as bytes, so it serves a local model and an upstream alike.

    An empty piece is the end token. Whatever runs the parser is yielded as a `WorkerCall`.
    """

    def __init__(self, constraint: Constraint, policy: Policy) -> None:
        self.finish_reason: FinishReason | None = None
        self._constraint = constraint
        self._stop_below = policy.stop_below
        is_mid_line = bool(constraint.gap.line.strip())
        self._further_line = policy.further_line if is_mid_line else 1
        self._deadline = time.monotonic() + policy.patience_s
        self._logprob = 0.0
        self._words: list[Word] = []
        self._logprobs: list[float] = []
        self._offsets: list[int] = []
        self._first_word_tokens = 0
        self._rejected: list[bytes] = []
        self._branch_points: list[BranchPoint] = []

    @property
    def is_running(self) -> bool:
        return self.finish_reason is None and self._constraint.stop is None

    def allows(self, piece: bytes) -> bool:
        is_allowed = self._constraint.allows(piece)
        if not is_allowed:
            self._rejected.append(piece)
        return is_allowed

    def note_end_score(self, logprob: float) -> None:
        self._constraint.end_scores[len(self._constraint.text)] = logprob

    def take_first(
        self, ranked: Iterable[tuple[bytes, float]], mass: Mass = _unknown_mass
    ) -> Calls[int | None]:
        """Append the first allowed of these pieces with log-probabilities, and return its index."""
        left = 1.0
        for rank, (piece, logprob) in enumerate(ranked):
            if rank > 0 and logprob < _LEAST_SUBSTITUTE:
                break
            probability = math.exp(logprob := min(logprob, 0.0))
            if self._constraint.allows(piece) if piece else (yield from self._allows_end()):
                among_allowed = logprob - math.log(max(left, probability, 1e-9))
                if piece:
                    yield from self.append(piece, among_allowed, mass)
                else:
                    self._note_words(piece, among_allowed, mass)
                    self._note_branch_point(END, among_allowed)
                    self.finish_reason = FinishReason.END_TOKEN
                return rank
            self._rejected.append(piece)
            left -= probability
        self.finish_reason = FinishReason.BLOCKED
        return None

    def append(self, piece: bytes, logprob: float, mass: Mass = _unknown_mass) -> Calls[None]:
        constraint = self._constraint
        if piece:
            self._note_words(piece, logprob, mass)
            self._note_branch_point(piece, logprob)
        is_first_word = bool(_ONE_WORD.fullmatch(constraint.text + piece[:1]))
        self._logprobs.append(logprob)
        self._offsets.append(len(constraint.text))
        self._first_word_tokens += is_first_word
        self._logprob += logprob
        # Even a piece that will not be shown tells whether the word before it is whole.
        constraint.append(piece)
        starts_line = b"\n" in piece and len(self._words) > 1 and constraint.stop is None
        least = self._stop_below * (self._further_line if starts_line else 1)
        if is_unsure(math.exp(self._logprob), least, is_first_word):
            self.finish_reason = None if constraint.stop else FinishReason.UNSURE
        elif starts_line and time.monotonic() > self._deadline:
            self.finish_reason = FinishReason.TIME_LIMIT
        if constraint.has_line_to_commit:
            yield from in_worker(constraint.commit)

    def result(self, work: Completion) -> Completion:
        """`work`, which records the model's part, with what the decoder has observed."""
        text, words = self._constraint.text, self._words
        if not words and self.finish_reason is FinishReason.TOKEN_LIMIT and text.strip():
            words = [Word(len(text), self._logprob)]
        signals = Signals(
            tuple(self._logprobs), tuple(self._offsets), self._first_word_tokens, tuple(words)
        )
        likeliest = heapq.nlargest(_BRANCH_POINTS, self._branch_points, key=lambda e: e.probability)
        rejected = tuple(each.decode(errors="backslashreplace") for each in self._rejected)
        return replace(
            work,
            suggestion=Suggestion(signals=signals),
            stop=work.stop or self.finish_reason or "",
            branch_points=tuple(likeliest),
            usage=replace(work.usage, rejected=rejected),
        )

    def _allows_end(self) -> Calls[bool]:
        if self._constraint.parses_at_end:
            return (yield from in_worker(self._constraint.allows_end))
        return self._constraint.allows_end()

    def _note_words(self, piece: bytes, logprob: float, mass: Mass) -> None:
        """`)` is right whether the token is `);` or `).`, so each word sums over such tokens."""
        text = self._constraint.text
        ends = [each.end() for each in WORD.finditer(piece)]
        # Only the next token tells whether a name at the end of this one is whole.
        ends = ends[:-1] if is_word_byte(piece, len(piece) - 1) else ends
        if is_word_byte(text, len(text) - 1) and not is_word_byte(piece, 0):
            ends.insert(0, 0)
        for end in ends:
            share = min(max(math.log(mass(piece[:end]) or 1e-30), logprob), 0.0)
            self._words.append(Word(len(text) + end, self._logprob + share))

    def _note_branch_point(self, piece: bytes, logprob: float) -> None:
        probability = math.exp(self._logprob) * (1 - math.exp(logprob))
        if probability > _LEAST_BRANCH_PROBABILITY:
            self._branch_points.append(BranchPoint(self._constraint.text + piece, probability))
