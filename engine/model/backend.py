"""What the engine needs from a model runtime."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.profile import DeviceProfile
from ghostfill.engine.model.vocabulary import Vocabulary

Logits = NDArray[np.float32]
Tokens = tuple[int, ...]


class ModelError(Exception):
    """The model cannot be loaded or run. The message is for the user."""


class DeviceError(ModelError):
    """The GPU has failed, and stays unusable until the model is opened again."""


class GarbageError(ModelError):
    """The model runs, but its output is nonsense, such as NaN."""


@dataclass
class Span:
    """Tokens to append to a sequence. Logits are wanted after each of the last `outputs`."""

    sequence: int
    position: int
    tokens: Tokens
    outputs: int
    # Whether a recurrent model must be able to return to the end of this span.
    is_checkpoint: bool = False


class Backend(Protocol):
    """A model and its KV cache. Only the model's thread calls it, except for `interrupt`."""

    vocabulary: Vocabulary
    device: str
    profile: DeviceProfile
    costs: Costs
    # The most tokens in one sequence, and in all. A token that sequences share counts once.
    context_tokens: int
    capacity_tokens: int

    @property
    def is_machine_busy(self) -> bool:
        """Whether other programs use most of the cores that the model would."""

    def follow_free_cores(self) -> None:
        """Choose how many threads the next batches get."""

    def evaluate(self, spans: Sequence[Span], *, may_interrupt: bool) -> list[Logits] | None:
        """Run one batch. None if it was interrupted, which leaves the sequences unchanged.

        The rows are the back end's own, and the next batch overwrites them.
        """

    def interrupt(self) -> None:
        """Abort interruptible batches until `resume`, including one that is about to start."""

    def resume(self) -> None: ...

    def resumable(self, sequence: int, length: int) -> int:
        """The most tokens, up to `length`, that `truncate` and `copy` can keep of a sequence."""

    def truncate(self, sequence: int, length: int) -> None: ...

    def copy(self, source: int, target: int, length: int) -> None:
        """Give the empty sequence `target` the first `length` tokens of `source`."""

    def close(self) -> None: ...
