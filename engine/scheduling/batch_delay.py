"""Delaying a batch briefly for callers that are about to ask again.

On a CPU a batch of two tokens costs almost as much as one of four. A caller who misses a batch by
a millisecond waits for all of it, and leaves its place empty.
"""

from cachetools import LRUCache

_REMEMBERED_CALLERS = 64


class BatchDelay:
    """Delays a batch only for clients that last asked again within two decode steps."""

    def __init__(self) -> None:
        self._answered_at = LRUCache[str, float](_REMEMBERED_CALLERS)
        self._asks_at_once = LRUCache[str, bool](_REMEMBERED_CALLERS)
        self._expected: set[str] = set()
        self._until: float | None = None

    def note_arrival(self, caller: str, now: float, step_s: float) -> None:
        answered_at = self._answered_at.get(caller)
        # Two steps, because a batch that ran meanwhile may have slowed the client down.
        self._asks_at_once[caller] = answered_at is not None and now - answered_at < 2 * step_s
        self._expected.discard(caller)

    def note_answer(self, caller: str, now: float, step_s: float) -> None:
        self._answered_at[caller] = now
        if self._asks_at_once.get(caller):
            self._expected.add(caller)
            self._until = self._until or now + step_s

    def note_batch(self) -> None:
        self._expected.clear()
        self._until = None

    def remaining_s(self, now: float) -> float:
        return max(self._until - now, 0) if self._until and self._expected else 0.0
