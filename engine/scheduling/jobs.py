"""One generation's state in the scheduler."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field

from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.core.completion import FinishReason
from ghostfill.engine.core.request import InvalidRequestError
from ghostfill.engine.core.threads import run_in_thread, running_future
from ghostfill.engine.model.backend import GarbageError, ModelError
from ghostfill.engine.scheduling.kv import KvState
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps, WorkerCall

_FINISH_REASONS = {
    InvalidRequestError: FinishReason.INVALID,
    GarbageError: FinishReason.GARBAGE,
    ModelError: FinishReason.FAILED,
}


@dataclass(eq=False)
class Job:
    caller: str
    # Called at the job's first turn, so that its prompt can depend on what the KV cache holds.
    start: Callable[[KvState], Steps[None]]
    cancellation: CancellationToken
    # Someone is typing and waits for it, so chats and invoked completions give way.
    is_keystroke: bool = False
    # An idle job prepares for requests to come, and yields even to background requests.
    is_idle: bool = False
    # An idle job that yields to the other idle ones.
    is_last: bool = False
    # It shares no batch with work on ghost text, and a new request ends its batch at once.
    is_interruptible: bool = False
    # Called once, just before its first batch.
    on_first_batch: Callable[[], object] | None = None
    done: Future[None] = field(default_factory=running_future)
    # It waits for at most one of these two: the model, or a worker thread.
    request: LogitsRequest | None = None
    call: Future[object] | None = None
    aborted: FinishReason | None = None
    error: str | None = None
    # The lowest position that it evaluated, which is how much came from the KV cache.
    reused_tokens: int = sys.maxsize
    evaluated_tokens: int = 0
    was_interrupted: bool = False
    skipped_turns: int = 0
    submitted_at: float = field(default_factory=time.perf_counter)
    queue_s: float = 0.0
    model_s: float = 0.0
    sampling_s: float = 0.0
    _steps: Steps[None] | None = None

    @property
    def priority(self) -> int:
        """Lower goes first: a request, a background one, an interruptible one, an idle job."""
        idleness = 2 * self.is_idle + self.is_last
        return self.cancellation.is_background + self.is_interruptible + idleness

    @property
    def is_blocked(self) -> bool:
        return self.call is not None and not self.call.done()

    def advance(self, kv: KvState, wake: Callable[[], None]) -> None:
        """Take every step whose answer is at hand. `wake` is called when a worker has finished."""
        started = time.perf_counter()
        try:
            if self._steps is None:
                self.queue_s = started - self.submitted_at
                self._steps = self.start(kv)
                self._wait_for(next(self._steps), wake)
            elif self.call:
                self._wait_for(self._steps.send(self.call.result()), wake)
            while (
                self.request and (known := kv.known(self.caller, self.request.tokens)) is not None
            ):
                self._wait_for(self._steps.send(known), wake)
                if self.is_idle:  # one step a turn, so that a new request never waits for long
                    break
        except StopIteration:
            self.request = self.call = None
        except Exception as error:
            self.fail(error)
            return
        self.sampling_s += time.perf_counter() - started
        if not (self.request or self.call):
            self.done.set_result(None)

    def fail(self, error: Exception) -> None:
        if reason := _FINISH_REASONS.get(type(error)):
            self.error = str(error)
            self.abort(reason)
        else:
            self.done.set_exception(error)

    def abort(self, reason: FinishReason) -> None:
        self.aborted = reason
        self.done.set_result(None)

    def _wait_for(self, step: LogitsRequest | WorkerCall, wake: Callable[[], None]) -> None:
        if isinstance(step, LogitsRequest):
            self.request, self.call = step, None
        else:
            self.request, self.call = None, run_in_thread(step.work)
            self.call.add_done_callback(lambda _: wake())
