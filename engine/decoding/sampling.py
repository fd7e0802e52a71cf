"""Putting tokens in the order in which they are offered to the constraint."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ghostfill.engine.core.request import InvalidRequestError, Sampling, TokenScore
from ghostfill.engine.model.backend import Logits
from ghostfill.engine.model.vocabulary import Vocabulary

_WIDEST = 64
# Tokens outside the nucleus come last. They are still there for when the constraint refuses it.
_OUTSIDE_NUCLEUS = 1e4
# JSON has no infinity.
_LEAST_LOGPROB = -9999.0


class Sampler:
    def __init__(self, sampling: Sampling, vocabulary_size: int) -> None:
        if any(not 0 <= token < vocabulary_size for token, _ in sampling.logit_bias):
            raise InvalidRequestError(
                f"logit_bias: this model's token ids run from 0 to {vocabulary_size - 1}."
            )
        self.favours_tokens = any(bias > 0 for _, bias in sampling.logit_bias)
        self.reports_scores = sampling.logprobs is not None
        self._sampling = sampling
        self._random = np.random.default_rng(sampling.seed) if sampling.temperature else None
        self._counts = Counter[int]()

    def note(self, token: int) -> None:
        if self._sampling.presence_penalty or self._sampling.frequency_penalty:
            self._counts[token] += 1

    def adjust(self, scores: Logits) -> Logits:
        """With the caller's bias and penalties. The result is not normalised."""
        sampling = self._sampling
        if not (sampling.logit_bias or self._counts):
            return scores
        scores = scores.copy()
        for token, bias in sampling.logit_bias:
            scores[token] += bias
        counts = np.fromiter(self._counts.values(), np.float32)
        scores[list(self._counts)] -= (
            counts * sampling.frequency_penalty + sampling.presence_penalty
        )
        return scores

    def order(self, scores: Logits) -> Iterator[int]:
        """Indices into `scores`, best first. All but the first cost a pass over the vocabulary."""
        if not len(scores):
            return
        if self._random:
            # With Gumbel noise, the first allowed index is an exact sample of the allowed ones.
            noise = self._random.gumbel(scale=self._sampling.temperature, size=len(scores))
            scores = self._narrowed(scores) + noise.astype(np.float32)
        best = int(scores.argmax())
        yield best
        yield from (index for index in _top(scores, _WIDEST) if index != best)

    def report(self, scores: Logits, token: int, vocabulary: Vocabulary) -> list[TokenScore]:
        """Nothing, unless the caller asked for log-probabilities."""
        if (rivals := self._sampling.logprobs) is None:
            return []

        def scored(each: int) -> tuple[bytes, float]:
            piece = vocabulary.pieces[each] or vocabulary.spell([each]).encode()
            return piece, max(float(scores[each]), _LEAST_LOGPROB)

        return [TokenScore(*scored(token), tuple(map(scored, _top(scores, rivals))))]

    def _narrowed(self, scores: Logits) -> Logits:
        sampling = self._sampling
        if sampling.top_p >= 1 and not sampling.top_k and not sampling.min_p:
            return scores
        ranked = -np.sort(-scores)[: sampling.top_k or None]
        with np.errstate(over="ignore"):
            chances = np.exp((ranked - ranked[0]).astype(np.float64) / sampling.temperature)
        before = np.cumsum(chances) - chances
        kept = np.count_nonzero(
            (before < sampling.top_p * chances.sum()) & (chances >= sampling.min_p)
        )
        return np.where(scores >= ranked[max(int(kept), 1) - 1], scores, scores - _OUTSIDE_NUCLEUS)


def _top(scores: Logits, count: int) -> list[int]:
    if not (count := min(count, len(scores))):
        return []
    top = np.argpartition(scores, -count)[-count:]
    return [int(each) for each in top[np.argsort(-scores[top])]]
