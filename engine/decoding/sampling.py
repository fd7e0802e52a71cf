"""Sampling, as an order of tokens: the constraint takes the first one that it allows."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from ghostfill.engine.core.completion import TokenScore
from ghostfill.engine.core.request import Sampling
from ghostfill.engine.decoding.processors import LogitsProcessor, apply_all
from ghostfill.engine.model.backend import Logits
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.model.vocabulary import Vocabulary

_MOST_CANDIDATES = 64
# Tokens outside the nucleus come last. They are still there for when the constraint refuses it.
_OUTSIDE_NUCLEUS = 1e4
# JSON has no infinity.
_LEAST_LOGPROB = -9999.0


class Sampler:
    def __init__(self, sampling: Sampling, processors: Sequence[LogitsProcessor]) -> None:
        self.favours_tokens = any(bias > 0 for _, bias in sampling.logit_bias)
        self.reports_scores = sampling.logprobs is not None
        self._sampling = sampling
        self._processors = processors
        self._random = np.random.default_rng(sampling.seed) if sampling.temperature else None

    def process(self, tokens: TokenString, scores: Scores) -> Scores:
        """The scores after every logits processor. They need not be normalised."""
        return apply_all(self._processors, tokens, scores)

    def accept(self, token: int) -> None:
        for processor in self._processors:
            processor.accept(token)

    def tokens_in_order(self, scores: Scores) -> Iterator[int]:
        given = 0
        if not self._random:
            for index in self.order(scores.likely_scores):
                given += 1
                yield int(scores.likely[index])
        # A large bias leaves one likely token, which the constraint may refuse.
        yield from islice(self.order(scores.whole_row()), given, None)

    def order(self, scores: Logits) -> Iterator[int]:
        """Indices into `scores`, best first."""
        if not len(scores):
            return
        if self._random:
            # With Gumbel noise, the first allowed index is an exact sample of the allowed ones.
            noise = self._random.gumbel(scale=self._sampling.temperature, size=len(scores))
            scores = self._truncated(scores) + noise.astype(np.float32)
        best = int(scores.argmax())
        yield best
        yield from (index for index in top_indices(scores, _MOST_CANDIDATES) if index != best)

    def report(self, scores: Scores, token: int, vocabulary: Vocabulary) -> list[TokenScore]:
        """The token's log-probability and the top ones, if the caller asked for them."""
        if (count := self._sampling.logprobs) is None:
            return []

        def scored(each: int) -> tuple[bytes, float]:
            piece = vocabulary.pieces[each] or vocabulary.spell([each]).encode()
            return piece, max(scores[each], _LEAST_LOGPROB)

        top = top_indices(scores.whole_row(), count)
        return [TokenScore(*scored(token), tuple(map(scored, top)))]

    def _truncated(self, scores: Logits) -> Logits:
        """With top-k, top-p and min-p applied."""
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


def top_indices(scores: Logits, count: int) -> list[int]:
    if not (count := min(count, len(scores))):
        return []
    top = np.argpartition(scores, -count)[-count:]
    return [int(each) for each in top[np.argsort(-scores[top])]]
