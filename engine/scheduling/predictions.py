"""What the model last predicted after each short run of tokens, as a source of drafts.

This is known as token recycling. It also learns from logits that no suggestion used.
"""

import math

from ghostfill.engine.model.scores import Scores

_LENGTHS = (4, 2, 1)
_SURE = math.log(0.5)
# About 3 MB.
_MOST_ENTRIES = 20_000


class Predictions:
    def __init__(self) -> None:
        # By the text of a `TokenString`'s end, oldest first: a token, and whether it was sure.
        self._next: dict[str, tuple[int, bool]] = {}

    def note(self, tokens: str, logprobs: Scores) -> None:
        best = logprobs.best
        prediction = best, logprobs[best] > _SURE
        for length in _LENGTHS:
            self._next.pop(key := tokens[-length:], None)
            self._next[key] = prediction
        if len(self._next) > _MOST_ENTRIES:
            self._next = dict([*self._next.items()][_MOST_ENTRIES // 4 :])

    def after(self, tokens: str) -> tuple[int, int, bool] | None:
        """How many of the last tokens matched, what came next, and whether the model was sure."""
        for length in _LENGTHS:
            if found := self._next.get(tokens[-length:]):
                return length, *found
        return None
