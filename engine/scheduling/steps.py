"""How a piece of work talks to the scheduler: it yields what it needs, and is sent the answer."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import TypeVar

from ghostfill.engine.model.backend import Logits, Tokens

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class LogitsRequest:
    """The log-probabilities after `tokens`. The rest are hints, worth putting in the same batch."""

    tokens: Tokens
    # Tokens that are likely to follow.
    draft: Tokens = ()
    # Other sequences that are likely to be needed next.
    siblings: tuple[Tokens, ...] = ()


Steps = Generator[LogitsRequest, Logits, _Result]


def adjusted(steps: Steps[_Result], adjust: Callable[[Tokens, Logits], Logits]) -> Steps[_Result]:
    """`steps`, with each answer passed through `adjust` on its way in."""
    try:
        need = next(steps)
        while True:
            need = steps.send(adjust(need.tokens, (yield need)))
    except StopIteration as end:
        result: _Result = end.value
        return result
