"""The entry point for every protocol and editor: it applies settings, runs and logs requests."""

import asyncio
import time
import uuid
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ghostfill.daemon.config import limits
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.events.corrections import Corrections, logged_labels
from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.events.metrics import Metrics
from ghostfill.daemon.events.outcomes import Outcomes
from ghostfill.daemon.events.records import Origin, completion_record
from ghostfill.daemon.link.messages import State, Status
from ghostfill.daemon.models.catalogue import CATALOGUE
from ghostfill.daemon.models.host import Loader, ModelHost
from ghostfill.daemon.service.next_edits import NextEditService
from ghostfill.daemon.service.overload import refuse_overload
from ghostfill.daemon.service.switches import (
    Declined,
    Switches,
    is_private,
    switched_off,
    without_private_context,
)
from ghostfill.engine.core.calibration import Calibration
from ghostfill.engine.core.completion import ABORTED, Completion, FinishReason, silent
from ghostfill.engine.core.request import CompletionRequest, Request
from ghostfill.engine.core.stop_text import Listener
from ghostfill.engine.documents.store import DocumentStore

_Result = TypeVar("_Result")


@dataclass(frozen=True)
class Answer:
    id: str
    completion: Completion


def new_id() -> str:
    return f"cmpl-{uuid.uuid4()}"


