"""Taking a model's tokens into a constrained text, and knowing when it has turned unsure."""

import heapq
import math
import re
from collections.abc import Iterable

from ghostfill.engine.core.generator import GenerationResult
from ghostfill.engine.core.request import BranchPoint, FinishReason
from ghostfill.grammars.constraint import END, Constraint

# In place of a refused token, anything less likely than this is noise.
_LEAST_SUBSTITUTE = math.log(1e-4)
_DOUBTS = 3
_ONE_WORD = re.compile(rb"\s*(?:\w*|\W)")
# A wrong first word makes the whole suggestion useless. Later ones are held to less.
_LATER_WORDS = 0.5
_LEAST_RIVAL = 0.005


class ConstrainedDecoder:
    """An empty piece is the end token."""

    def __init__(self, constraint: Constraint, min_confidence: float) -> None:
        """It stops when the probability of all the text falls below `min_confidence`."""
        self.finish_reason: FinishReason | None = None
        self.rejected: list[bytes] = []
        self._constraint = constraint
        self._min_confidence = min_confidence
        self._confidence = 1.0
        self._trusted: int | None = None
        self._doubts: list[BranchPoint] = []
        self._end_scores: dict[int, float] = {}

    @property
    def goes_on(self) -> bool:
        return self.finish_reason is None and self._constraint.stop is None

    def allows(self, piece: bytes) -> bool:
        is_allowed = self._constraint.allows(piece)
        if not is_allowed:
            self.rejected.append(piece)
        return is_allowed

    def note_end_score(self, score: float) -> None:
        self._end_scores[len(self._constraint.text)] = score

    def take_first(self, ranked: Iterable[tuple[bytes, float]]) -> int | None:
        """Of pieces with their log-probabilities. Returns the rank of the one that was allowed."""
        left = 1.0
        for rank, (piece, score) in enumerate(ranked):
            if rank > 0 and score < _LEAST_SUBSTITUTE:
                break
            chance = math.exp(score := min(score, 0.0))
            if self._constraint.allows(piece) if piece else self._constraint.allows_end():
                among_allowed = score - math.log(max(left, chance, 1e-9))
                if piece:
                    self.append(piece, among_allowed)
                else:
                    self._doubt(END, among_allowed)
                    self.finish_reason = FinishReason.END_TOKEN
                return rank
            self.rejected.append(piece)
            left -= chance
        self.finish_reason = FinishReason.BLOCKED
        return None

    def append(self, piece: bytes, score: float) -> None:
        if piece:
            self._doubt(piece, score)
        self._confidence *= math.exp(score)
        is_first_word = _ONE_WORD.fullmatch(self._constraint.text + piece[:1])
        if self._confidence < self._min_confidence * (1 if is_first_word else _LATER_WORDS):
            self.finish_reason, self._trusted = FinishReason.UNSURE, len(self._constraint.text)
        # Even an unsure piece tells whether the word before it is whole.
        self._constraint.append(piece)

    def report(self) -> GenerationResult:
        branch_points = heapq.nlargest(_DOUBTS, self._doubts, key=lambda branch: branch.chance)
        return GenerationResult(
            self.finish_reason,
            trusted=self._trusted,
            end_scores=self._end_scores,
            branch_points=tuple(branch_points),
        )

    def spell_rejected(self) -> tuple[str, ...]:
        return tuple(each.decode(errors="backslashreplace") for each in self.rejected)

    def _doubt(self, piece: bytes, score: float) -> None:
        if (chance := self._confidence * (1 - math.exp(score))) > _LEAST_RIVAL:
            self._doubts.append(BranchPoint(self._constraint.text + piece, chance))
