"""The model's log-probabilities after each token sequence that was evaluated lately."""

from cachetools import LRUCache

from ghostfill.engine.model.backend import Backend, Logits
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.scheduling.predictions import Predictions

_MOST_ROWS = 512
_PREDICTING_CALLERS = 16
# If evaluating a row again takes longer than this, it is worth keeping in case it is wanted.
_WORTH_KEEPING_S = 0.001

# A caller, and the text of a `TokenString`.
Key = tuple[str, str]


class LogitsCache:
    """Most drafts are rejected, so their rows stay in the back end's buffer until they are read."""

    def __init__(self, backend: Backend) -> None:
        rows = backend.profile.logits_cache_bytes // (4 * len(backend.vocabulary))
        self._costs = backend.costs
        self._kept = LRUCache[Key, Scores](min(rows, _MOST_ROWS))
        self._borrowed: dict[Key, Logits] = {}
        self._predictions = LRUCache[str, Predictions](_PREDICTING_CALLERS)

    def __contains__(self, key: Key) -> bool:
        return key in self._borrowed or key in self._kept

    def get(self, key: Key) -> Scores | None:
        if (logits := self._borrowed.pop(key, None)) is not None:
            self.keep(key, logits)
        return self._kept.get(key)

    def keep(self, key: Key, logits: Logits) -> None:
        self._kept[key] = logprobs = Scores.of_logits(logits)
        self.predictions(key[0]).note(key[1], logprobs)

    def predictions(self, caller: str) -> Predictions:
        return self._predictions.setdefault(caller, Predictions())

    def borrow(self, key: Key, logits: Logits) -> None:
        self._borrowed[key] = logits

    def release(self) -> None:
        """Must come before the back end's next batch, which overwrites the borrowed rows."""
        borrowed, self._borrowed = self._borrowed, {}
        if self._costs.draft_token_s > _WORTH_KEEPING_S:
            for key, logits in borrowed.items():
                self.keep(key, logits)
