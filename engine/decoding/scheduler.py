"""The one thread that owns the model: it loads it, steps the generations, and unloads it."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue

from ghostfill.engine.decoding.generation import Generation
from ghostfill.engine.decoding.kv import KvState
from ghostfill.engine.generator import Interest
from ghostfill.engine.model.backend import Backend, ModelError
from ghostfill.engine.model.devices import Device
from ghostfill.engine.request import Halt

# A cancelled request stops within one chunk. A CPU gains nothing from larger ones.
_CPU_CHUNK_TOKENS = 32
_GPU_CHUNK_TOKENS = 512


@dataclass(eq=False)
class Job:
    caller: str
    # Called when the job's turn comes, so that its prompt is planned against the current state.
    start: Callable[[], Generation]
    interest: Interest
    done: Future[None] = field(default_factory=Future)
    generation: Generation | None = None
    aborted: Halt | None = None
    error: str | None = None
    reused_tokens: int | None = None
    evaluated_tokens: int = 0
    submitted_at: float = field(default_factory=time.perf_counter)
    queue_s: float = 0.0
    model_s: float = 0.0
    sampling_s: float = 0.0


class Scheduler:
    def __init__(self, load: Callable[[], Backend]) -> None:
        self.loaded: Future[Backend] = Future()
        self.closed: Future[None] = Future()
        # Marked as running, so that a waiter who gives up cannot cancel them.
        self.loaded.set_running_or_notify_cancel()
        self.closed.set_running_or_notify_cancel()
        self._inbox: SimpleQueue[Job | None] = SimpleQueue()
        self._is_closing = False
        threading.Thread(target=self._own, args=(load,), name="model", daemon=True).start()

    def submit(self, job: Job) -> None:
        job.done.set_running_or_notify_cancel()
        if self._is_closing:
            _abort(job, Halt.CANCELLED)
        else:
            self._inbox.put(job)

    def close(self) -> None:
        self._is_closing = True
        self._inbox.put(None)

    def _own(self, load: Callable[[], Backend]) -> None:
        try:
            backend = load()
        except Exception as error:
            self.loaded.set_exception(error)
        else:
            self.loaded.set_result(backend)
            chunk = _CPU_CHUNK_TOKENS if backend.device == Device.CPU else _GPU_CHUNK_TOKENS
            self._serve(KvState(backend, chunk))
            backend.close()
        self.closed.set_result(None)

    def _serve(self, state: KvState) -> None:
        # Jobs run in order of arrival: there is one KV sequence, and taking turns would thrash it.
        jobs: list[Job] = []
        while True:
            while not jobs or not self._inbox.empty():
                arrived = self._inbox.get()
                if arrived is None:
                    for job in jobs:
                        _abort(job, Halt.CANCELLED)
                    return
                jobs.append(arrived)
            for job in jobs:
                if job.interest.reason:
                    _abort(job, job.interest.reason)
            jobs = [job for job in jobs if not job.done.done()]
            if jobs:
                _step_or_fail(jobs[0], state)
                jobs = [job for job in jobs if not job.done.done()]


def _step_or_fail(job: Job, state: KvState) -> None:
    try:
        _step(job, state)
    except ModelError as error:
        job.error = str(error)
        _abort(job, Halt.FAILED)
    except Exception as error:
        job.done.set_exception(error)


def _step(job: Job, state: KvState) -> None:
    if job.generation is None:
        job.queue_s = time.perf_counter() - job.submitted_at
        job.generation = job.start()
    generation = job.generation
    if generation.wanted is not None:
        started = time.perf_counter()
        progress = state.advance(job.caller, generation.wanted)
        evaluated_at = time.perf_counter()
        job.model_s += evaluated_at - started
        job.evaluated_tokens += progress.evaluated
        if job.reused_tokens is None or progress.reused < job.reused_tokens:
            job.reused_tokens = progress.reused
        if progress.logits is not None:
            generation.take(progress.logits)
            job.sampling_s += time.perf_counter() - evaluated_at
    if generation.wanted is None:
        job.done.set_result(None)


def _abort(job: Job, reason: Halt) -> None:
    job.aborted = reason
    job.done.set_result(None)
