"""The seam between the pipeline and whatever writes the text."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from ghostfill.engine.request import CompletionRequest, Halt, Usage
from ghostfill.grammars.constraint import Constraint


class Cancellation:
    """Set from any thread. The work notices between two chunks."""

    def __init__(self) -> None:
        self.reason: Halt | None = None

    def cancel(self, reason: Halt = Halt.CANCELLED) -> None:
        self.reason = self.reason or reason


@dataclass(frozen=True)
class Draft:
    """How a generator left the text, which the constraint holds."""

    # None if the constraint found the end.
    halt: Halt | None
    prompt: str = ""
    # How many bytes came before the generator turned unsure, if it did.
    trusted: int | None = None
    end_scores: Mapping[int, float] = field(default_factory=dict)
    usage: Usage = field(default_factory=Usage)
    error: str | None = None


class Generator(Protocol):
    async def generate(
        self, request: CompletionRequest, constraint: Constraint, cancellation: Cancellation
    ) -> Draft:
        """Append to `constraint` only what it allows, until it stops or there is a `Halt`."""
