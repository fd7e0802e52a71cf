"""What the engine needs from a model runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.vocabulary import Vocabulary

Logits = NDArray[np.float32]
Tokens = tuple[int, ...]


class ModelError(Exception):
    """The model cannot be loaded or run. The message is for the user."""


class GarbageError(ModelError):
    """The model runs, but what it gives must not be shown."""


@dataclass
class Span:
    """Tokens to append to a sequence. Logits are wanted after each of the last `outputs`."""

    sequence: int
    position: int
    tokens: Tokens
    outputs: int


class Backend(Protocol):
    """Sequences of evaluated tokens. Only the scheduler's thread calls it, save `interrupt`."""

    vocabulary: Vocabulary
    device: str
    costs: Costs
    sequences: int
    # For one sequence, and for all together. Sequences share the tokens that were copied.
    context_tokens: int
    capacity_tokens: int

    def evaluate(self, spans: Sequence[Span], *, may_interrupt: bool) -> list[Logits] | None:
        """One batch. None if it was interrupted, which leaves the sequences as they were."""

    def interrupt(self) -> None:
        """Until `resume`, end any batch that allows it: one may be just about to start."""

    def resume(self) -> None: ...

    def truncate(self, sequence: int, length: int) -> int:
        """Keep at most `length` tokens and return how many were kept."""

    def copy(self, source: int, target: int, length: int) -> None:
        """Give the empty sequence `target` the first `length` tokens of `source`."""

    def close(self) -> None: ...
