"""What every front end talks to: it loads the model, runs requests, and records each one."""

import asyncio
import contextlib
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.events.records import Origin, completion_record
from ghostfill.daemon.models.choice import choose_model, fetch_in_background
from ghostfill.daemon.models.progress import Progress
from ghostfill.daemon.models.store import ModelStore
from ghostfill.daemon.settings import Settings
from ghostfill.engine.decoding.local import LocalGenerator, Options
from ghostfill.engine.generator import Cancellation
from ghostfill.engine.loading import find_device, load_model
from ghostfill.engine.pipeline import Pipeline
from ghostfill.engine.request import Completion, CompletionRequest, Halt

NOT_READY = "not_ready"
_INVALID = "invalid_request"
_LOAD_WAIT_S = 30.0

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Answer:
    id: str
    completion: Completion


@dataclass(frozen=True)
class LoadedModel:
    name: str
    generator: LocalGenerator
    pipeline: Pipeline


class Service:
    def __init__(self, settings: Settings, events: EventLog) -> None:
        self.settings = settings
        self.events = events
        self.model: LoadedModel | None = None
        self._is_settled = asyncio.Event()
        self._running: dict[asyncio.Task[Answer], Cancellation] = {}

    async def load(self, store: ModelStore, progress: Progress, *, retry_default: bool) -> None:
        settings = self.settings
        device = await _in_abandonable_thread(lambda: find_device(settings.device))
        choice = await _in_abandonable_thread(
            lambda: choose_model(store, settings.model, device, progress)
        )
        options = Options(settings.layout, settings.min_confidence)
        self.use(choice.name, await load_model(choice.path, device, settings.threads, options))
        if retry_default and choice.to_retry:
            fetch_in_background(store, choice.to_retry)

    def use(self, name: str, generator: LocalGenerator) -> None:
        pipeline = Pipeline(generator, constrained=self.settings.constraint)
        self.model = LoadedModel(name, generator, pipeline)
        self._is_settled.set()

    async def complete(self, request: CompletionRequest, origin: Origin) -> Answer:
        """If the caller is cancelled, the work stops and is still recorded."""
        cancellation = Cancellation()
        task = asyncio.create_task(self._answer(request, origin, cancellation))
        self._running[task] = cancellation
        task.add_done_callback(self._running.pop)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            cancellation.cancel()
            raise

    def record_refusal(self, origin: Origin, reason: str) -> None:
        """For a request that could not be read."""
        completion = Completion(stop=_INVALID, silence=_INVALID, error=reason)
        self._record(CompletionRequest(caller="", prefix=""), completion, origin, 0.0)

    async def close(self) -> None:
        """Stops all work. Each request in flight is answered and recorded first."""
        model, self.model = self.model, None
        self._is_settled.set()
        for cancellation in self._running.values():
            cancellation.cancel()
        await asyncio.gather(*self._running)
        if model:
            await model.generator.close()

    async def _answer(
        self, request: CompletionRequest, origin: Origin, cancellation: Cancellation
    ) -> Answer:
        started = time.perf_counter()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LOAD_WAIT_S):
                await self._is_settled.wait()
        model = self.model
        if model:
            completion = await model.pipeline.complete(request, cancellation)
        else:
            reason = Halt.CANCELLED if cancellation.reason else NOT_READY
            completion = Completion(stop=reason, silence=reason)
        total_ms = (time.perf_counter() - started) * 1000
        return self._record(request, completion, origin, total_ms, model)

    def _record(
        self,
        request: CompletionRequest,
        completion: Completion,
        origin: Origin,
        total_ms: float,
        model: LoadedModel | None = None,
    ) -> Answer:
        answer = Answer(f"cmpl-{uuid.uuid4()}", completion)
        record = completion_record(
            answer.id,
            request,
            completion,
            origin,
            model=model.name if model else None,
            device=model.generator.device if model else None,
            total_ms=total_ms,
        )
        self.events.add("completion", record, origin.user)
        return answer


async def _in_abandonable_thread(work: Callable[[], _Result]) -> _Result:
    """Unlike `asyncio.to_thread`, this does not hold up the exit until a download is over."""
    result: Future[_Result] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
