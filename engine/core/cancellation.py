"""Telling running work that its result is no longer wanted, or not yet waited for."""

from ghostfill.engine.core.completion import FinishReason


class CancellationToken:
    """The scheduler checks this token between batches."""

    def __init__(self, *, is_background: bool = False) -> None:
        self._is_background = is_background
        self._reason: FinishReason | None = None

    @property
    def is_background(self) -> bool:
        """Whether nobody waits for the result yet, so that other work has priority."""
        return self._is_background

    @property
    def reason(self) -> FinishReason | None:
        """Why the work was cancelled, or None if it was not."""
        return self._reason

    def cancel(self, reason: FinishReason = FinishReason.CANCELLED) -> None:
        self._reason = self._reason or reason


class SharedCancellation(CancellationToken):
    """The token of work that several requests share. It is cancelled once all of them are."""

    def __init__(self, first: CancellationToken) -> None:
        self._members = [first]

    @property
    def is_background(self) -> bool:
        return all(each.is_background or each.reason for each in self._members)

    @property
    def reason(self) -> FinishReason | None:
        return self._members[-1].reason if all(each.reason for each in self._members) else None

    def add(self, member: CancellationToken) -> None:
        self._members.append(member)

    def cancel(self, reason: FinishReason = FinishReason.CANCELLED) -> None:
        for each in self._members:
            each.cancel(reason)
