"""The model's thread. It loads the model, steps the jobs and runs their batches."""

import asyncio
import contextlib
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from enum import Enum, auto
from functools import partial
from queue import Empty, SimpleQueue

from ghostfill.engine.core.completion import FinishReason
from ghostfill.engine.core.threads import running_future
from ghostfill.engine.model.backend import Backend, ModelError
from ghostfill.engine.scheduling.batch_delay import BatchDelay
from ghostfill.engine.scheduling.batching import run_batch
from ghostfill.engine.scheduling.jobs import Job
from ghostfill.engine.scheduling.kv import KvState

# While every job waits for a worker, cancellations and priorities are still read this often.
_POLL_S = 0.02
# While keystrokes keep the model busy, other requests join one batch after so many.
_MOST_SKIPPED_TURNS = 4

_log = logging.getLogger(__name__)


class _Signal(Enum):
    WAKE = auto()
    CLOSE = auto()


class Scheduler:
    def __init__(self, load: Callable[[], Backend]) -> None:
        self._loaded: Future[Backend] = running_future()
        self._crashed: Future[str] = running_future()
        self._closed: Future[None] = running_future()
        self._inbox: SimpleQueue[Job | _Signal] = SimpleQueue()
        self._is_closing = False
        self._idle_from = 0.0
        self._is_idle_turn = False
        # Only the model's thread uses these two.
        self._jobs: list[Job] = []
        self._is_open = True
        threading.Thread(target=self._run, args=(load,), name="model", daemon=True).start()

    def submit(self, job: Job) -> None:
        if self._is_closing:
            job.abort(FinishReason.CANCELLED)
        else:
            self._inbox.put(job)

    def delay_idle_jobs(self, seconds: float) -> bool:
        """Returns whether one of them may be in a batch just now."""
        self._idle_from = time.perf_counter() + seconds
        return self._is_idle_turn

    async def until_loaded(self) -> Backend:
        try:
            return await asyncio.wrap_future(self._loaded)
        except BaseException:
            self._inbox.put(_Signal.CLOSE)
            raise

    async def until_crashed(self) -> str:
        return await asyncio.wrap_future(self._crashed)

    async def close(self) -> None:
        self._is_closing = True
        self._inbox.put(_Signal.CLOSE)
        await asyncio.wrap_future(self._closed)

    def _run(self, load: Callable[[], Backend]) -> None:
        try:
            backend = load()
        except Exception as error:
            self._loaded.set_exception(error)
        else:
            self._loaded.set_result(backend)
            self._supervise(backend)
        finally:
            self._closed.set_result(None)

    def _supervise(self, backend: Backend) -> None:
        """If the loop dies, fail every job with the cause, until the scheduler is closed."""
        try:
            self._serve(backend)
        except BaseException as error:
            _log.exception("The model's thread crashed")
            cause = f"The model's thread crashed: {type(error).__name__}: {error}"
            self._crashed.set_result(cause)
            self._end_jobs(lambda job: job.fail(ModelError(cause)))
            while self._is_open:
                self._receive(None)
                self._end_jobs(lambda job: job.fail(ModelError(cause)))
        self._end_jobs(lambda job: job.abort(FinishReason.CANCELLED))
        try:
            backend.close()
        except Exception:
            _log.exception("Unloading the model failed")

    def _serve(self, backend: Backend) -> None:
        kv, delay, wait_s = KvState(backend), BatchDelay(), 0.0
        while self._is_open:
            wait_s = self._take_turn(backend, kv, delay, wait_s if self._jobs else None)

    def _take_turn(
        self, backend: Backend, kv: KvState, delay: BatchDelay, wait_s: float | None
    ) -> float:
        """Step the most urgent jobs and run one batch. Returns how long to wait before the next."""
        arrived, step_s = self._receive(wait_s), backend.costs.step_s
        if not self._is_open:
            return 0
        # From here on, a request that this turn has not seen interrupts it.
        backend.resume()
        for job in (each for each in arrived if not each.priority):
            delay.note_arrival(job.caller, job.submitted_at, step_s)
        for job in self._jobs:
            if (reason := job.cancellation.reason) and not job.is_blocked:
                job.abort(reason)
        self._jobs = self._unfinished()
        profile, costs = backend.profile, backend.costs
        turn = _next_turn(self._jobs, min(profile.jobs_in_batch, profile.chunk_at(costs)))
        self._is_idle_turn = bool(turn) and turn[0].is_idle
        if self._is_idle_turn and (held_s := self._idle_from - time.perf_counter()) > 0:
            return held_s
        for job in turn:
            job.advance(kv, partial(self._inbox.put, _Signal.WAKE))
            if job.done.done() and not job.priority:
                delay.note_answer(job.caller, time.perf_counter(), step_s)
        next_wait_s = delay.remaining_s(time.perf_counter()) if turn else _POLL_S
        if not next_wait_s:
            delay.note_batch()
            backend.follow_free_cores()
            run_batch([e for e in turn if e.request and not e.done.done()], kv, profile, costs)
        self._jobs = self._unfinished()
        return next_wait_s

    def _receive(self, wait_s: float | None) -> list[Job]:
        """Take in all new jobs, waiting up to `wait_s` for a first message."""
        arrived = []
        with contextlib.suppress(Empty):
            while (message := self._inbox.get(timeout=wait_s)) is not _Signal.CLOSE:
                arrived += [message] if isinstance(message, Job) else []
                wait_s = 0
            self._is_open = False
        self._jobs += arrived
        return arrived

    def _unfinished(self) -> list[Job]:
        return [job for job in self._jobs if not job.done.done()]

    def _end_jobs(self, end: Callable[[Job], None]) -> None:
        jobs, self._jobs = self._unfinished(), []
        for job in jobs:
            end(job)
        # A worker may be using the model's tokenizer, which is freed with the model.
        futures.wait([job.call for job in jobs if job.call])


def _next_turn(jobs: list[Job], most: int) -> list[Job]:
    """Of the most urgent jobs, each caller's oldest comes before anyone's second."""
    urgent = min((job.priority for job in jobs), default=0)
    ready = [job for job in jobs if job.priority == urgent and not job.is_blocked]
    has_keystroke = any(job.is_keystroke for job in ready)
    seen, places = Counter[str](), {}
    for job in ready:
        if has_keystroke and not job.is_keystroke and job.skipped_turns < _MOST_SKIPPED_TURNS:
            job.skipped_turns += 1
        else:
            job.skipped_turns, places[job] = 0, seen[job.caller]
            seen[job.caller] += 1
    return sorted(places, key=places.__getitem__)[:most]
