"""The seam between the pipeline and whatever writes the text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ghostfill.engine.core.request import (
    BranchPoint,
    CompletionRequest,
    Continuation,
    FinishReason,
    TokenScore,
    Usage,
)
from ghostfill.engine.core.stop_text import StopTextBuffer
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.gap import Gap


class CancellationToken:
    """Whether a result is still wanted, and how soon. The work looks between two chunks."""

    def __init__(self, *, is_background: bool = False) -> None:
        self._is_background = is_background
        self._reason: FinishReason | None = None

    @property
    def is_background(self) -> bool:
        """Nobody waits for the result yet, so other work goes first."""
        return self._is_background

    @property
    def reason(self) -> FinishReason | None:
        """Why the result is no longer wanted."""
        return self._reason

    def cancel(self, reason: FinishReason = FinishReason.CANCELLED) -> None:
        self._reason = self._reason or reason


class SharedCancellation(CancellationToken):
    """Lasts as long as any of its members."""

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


@dataclass(frozen=True)
class GenerationResult:
    """How a generator left the text, which the constraint holds."""

    # None if the constraint found the end.
    finish_reason: FinishReason | None
    prompt: str = ""
    # How many bytes came before the generator turned unsure, if it did.
    trusted: int | None = None
    end_scores: Mapping[int, float] = field(default_factory=dict)
    # The likeliest first.
    branch_points: tuple[BranchPoint, ...] = ()
    scores: tuple[TokenScore, ...] = ()
    prompt_scores: tuple[TokenScore, ...] = ()
    is_provisional: bool = False
    usage: Usage = field(default_factory=Usage)
    error: str | None = None


class Generator(Protocol):
    device: str

    def preempt(self) -> None:
        """A request is on its way, so preparations end."""

    def prepare(self, request: CompletionRequest, gap: Gap) -> None:
        """The user is typing at `gap`: until the next request, get ready for it."""

    async def generate(
        self, request: CompletionRequest, constraint: Constraint, cancellation: CancellationToken
    ) -> GenerationResult:
        """Append to `constraint` only what it allows, until it stops or there is a `Halt`."""

    async def rate(
        self, caller: str, gap: Gap, texts: Sequence[bytes], cancellation: CancellationToken
    ) -> tuple[list[float], Usage]:
        """How well each text leads into the suffix. Fewer ratings than texts means none."""

    async def continue_text(
        self, request: Continuation, output: StopTextBuffer, cancellation: CancellationToken
    ) -> GenerationResult:
        """Append to `transcript` until it has stopped or there is a `Halt`."""

    async def close(self) -> None: ...
