"""How a job talks to the scheduler: it is a generator that yields requests and is sent answers."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, TypeVar

from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.token_string import TokenString

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class LogitsRequest:
    """Asks for the log-probabilities after `tokens`. The rest are hints for the same batch."""

    tokens: TokenString
    # Tokens that are likely to follow.
    draft: Tokens = ()
    # Other sequences that are likely to be asked for next.
    siblings: tuple[TokenString, ...] = ()


@dataclass(frozen=True)
class WorkerCall:
    """Asks for `work` to be run off the model's thread, so that other jobs' batches go on."""

    work: Callable[[], object]


Steps = Generator[LogitsRequest | WorkerCall, Any, _Result]
Calls = Generator[WorkerCall, Any, _Result]


def in_worker(work: Callable[[], _Result]) -> Calls[_Result]:
    result: _Result = yield WorkerCall(work)
    return result


def run_inline(calls: Calls[_Result]) -> _Result:
    """Make the calls on this thread, for a generator that has no scheduler."""
    try:
        call = next(calls)
        while True:
            call = calls.send(call.work())
    except StopIteration as end:
        result: _Result = end.value
        return result
