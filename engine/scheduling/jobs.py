"""A piece of work on its way through the scheduler."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from ghostfill.engine.core.generator import CancellationToken
from ghostfill.engine.core.request import FinishReason, InvalidRequestError
from ghostfill.engine.model.backend import GarbageError, ModelError
from ghostfill.engine.scheduling.kv import KvState
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps

_HALTS = {
    InvalidRequestError: FinishReason.INVALID,
    GarbageError: FinishReason.GARBAGE,
    ModelError: FinishReason.FAILED,
}


@dataclass(eq=False)
class Job:
    caller: str
    # Called when the job's turn comes, so that its prompt is planned against the current state.
    start: Callable[[KvState], Steps[None]]
    cancellation: CancellationToken
    # A chore prepares for requests to come, and gives way even to background requests.
    is_chore: bool = False
    done: Future[None] = field(default_factory=Future)
    steps: Steps[None] | None = None
    need: LogitsRequest | None = None
    aborted: FinishReason | None = None
    error: str | None = None
    reused_tokens: int | None = None
    evaluated_tokens: int = 0
    was_interrupted: bool = False
    submitted_at: float = field(default_factory=time.perf_counter)
    queue_s: float = 0.0
    model_s: float = 0.0
    sampling_s: float = 0.0

    @property
    def rank(self) -> int:
        return self.cancellation.is_background + self.is_chore

    def advance(self, state: KvState) -> None:
        """Take every step whose logits are known."""
        started = time.perf_counter()
        try:
            if self.steps is None:
                self.queue_s = started - self.submitted_at
                self.steps = self.start(state)
                self.need = next(self.steps)
            while self.need and (known := state.known(self.caller, self.need.tokens)) is not None:
                self.need = self.steps.send(known)
                if self.is_chore:  # it must not keep a request waiting
                    break
        except StopIteration:
            self.need = None
        except Exception as error:
            self.fail(error)
            return
        self.sampling_s += time.perf_counter() - started
        if self.need is None:
            self.done.set_result(None)

    def fail(self, error: Exception) -> None:
        if finish_reason := _HALTS.get(type(error)):
            self.error = str(error)
            self.abort(finish_reason)
        else:
            self.done.set_exception(error)

    def abort(self, reason: FinishReason) -> None:
        self.aborted = reason
        self.done.set_result(None)
