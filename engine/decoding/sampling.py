"""Putting tokens in the order in which they are offered to the constraint."""

from collections.abc import Iterator

import numpy as np

from ghostfill.engine.model.backend import Logits, ModelError

_WIDEST = 64


def log_probabilities(logits: Logits) -> Logits:
    top = logits.max()
    if not np.isfinite(top):
        raise ModelError("The model's output is not a number: its weights or device are at fault.")
    shifted = logits - top
    result: Logits = shifted - np.log(np.exp(shifted).sum())
    return result


class Sampler:
    def __init__(self, temperature: float, seed: int | None) -> None:
        self._temperature = temperature
        self._random = np.random.default_rng(seed)

    def order(self, scores: Logits) -> Iterator[int]:
        """Indices into `scores`, best first. All but the first cost a pass over the vocabulary."""
        if not len(scores):
            return
        if self._temperature > 0:
            # With Gumbel noise, the first allowed index is an exact sample of the allowed ones.
            noise = self._random.gumbel(scale=self._temperature, size=len(scores))
            scores = scores + noise.astype(np.float32)
        best = int(scores.argmax())
        yield best
        count = min(_WIDEST, len(scores))
        top = np.argpartition(scores, -count)[-count:]
        yield from (int(index) for index in top[np.argsort(-scores[top])] if index != best)
