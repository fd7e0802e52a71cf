"""The one thread that owns the model: it loads it, steps the jobs in batches, and unloads it."""

import asyncio
import contextlib
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from ghostfill.engine.core.request import FinishReason
from ghostfill.engine.model.backend import Backend
from ghostfill.engine.model.devices import Device
from ghostfill.engine.scheduling.batch_delay import BatchDelay
from ghostfill.engine.scheduling.jobs import Job
from ghostfill.engine.scheduling.kv import Batch, KvState
from ghostfill.engine.scheduling.steps import LogitsRequest

# An interrupted chunk is lost, so a chore starts with small ones and grows them as a pause lasts.
_CHORE_SHARE = 0.25
# What a long prompt gets of a chunk in which keystrokes are waiting.
_PROMPT_SHARE = 0.25
_MOST_JOBS_IN_BATCH = 8


@dataclass(frozen=True)
class _Chunks:
    # A request waits for this many tokens at most.
    usual: int
    # A prompt that nothing waits behind is read in larger ones, which a request interrupts.
    lone: int
    has_room_for_drafts: bool


# A CPU reads a fifth faster in the larger chunks, and a batch that jobs share keeps it busy.
_CPU_CHUNKS = _Chunks(32, 128, has_room_for_drafts=False)
_GPU_CHUNKS = _Chunks(448, 0, has_room_for_drafts=True)


class Scheduler:
    def __init__(self, load: Callable[[], Backend]) -> None:
        self._loaded: Future[Backend] = Future()
        self._closed: Future[None] = Future()
        # Marked as running, so that a waiter who gives up cannot cancel them.
        self._loaded.set_running_or_notify_cancel()
        self._closed.set_running_or_notify_cancel()
        self._inbox: SimpleQueue[Job | None] = SimpleQueue()
        self._is_closing = False
        threading.Thread(target=self._own, args=(load,), name="model", daemon=True).start()

    def submit(self, job: Job) -> None:
        job.done.set_running_or_notify_cancel()
        if self._is_closing:
            job.abort(FinishReason.CANCELLED)
        else:
            self._inbox.put(job)

    async def until_loaded(self) -> Backend:
        try:
            return await asyncio.wrap_future(self._loaded)
        except BaseException:
            self._inbox.put(None)
            raise

    async def close(self) -> None:
        self._is_closing = True
        self._inbox.put(None)
        await asyncio.wrap_future(self._closed)

    def _own(self, load: Callable[[], Backend]) -> None:
        try:
            backend = load()
        except Exception as error:
            self._loaded.set_exception(error)
        else:
            self._loaded.set_result(backend)
            self._serve(backend)
            backend.close()
        self._closed.set_result(None)

    def _serve(self, backend: Backend) -> None:
        state, delay, costs = KvState(backend), BatchDelay(), backend.costs
        chunks = _CPU_CHUNKS if backend.device == Device.CPU else _GPU_CHUNKS
        jobs: list[Job] = []
        patience_s = 0.0
        while (arrived := self._arrivals(patience_s if jobs else None)) is not None:
            # From here on, a request that this turn does not see interrupts it.
            backend.resume()
            for job in (each for each in arrived if not each.rank):
                delay.note_arrival(job.caller, job.submitted_at, costs.step_s)
            turn = _next_turn(jobs := _still_wanted(jobs + arrived))
            for job in turn:
                job.advance(state)
                if job.done.done() and not job.rank:
                    delay.note_answer(job.caller, time.perf_counter(), costs.step_s)
            if not (patience_s := delay.patience_s(time.perf_counter())):
                delay.note_batch()
                _run_batch([job for job in turn if not job.done.done()], state, chunks)
            jobs = [job for job in jobs if not job.done.done()]
        for job in jobs:
            job.abort(FinishReason.CANCELLED)

    def _arrivals(self, patience_s: float | None) -> list[Job] | None:
        """Waits that long for the first. None once the scheduler has been closed."""
        arrived: list[Job] = []
        with contextlib.suppress(Empty):
            while job := self._inbox.get(timeout=0 if arrived else patience_s):
                arrived.append(job)
            for job in arrived:
                job.abort(FinishReason.CANCELLED)
            return None
        return arrived


def _still_wanted(jobs: list[Job]) -> list[Job]:
    for job in jobs:
        if reason := job.cancellation.reason:
            job.abort(reason)
    return [job for job in jobs if not job.done.done()]


def _next_turn(jobs: list[Job]) -> list[Job]:
    """Each caller's oldest job comes before anyone's second, so that none crowds others out."""
    urgent = min((job.rank for job in jobs), default=0)
    seen, places = Counter[str](), {}
    for job in jobs:
        if job.rank == urgent:
            places[job] = seen[job.caller]
            seen[job.caller] += 1
    return sorted(places, key=places.__getitem__)[:_MOST_JOBS_IN_BATCH]


def _run_batch(jobs: list[Job], state: KvState, chunks: _Chunks) -> None:
    if not jobs:
        return
    is_chore = jobs[0].is_chore
    usual = int(chunks.usual * _CHORE_SHARE) if is_chore else chunks.usual
    waiting = [(job, job.need) for job in jobs if job.need]
    if len({job.caller for job in jobs}) > 1 and not chunks.has_room_for_drafts:
        waiting = [(job, LogitsRequest(need.tokens)) for job, need in waiting]
    batch, shares = _fill(waiting, state, usual, max(_lone_size(jobs, chunks), usual))
    if not shares:
        return
    is_large = len(jobs) == 1 and batch.size > chunks.usual
    try:
        is_run = state.run(batch, may_interrupt=is_chore or is_large)
    except Exception as error:
        for job in shares:
            job.fail(error)
        return
    for job, tokens in shares.items():
        job.model_s += batch.model_s
        job.evaluated_tokens += tokens * is_run
        job.was_interrupted |= not is_run


def _lone_size(jobs: list[Job], chunks: _Chunks) -> int:
    job, *others = jobs
    if others or job.was_interrupted:
        return 0
    return min(job.evaluated_tokens // 3, chunks.lone // 2) if job.is_chore else chunks.lone


def _fill(
    waiting: list[tuple[Job, LogitsRequest]], state: KvState, chunk: int, long_chunk: int
) -> tuple[Batch, dict[Job, int]]:
    """Every short need, and part of the oldest long one. Returns each job's number of tokens."""
    batch, shares = Batch(), {}
    waiting = [each for each in waiting if state.known(each[0].caller, each[1].tokens) is None]
    short = [
        each for each in waiting if state.missing(each[0].caller, each[1].tokens) <= chunk // 2
    ]
    for job, need in short + [each for each in waiting if each not in short][:1]:
        before = batch.size
        is_crowding = short and (job, need) not in short
        span = state.add(
            batch,
            job.caller,
            need.tokens,
            int(chunk * _PROMPT_SHARE) if is_crowding else long_chunk,
        )
        if span is None:
            continue
        if job.reused_tokens is None or span.position < job.reused_tokens:
            job.reused_tokens = span.position
        if span.outputs and batch.size < chunk:
            span.tokens += need.draft
            span.outputs += len(need.draft)
            for sibling in need.siblings:
                if state.known(job.caller, sibling) is None and batch.size < chunk // 2:
                    state.add(batch, job.caller, sibling, chunk // 2)
        shares[job] = batch.size - before
    return batch, shares
