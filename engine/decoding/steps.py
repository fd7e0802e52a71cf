"""How a piece of work talks to the scheduler: it yields what it needs, and is sent the answer."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

from ghostfill.engine.model.backend import Logits, Tokens

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Need:
    """The log-probabilities after `tokens`. The rest are hints, worth putting in the same batch."""

    tokens: Tokens
    # Tokens that are likely to follow.
    draft: Tokens = ()
    # Other sequences that are likely to be needed next.
    siblings: tuple[Tokens, ...] = ()


Steps = Generator[Need, Logits, _Result]
