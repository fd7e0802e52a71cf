"""The one thread that owns the model: it loads it, steps the jobs in batches, and unloads it."""

import asyncio
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

from ghostfill.engine.decoding.kv import Batch, KvState
from ghostfill.engine.decoding.steps import Need, Steps
from ghostfill.engine.generator import Interest
from ghostfill.engine.model.backend import Backend, GarbageError, ModelError
from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.devices import Device
from ghostfill.engine.request import Halt, InvalidRequestError

# A request waits for one chunk at most.
_CPU_CHUNK_TOKENS = 32
_GPU_CHUNK_TOKENS = 448
# A CPU reads a prompt a fifth faster in this many chunks at once, which a request interrupts.
_LONE_CHUNKS = 4
# An interrupted chunk is lost, so a chore starts with small ones and grows them as a pause lasts.
_CHORE_SHARE = 0.25
# What a long prompt gets of a chunk in which keystrokes are waiting.
_PROMPT_SHARE = 0.25
_MOST_JOBS_IN_BATCH = 8
# Of a step: how long a busy daemon waits for those whom it has just answered to ask again.
_GATHERING = 0.5
_HALTS = {InvalidRequestError: Halt.INVALID, GarbageError: Halt.GARBAGE, ModelError: Halt.FAILED}


@dataclass(eq=False)
class Job:
    caller: str
    # Called when the job's turn comes, so that its prompt is planned against the current state.
    start: Callable[[KvState], Steps[None]]
    interest: Interest
    # A chore prepares for requests to come, and gives way even to background requests.
    is_chore: bool = False
    done: Future[None] = field(default_factory=Future)
    steps: Steps[None] | None = None
    need: Need | None = None
    aborted: Halt | None = None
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
        return self.interest.is_background + self.is_chore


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
            _abort(job, Halt.CANCELLED)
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
            chunk = _CPU_CHUNK_TOKENS if backend.device == Device.CPU else _GPU_CHUNK_TOKENS
            self._serve(KvState(backend), chunk, backend.costs)
            backend.close()
        self._closed.set_result(None)

    def _serve(self, state: KvState, chunk: int, costs: Costs) -> None:
        jobs: list[Job] = []
        company, until = 0, 0.0
        while self._admit(jobs, company, until):
            for job in jobs:
                if reason := job.interest.reason:
                    _abort(job, reason)
            if jobs := [job for job in jobs if not job.done.done()]:
                turn = _next_turn(jobs)
                _step(turn, state, chunk)
                jobs = [job for job in jobs if not job.done.done()]
                is_shared = len({job.caller for job in turn}) > 1
                if is_shared:
                    company, until = len(turn), time.perf_counter() + _GATHERING * costs.step_s
        for job in jobs:
            _abort(job, Halt.CANCELLED)

    def _admit(self, jobs: list[Job], company: int, until: float) -> bool:
        """Takes in what has arrived, waiting `until` then for `company` jobs. False at the end."""
        while True:
            patience = max(until - time.perf_counter(), 0) * (len(jobs) < company)
            try:
                arrived = self._inbox.get(timeout=patience if jobs else None)
            except Empty:
                return True
            if arrived is None:
                return False
            jobs.append(arrived)


def _next_turn(jobs: list[Job]) -> list[Job]:
    """Each caller's oldest job comes before anyone's second, so that none crowds others out."""
    urgent = min(job.rank for job in jobs)
    seen, places = Counter[str](), {}
    for job in jobs:
        if job.rank == urgent:
            places[job] = seen[job.caller]
            seen[job.caller] += 1
    return sorted(places, key=places.__getitem__)[:_MOST_JOBS_IN_BATCH]


def _step(jobs: list[Job], state: KvState, chunk: int) -> None:
    for job in jobs:
        _advance(job, state)
    waiting = [(job, job.need) for job in jobs if job.need and not job.done.done()]
    started = time.perf_counter()
    is_chore = jobs[0].is_chore
    usual = int(chunk * _CHORE_SHARE) if is_chore else chunk
    batch, shares = _fill(waiting, state, usual, max(_lone_size(jobs, chunk), usual))
    if not shares:
        return
    try:
        is_run = state.run(batch, may_interrupt=is_chore or (len(jobs) == 1 and batch.size > chunk))
    except Exception as error:
        for job in shares:
            _fail(job, error)
        return
    for job, tokens in shares.items():
        job.model_s += time.perf_counter() - started
        job.evaluated_tokens += tokens * is_run
        job.was_interrupted |= not is_run


def _lone_size(jobs: list[Job], chunk: int) -> int:
    """How much of a long prompt to read at once, when nothing else is waiting."""
    job, *others = jobs
    if others or job.was_interrupted or chunk != _CPU_CHUNK_TOKENS:
        return 0
    most = chunk * _LONE_CHUNKS
    return min(job.evaluated_tokens // 3, most // 2) if job.is_chore else most


def _advance(job: Job, state: KvState) -> None:
    """Take every step whose logits are known."""
    started = time.perf_counter()
    try:
        if job.steps is None:
            job.queue_s = started - job.submitted_at
            job.steps = job.start(state)
            job.need = next(job.steps)
        while job.need and (known := state.known(job.caller, job.need.tokens)) is not None:
            job.need = job.steps.send(known)
            if job.is_chore:  # it must not keep a request waiting
                break
    except StopIteration:
        job.need = None
    except Exception as error:
        _fail(job, error)
        return
    job.sampling_s += time.perf_counter() - started
    if job.need is None:
        job.done.set_result(None)


def _fill(
    waiting: list[tuple[Job, Need]], state: KvState, chunk: int, long_chunk: int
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


def _fail(job: Job, error: Exception) -> None:
    if halt := _HALTS.get(type(error)):
        job.error = str(error)
        _abort(job, halt)
    else:
        job.done.set_exception(error)


def _abort(job: Job, reason: Halt) -> None:
    job.aborted = reason
    job.done.set_result(None)