class Service:
    def __init__(self, settings: Settings, events: EventLog, loader: Loader) -> None:
        self.settings = settings
        self.events = events
        self.corrections = Corrections()
        self.outcomes = Outcomes(events, self.corrections)
        self.documents = DocumentStore()
        self.metrics = Metrics(lambda: len(self._running), lambda: self.host.model is not None)
        self.host = ModelHost(
            loader, settings, self._notify_watchers, self.metrics.idle_failures.inc
        )
        self.next_edits = NextEditService(settings, self.host, loader, self._notify_watchers)
        # Each is called when the status may have changed.
        self.watchers: set[Callable[[], None]] = set()
        self.on_work: Callable[[], None] = lambda: None
        self.last_request_at = time.monotonic()
        self._settings_problem: str | None = None
        self._decoding_problem: str | None = None
        self._is_closed = False
        self._running: dict[asyncio.Task[Any], Request] = {}

    @property
    def status(self) -> Status:
        host = self.host
        step, percent = host.progress or (None, None)
        problem = self._settings_problem or host.problem or self._decoding_problem
        problem = problem or self.next_edits.problem
        problem = problem or " ".join((*self.settings.notes, *host.warnings)) or None
        return Status(
            host.state, host.name, host.device, step, percent, problem, tuple(CATALOGUE), host.offer
        )

    async def learn_from_log(self) -> None:
        for label in await asyncio.to_thread(list, logged_labels(self.events.folder)):
            self.corrections.note(*label)

    def reconfigure(self, settings: Settings) -> None:
        self.settings, self._settings_problem = settings, None
        self.events.retention = settings.retention
        self.outcomes.drop(lambda _, request: is_private(request, settings, None))
        self.host.reconfigure(settings)
        self.next_edits.reconfigure(settings)
        self._notify_watchers()

    def note_bad_settings(self, problem: str) -> None:
        self._settings_problem = problem
        self._notify_watchers()

    async def complete(
        self,
        request: Request,
        origin: Origin,
        editor: Switches | None = None,
        *,
        answer_id: str | None = None,
        on_commit: Listener = lambda _: None,
    ) -> Answer:
        """Run and log a request. If the caller is cancelled, it stops but is still logged."""
        self.last_request_at = time.monotonic()
        answer_id = answer_id or new_id()
        reason = switched_off(request, self.settings, editor)
        if not reason and editor is None and isinstance(request, CompletionRequest):
            request = request.recognised_in(self.documents)
        declined = silent(reason) if reason else refuse_overload(self._running.values(), request)
        if declined:
            # Do not log the code of a declined request: it may be private.
            if isinstance(request, CompletionRequest):
                request = replace(request.without_text(), context=())
            return self._record(Answer(answer_id, declined), request, origin)
        wanted = without_private_context(request, self.settings, editor)
        task = self._run(self._answer(answer_id, wanted, origin, on_commit), wanted)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            request.cancellation.cancel()
            raise

    def start_early(
        self, request: CompletionRequest, editor: Switches, user: str | None
    ) -> asyncio.Task[Completion] | None:
        """Start on a request that an editor is likely to send. It is logged only if it is sent."""
        model, settings = self.host.model, self.settings
        if not model or settings.low_power or switched_off(request, settings, editor):
            return None
        allowed = without_private_context(request, settings, editor)
        wanted = self._calibrated(allowed, model.name, user)
        return self._run(model.pipeline.complete(wanted), wanted)

    def record_refusal(self, origin: Origin, reason: str) -> None:
        """Log a request that could not be parsed."""
        answer = Answer(new_id(), silent(FinishReason.INVALID, reason))
        self._record(answer, CompletionRequest("", ""), origin)

    async def close(self) -> None:
        """Stops all work. Each request in flight is answered and recorded first."""
        self._is_closed = True
        for request in self._running.values():
            request.cancellation.cancel()
        await self.host.close()
        await self.next_edits.close()
        await asyncio.gather(*self._running)
        self.outcomes.record_all()

    def _run(self, work: Coroutine[Any, Any, _Result], request: Request) -> asyncio.Task[_Result]:
        self.on_work()
        task = asyncio.create_task(work)
        self._running[task] = request
        task.add_done_callback(self._running.pop)
        return task

    async def _answer(
        self, answer_id: str, request: Request, origin: Origin, on_commit: Listener
    ) -> Answer:
        started = time.perf_counter()
        loop, cancel = asyncio.get_running_loop(), request.cancellation.cancel
        deadline = loop.call_later(limits.COMPLETION_S, cancel, FinishReason.TIMED_OUT)
        completion = await self._generate(request, origin.user, on_commit)
        deadline.cancel()
        if completion.stop == FinishReason.TIMED_OUT:
            reason = f"It took over {limits.COMPLETION_S:g} s."
            completion = replace(completion, error=completion.error or reason)
        answer = Answer(answer_id, completion)
        if isinstance(request, CompletionRequest):
            loop.call_soon(self._await_outcome, answer, request, origin)
        return self._record(answer, request, origin, (time.perf_counter() - started) * 1000)

    async def _generate(
        self, request: Request, user: str | None, on_commit: Listener
    ) -> Completion:
        if self._is_closed:
            return silent(FinishReason.CANCELLED)
        async with self.host.using() as model:
            if model is None:
                problem = self.host.problem if self.host.state is State.FAILED else None
                return silent(request.cancellation.reason or Declined.NOT_READY, problem)
            if request.cancellation.reason:
                return silent(request.cancellation.reason)
            wanted = self._calibrated(request, model.name, user)
            completion = await model.pipeline.complete(wanted, on_commit)
        self._note_decoding(completion)
        return replace(completion, model=model.name)

    def _calibrated(self, request: Request, model: str, user: str | None) -> Request:
        if not isinstance(request, CompletionRequest):
            return request
        calibration = Calibration.of(model, self.corrections.offset(user, model))
        return replace(request, policy=request.policy.calibrated(calibration))

    def _await_outcome(self, answer: Answer, request: CompletionRequest, origin: Origin) -> None:
        # The settings may have changed while the request ran.
        is_off = self._is_closed or is_private(request, self.settings, None)
        if not is_off and answer.completion.stop not in ABORTED:
            self.outcomes.note_text(request)
            self.outcomes.follow(answer.id, request, answer.completion, origin.user)

    def _note_decoding(self, completion: Completion) -> None:
        if completion.stop in (FinishReason.FAILED, FinishReason.GARBAGE, FinishReason.UNREACHABLE):
            self._decoding_problem = f"A completion failed: {completion.error}"
        elif self._decoding_problem and completion.usage.generated_tokens:
            self._decoding_problem = None
        else:
            return
        self._notify_watchers()

    def _record(
        self, answer: Answer, request: Request, origin: Origin, total_ms: float = 0.0
    ) -> Answer:
        completion, device = answer.completion, self.host.device
        model = completion.model or self.host.name
        record = completion_record(
            answer.id, request, completion, origin, model=model, device=device, total_ms=total_ms
        )
        source = request if isinstance(request, CompletionRequest) else None
        self.events.add("completion", record, origin.user, source)
        self.metrics.note(origin.protocol, completion, total_ms)
        return answer

    def _notify_watchers(self) -> None:
        for watcher in list(self.watchers):
            watcher()
