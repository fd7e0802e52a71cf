"""The gate decides how much of the generated text is shown, wherever decoding stopped."""

import math
from dataclasses import dataclass
from typing import Protocol

from ghostfill.engine.core.suggestion import Signals

# A wrong first word makes the whole suggestion useless, so later words are held to less.
_LATER_WORDS = 0.5


@dataclass(frozen=True)
class Decision:
    show: bool
    # The probability of the part that may be shown, or of the first word if none is.
    probability: float
    # How many bytes may be shown, and why no more. Both are None if all may be.
    limit: int | None = None
    reason: str | None = None
    # The calibrated chance that the user wants at least the first word, if the gate has one.
    acceptance: float | None = None


class Gate(Protocol):
    """An implementation must be hashable, since it is part of the suggestion cache's key."""

    def judge(self, text: bytes, signals: Signals) -> Decision: ...


@dataclass(frozen=True)
class ConfidenceGate:
    """Shows text for as long as the product of its tokens' probabilities stays high enough."""

    min_confidence: float

    def judge(self, text: bytes, signals: Signals) -> Decision:
        probability = 1.0
        for index, (logprob, offset) in enumerate(
            zip(signals.logprobs, signals.offsets, strict=True)
        ):
            lower = probability * math.exp(logprob)
            if is_unsure(lower, self.min_confidence, index < signals.first_word_tokens):
                show = bool(text[:offset].strip())
                return Decision(show, probability if show else lower, offset, "unsure")
            probability = lower
        return Decision(True, probability)


def is_unsure(probability: float, threshold: float, is_first_word: bool) -> bool:
    return probability < threshold * (1 if is_first_word else _LATER_WORDS)
