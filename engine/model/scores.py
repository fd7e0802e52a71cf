"""The scores of the next token. Decoding needs few of them, so it rarely reads a whole row."""

import ctypes
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ghostfill.engine.model.backend import GarbageError, Logits
from ghostfill.engine.model.kernels import usable
from ghostfill.engine.model.vocabulary import Vocabulary

TokenIds = NDArray[np.intp]

# A token that scores this much under the best adds next to nothing to a sum.
_MARGIN = 12.0
_NO_TOKENS = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False, slots=True)
class Scores:
    """Log-probabilities, unless a client's bias or mask has been applied."""

    # The tokens that matter, in the order of their ids, and the score of each.
    likely: TokenIds
    likely_scores: Logits
    _row: Logits = field(repr=False)
    # It is subtracted from `_row`. Only the scores of likely tokens may differ from the result.
    _offset: float = 0.0
    _is_changed: bool = False

    @classmethod
    def of_logits(cls, logits: Logits) -> "Scores":
        """Normalised. It keeps a copy of the row."""
        row, top, total, likely = (_native_summary() or _numpy_summary)(logits)
        if not math.isfinite(top + total):
            raise GarbageError(
                "The model's output is not a number: its weights or device are at fault."
            )
        offset = top + math.log(total)
        return cls(likely, row[likely] - offset, row, offset)

    @classmethod
    def of_row(cls, scores: Logits) -> "Scores":
        likely = np.flatnonzero(scores >= scores.max() - _MARGIN)
        return cls(likely, scores[likely], scores)

    def __getitem__(self, token: int) -> float:
        if self._is_changed:
            return float(self.of(np.array([token]))[0])
        return float(self._row[token] - self._offset)

    @property
    def best(self) -> int:
        return int(self.likely[self.likely_scores.argmax()])

    def of(self, tokens: TokenIds) -> Logits:
        scores: Logits = self._row[tokens] - self._offset
        if self._is_changed:
            places = self.likely.searchsorted(tokens)
            is_likely = self.likely.take(places, mode="clip") == tokens
            scores[is_likely] = self.likely_scores[places[is_likely]]
        return scores

    def starting_with(self, text: bytes, vocabulary: Vocabulary) -> tuple[TokenIds, Logits]:
        """Such tokens and their scores. Those far below the best of them may be left out."""
        is_such = vocabulary.start_with(self.likely, text)
        scores = self.likely_scores[is_such]
        if len(scores) and scores.max() > self.likely_scores.max() - _MARGIN / 3:
            return self.likely[is_such], scores
        tokens = vocabulary.starting_with(text)
        return tokens, self.of(tokens)

    def whole_row(self) -> Logits:
        """A copy, which the caller may change."""
        scores = self._row - self._offset
        scores[self.likely] = self.likely_scores
        return scores

    def changed(self, tokens: TokenIds, scores: Logits, others_by: float = 0.0) -> "Scores":
        """With new `scores` for `tokens`, and `others_by` added to the rest."""
        likely, first = np.unique(np.concatenate((tokens, self.likely)), return_index=True)
        merged = np.concatenate((scores, self.likely_scores + others_by), dtype=np.float32)[first]
        return Scores(likely, merged, self._row, self._offset - others_by, True)


# A copy of a row, its top logit, the sum of exp(logit - top), and its likely tokens.
_Summary = tuple[Logits, float, float, TokenIds]


def _numpy_summary(logits: Logits) -> _Summary:
    if not math.isfinite(top := float(logits.max())):
        return logits, top, 0.0, _NO_TOKENS
    row = logits - top
    return row, 0.0, float(np.exp(row).sum()), np.flatnonzero(row >= -_MARGIN)


class _NativeSummary(ctypes.Structure):
    _fields_ = (("top", ctypes.c_float), ("sum", ctypes.c_float), ("listed", ctypes.c_int64))


@cache
def _native_summary() -> Callable[[Logits], _Summary] | None:
    if not (path := next(iter(usable().values()), None)):
        return None
    pointer, scratch = ctypes.c_void_p, threading.local()
    # This kind of call keeps the GIL, which could take longer to get back than the call lasts.
    signature = ctypes.PYFUNCTYPE(
        _NativeSummary, pointer, ctypes.c_int64, ctypes.c_float, pointer, pointer
    )
    summarise = signature(("ghostfill_summarise", ctypes.CDLL(str(path))))

    def summary(logits: Logits) -> _Summary:
        if len(getattr(scratch, "ids", _NO_TOKENS)) < len(logits):
            scratch.ids = np.empty(len(logits), np.intp)
        logits, row = np.ascontiguousarray(logits, np.float32), np.empty(len(logits), np.float32)
        found = summarise(
            logits.ctypes.data, len(logits), _MARGIN, row.ctypes.data, scratch.ids.ctypes.data
        )
        return row, found.top, found.sum, scratch.ids[: found.listed].copy()

    return summary
