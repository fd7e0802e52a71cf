"""Turning a model's probabilities into the chances that the user wants each word.

It is a logistic regression for each word, given that the words before it are right.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ghostfill.engine.core.suggestion import Word, WordKind

_SUREST = 1 - 1e-4


class Features(NamedTuple):
    """A word's features, or the weight of each."""

    bias: float = 0.0
    log_odds: float = 0.0
    is_first: float = 0.0
    starts_line: float = 0.0
    is_below: float = 0.0
    is_punctuation: float = 0.0
    is_literal: float = 0.0
    is_unknown_member: float = 0.0


# A model without fitted weights is taken at its word, except about members that nobody has seen.
_UNFITTED = Features(log_odds=1.0, is_unknown_member=-1.2)
# By a part of the model's name. `python -m benchmarks.fit_gate` fits them.
_FITTED = {"granite-4.0-350m": Features(-0.19, 0.96, 0.11, 0.12, 0.17, 0.09, 0.02, -0.52)}


@dataclass(frozen=True)
class Calibration:
    weights: Features = _UNFITTED

    @classmethod
    def of(cls, model: str) -> "Calibration":
        fitted = (weights for name, weights in _FITTED.items() if name in model.lower())
        return cls(next(fitted, _UNFITTED))

    def chances(self, text: bytes, words: tuple[Word, ...]) -> list[float]:
        """For each word, the chance that the text is right up to its end."""
        chance, found = 1.0, []
        for features in features_of(text, words):
            log_odds = sum(a * b for a, b in zip(features, self.weights, strict=True))
            chance *= sigmoid(log_odds)
            found.append(chance)
        return found


def features_of(text: bytes, words: tuple[Word, ...]) -> Iterator[Features]:
    start, before = 0, 0.0
    for end, logprob, kind in words:
        yield Features(
            bias=1.0,
            log_odds=logit(math.exp(min(logprob - before, 0.0))),
            is_first=start == 0,
            starts_line=b"\n" in text[start:end],
            is_below=b"\n" in text[:start],
            is_punctuation=not text[end - 1 : end].isalnum(),
            is_literal=bool(kind & WordKind.LITERAL),
            is_unknown_member=bool(kind & WordKind.UNKNOWN_MEMBER),
        )
        start, before = end, min(before, logprob)


def logit(probability: float) -> float:
    probability = min(max(probability, 1 - _SUREST), _SUREST)
    return math.log(probability / (1 - probability))


def sigmoid(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds))
