"""The seam between the pipeline and whatever writes the text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ghostfill.engine.request import (
    CompletionRequest,
    Continuation,
    Doubt,
    Halt,
    TokenScore,
    Usage,
)
from ghostfill.engine.transcript import Transcript
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.gap import Gap


class Interest:
    """Whether a result is still wanted, and how soon. The work looks between two chunks."""

    def __init__(self, *, is_background: bool = False) -> None:
        self._is_background = is_background
        self._reason: Halt | None = None

    @property
    def is_background(self) -> bool:
        """Nobody waits for the result yet, so other work goes first."""
        return self._is_background

    @property
    def reason(self) -> Halt | None:
        """Why the result is no longer wanted."""
        return self._reason

    def cancel(self, reason: Halt = Halt.CANCELLED) -> None:
        self._reason = self._reason or reason


class SharedInterest(Interest):
    """Lasts as long as any of its members."""

    def __init__(self, first: Interest) -> None:
        self._members = [first]

    @property
    def is_background(self) -> bool:
        return all(each.is_background or each.reason for each in self._members)

    @property
    def reason(self) -> Halt | None:
        return self._members[-1].reason if all(each.reason for each in self._members) else None

    def add(self, member: Interest) -> None:
        self._members.append(member)

    def cancel(self, reason: Halt = Halt.CANCELLED) -> None:
        for each in self._members:
            each.cancel(reason)


@dataclass(frozen=True)
class Report:
    """How a generator left the text, which the constraint holds."""

    # None if the constraint found the end.
    halt: Halt | None
    prompt: str = ""
    # How many bytes came before the generator turned unsure, if it did.
    trusted: int | None = None
    end_scores: Mapping[int, float] = field(default_factory=dict)
    # The likeliest first.
    doubts: tuple[Doubt, ...] = ()
    scores: tuple[TokenScore, ...] = ()
    prompt_scores: tuple[TokenScore, ...] = ()
    is_provisional: bool = False
    usage: Usage = field(default_factory=Usage)
    error: str | None = None


class Generator(Protocol):
    device: str

    def make_way(self) -> None:
        """A request is on its way, so preparations end."""

    def prepare(self, request: CompletionRequest, gap: Gap) -> None:
        """The user is typing at `gap`: until the next request, get ready for it."""

    async def generate(
        self, request: CompletionRequest, constraint: Constraint, interest: Interest
    ) -> Report:
        """Append to `constraint` only what it allows, until it stops or there is a `Halt`."""

    async def rate(
        self, caller: str, gap: Gap, texts: Sequence[bytes], interest: Interest
    ) -> tuple[list[float], Usage]:
        """How well each text leads into the suffix. Fewer ratings than texts means none."""

    async def carry_on(
        self, request: Continuation, transcript: Transcript, interest: Interest
    ) -> Report:
        """Append to `transcript` until it has stopped or there is a `Halt`."""

    async def close(self) -> None: ...
