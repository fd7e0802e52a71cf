"""What every front end talks to: it applies the settings, runs requests, and records each one."""

import asyncio
import time
import uuid
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ghostfill.daemon import limits
from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.events.metrics import Metrics
from ghostfill.daemon.events.outcomes import Outcomes
from ghostfill.daemon.events.records import Origin, completion_record
from ghostfill.daemon.link.messages import State, Status
from ghostfill.daemon.models.catalogue import CATALOGUE
from ghostfill.daemon.models.host import Loader, ModelHost
from ghostfill.daemon.overload import refuse_overload
from ghostfill.daemon.settings import Settings
from ghostfill.daemon.switches import (
    Declined,
    Switches,
    switched_off,
    without_secret_context,
    without_text,
)
from ghostfill.engine.generator import Interest
from ghostfill.engine.pipeline import Listener
from ghostfill.engine.request import ABORTED, Completion, CompletionRequest, Halt, Request, silent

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
        self.outcomes = Outcomes(events)
        self.host = ModelHost(loader, settings, self._tell_watchers)
        self.metrics = Metrics(lambda: len(self._running), lambda: self.host.model is not None)
        # Each is called when the status may have changed.
        self.watchers: set[Callable[[], None]] = set()
        self.on_work: Callable[[], None] = lambda: None
        self.last_request_at = time.monotonic()
        self._settings_problem: str | None = None
        self._decoding_problem: str | None = None
        self._is_closed = False
        self._running: dict[asyncio.Task[Any], tuple[Request, Interest]] = {}

    @property
    def status(self) -> Status:
        host = self.host
        step, percent = host.progress or (None, None)
        problem = self._settings_problem or host.problem or self._decoding_problem
        problem = problem or " ".join(host.warnings) or None
        return Status(host.state, host.name, host.device, step, percent, problem, tuple(CATALOGUE))

    def reconfigure(self, settings: Settings) -> None:
        self.settings, self._settings_problem = settings, None
        self.events.policy = settings.log_policy
        self.host.reconfigure(settings)
        self._tell_watchers()

    def note_bad_settings(self, problem: str) -> None:
        self._settings_problem = problem
        self._tell_watchers()

    async def complete(
        self,
        request: Request,
        origin: Origin,
        editor: Switches | None = None,
        interest: Interest | None = None,
        *,
        answer_id: str | None = None,
        on_commit: Listener = lambda _: None,
    ) -> Answer:
        """If the caller is cancelled, the work stops and is still recorded."""
        self.last_request_at = time.monotonic()
        answer_id, interest = answer_id or new_id(), interest or Interest()
        reason = switched_off(request, self.settings, editor)
        declined = silent(reason) if reason else refuse_overload(self._running.values(), request)
        if declined:
            return self._record(Answer(answer_id, declined), without_text(request), origin)
        wanted = without_secret_context(request, self.settings)
        task = self._run(
            self._answer(answer_id, wanted, origin, interest, on_commit), wanted, interest
        )
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            interest.cancel()
            raise

    def warm(self, request: CompletionRequest, editor: Switches, interest: Interest) -> None:
        """Start on a request that is likely to come. It is recorded only if it does."""
        model, settings = self.host.model, self.settings
        if model and not settings.low_power and not switched_off(request, settings, editor):
            wanted = without_secret_context(request, settings)
            self._run(model.pipeline.complete(wanted, interest), wanted, interest)

    def record_refusal(self, origin: Origin, reason: str) -> None:
        """For a request that could not be read."""
        answer = Answer(new_id(), silent(Halt.INVALID, reason))
        self._record(answer, CompletionRequest("", ""), origin)

    async def close(self) -> None:
        """Stops all work. Each request in flight is answered and recorded first."""
        self._is_closed = True
        for _, interest in self._running.values():
            interest.cancel()
        await self.host.close()
        await asyncio.gather(*self._running)
        self.outcomes.close()

    def _run(
        self, work: Coroutine[Any, Any, _Result], request: Request, interest: Interest
    ) -> asyncio.Task[_Result]:
        self.on_work()
        task = asyncio.create_task(work)
        self._running[task] = request, interest
        task.add_done_callback(self._running.pop)
        return task

    async def _answer(
        self, answer_id: str, request: Request, origin: Origin, interest: Interest, tell: Listener
    ) -> Answer:
        started = time.perf_counter()
        loop = asyncio.get_running_loop()
        deadline = loop.call_later(limits.COMPLETION_S, interest.cancel, Halt.TIMED_OUT)
        completion = await self._generate(request, interest, tell)
        deadline.cancel()
        if completion.stop == Halt.TIMED_OUT:
            reason = f"It took over {limits.COMPLETION_S:g} s."
            completion = replace(completion, error=completion.error or reason)
        answer = Answer(answer_id, completion)
        if isinstance(request, CompletionRequest):
            loop.call_soon(self._follow, answer, request, origin)
        return self._record(answer, request, origin, (time.perf_counter() - started) * 1000)

    async def _generate(self, request: Request, interest: Interest, tell: Listener) -> Completion:
        if self._is_closed:
            return silent(Halt.CANCELLED)
        async with self.host.using() as model:
            if model is None:
                problem = self.host.problem if self.host.state is State.FAILED else None
                return silent(interest.reason or Declined.NOT_READY, problem)
            if interest.reason:
                return silent(interest.reason)
            completion = await model.pipeline.complete(request, interest, tell)
        self._note_decoding(completion)
        return replace(completion, model=model.name)

    def _follow(self, answer: Answer, request: CompletionRequest, origin: Origin) -> None:
        if answer.completion.stop not in ABORTED and not self._is_closed:
            self.outcomes.note_text(request)
            self.outcomes.follow(answer.id, request, answer.completion.text, origin.user)

    def _note_decoding(self, completion: Completion) -> None:
        if completion.stop in (Halt.FAILED, Halt.GARBAGE, Halt.UNREACHABLE):
            self._decoding_problem = f"A completion failed: {completion.error}"
        elif self._decoding_problem and completion.usage.generated_tokens:
            self._decoding_problem = None
        else:
            return
        self._tell_watchers()

    def _record(
        self, answer: Answer, request: Request, origin: Origin, total_ms: float = 0.0
    ) -> Answer:
        record = completion_record(
            answer.id,
            request,
            answer.completion,
            origin,
            model=answer.completion.model or self.host.name,
            device=self.host.device,
            total_ms=total_ms,
        )
        self.events.add("completion", record, origin.user)
        self.metrics.note(origin.protocol, answer.completion, total_ms)
        return answer

    def _tell_watchers(self) -> None:
        for watcher in list(self.watchers):
            watcher()
