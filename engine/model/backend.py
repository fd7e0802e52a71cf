"""What the engine needs from a model runtime."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ghostfill.engine.model.vocabulary import Vocabulary

Logits = NDArray[np.float32]
Tokens = tuple[int, ...]


class ModelError(Exception):
    """The model cannot be loaded or run. The message is for the user."""


class Backend(Protocol):
    """One sequence of evaluated tokens. Only the scheduler's thread calls these methods."""

    vocabulary: Vocabulary
    device: str
    context_tokens: int

    def evaluate(self, tokens: Sequence[int], position: int, *, want_logits: bool) -> Logits | None:
        """Append `tokens` at `position`, and return the logits after the last if wanted."""

    def truncate(self, length: int) -> int:
        """Keep at most `length` tokens and return how many were kept."""

    def close(self) -> None: ...
