"""Logits processors. A generation applies a list of them, in order, before it samples."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ghostfill.engine.core.request import InvalidRequestError, Sampling
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.token_string import TokenString


class LogitsProcessor(ABC):
    @abstractmethod
    def apply(self, tokens: TokenString, scores: Scores) -> Scores:
        """The new scores for the token after `tokens`."""

    def accept(self, token: int) -> None:  # noqa: B027 - only stateful processors need it
        """Called with each token that is generated."""


class LogitBias(LogitsProcessor):
    def __init__(self, bias: Sequence[tuple[int, float]], vocabulary_size: int) -> None:
        if any(not 0 <= token < vocabulary_size for token, _ in bias):
            raise InvalidRequestError(
                f"logit_bias: this model's token ids run from 0 to {vocabulary_size - 1}."
            )
        self._bias = bias

    def apply(self, tokens: TokenString, scores: Scores) -> Scores:
        row = scores.whole_row()
        for token, bias in self._bias:
            row[token] += bias
        return Scores.of_row(row)


class RepetitionPenalties(LogitsProcessor):
    """OpenAI's presence and frequency penalties."""

    def __init__(self, presence: float, frequency: float) -> None:
        self._presence, self._frequency = presence, frequency
        self._counts = Counter[int]()

    def apply(self, tokens: TokenString, scores: Scores) -> Scores:
        row, counts = scores.whole_row(), np.fromiter(self._counts.values(), np.float32)
        row[list(self._counts)] -= counts * self._frequency + self._presence
        return Scores.of_row(row)

    def accept(self, token: int) -> None:
        self._counts[token] += 1


def requested_processors(sampling: Sampling, vocabulary_size: int) -> Iterator[LogitsProcessor]:
    """The processors that a client's sampling parameters ask for."""
    if sampling.logit_bias:
        yield LogitBias(sampling.logit_bias, vocabulary_size)
    if sampling.presence_penalty or sampling.frequency_penalty:
        yield RepetitionPenalties(sampling.presence_penalty, sampling.frequency_penalty)


def apply_all(processors: Iterable[LogitsProcessor], tokens: TokenString, scores: Scores) -> Scores:
    for processor in processors:
        scores = processor.apply(tokens, scores)
    return scores
