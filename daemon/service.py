"""What every front end talks to: it applies the settings, runs requests, and records each one."""

import asyncio
import time
import uuid
from collections.abc import Callable, Collection, Coroutine
from dataclasses import dataclass, replace
from typing import Any, Protocol, TypeVar

from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.events.records import Origin, completion_record
from ghostfill.daemon.link.messages import State, Status
from ghostfill.daemon.models.catalogue import CATALOGUE
from ghostfill.daemon.models.host import Loader, ModelHost
from ghostfill.daemon.settings import Settings
from ghostfill.engine.generator import Interest
from ghostfill.engine.request import (
    Completion,
    CompletionRequest,
    Halt,
    Trigger,
    language_of,
    silent,
)

NOT_READY = "not_ready"

_Result = TypeVar("_Result")


class Switches(Protocol):
    """What the settings, or one editor, can switch off."""

    @property
    def paused(self) -> bool: ...
    @property
    def manual_only(self) -> bool: ...
    @property
    def disabled_languages(self) -> Collection[str]: ...


@dataclass(frozen=True)
class Answer:
    id: str
    completion: Completion


class Service:
    def __init__(self, settings: Settings, events: EventLog, loader: Loader) -> None:
        self.settings = settings
        self.events = events
        self.host = ModelHost(loader, settings, self._tell_watchers)
        # Each is called when the status may have changed.
        self.watchers: set[Callable[[], None]] = set()
        self.last_request_at = time.monotonic()
        self._settings_problem: str | None = None
        self._decoding_problem: str | None = None
        self._is_closed = False
        self._running: dict[asyncio.Task[Any], Interest] = {}

    @property
    def status(self) -> Status:
        host = self.host
        step, percent = host.progress or (None, None)
        problem = self._settings_problem or host.problem or self._decoding_problem
        return Status(host.state, host.name, host.device, step, percent, problem, tuple(CATALOGUE))

    def reconfigure(self, settings: Settings) -> None:
        self.settings, self._settings_problem = settings, None
        self.host.reconfigure(settings)
        self._tell_watchers()

    def note_bad_settings(self, problem: str) -> None:
        self._settings_problem = problem
        self._tell_watchers()

    async def complete(
        self,
        request: CompletionRequest,
        origin: Origin,
        editor: Switches | None = None,
        interest: Interest | None = None,
    ) -> Answer:
        """If the caller is cancelled, the work stops and is still recorded."""
        self.last_request_at = time.monotonic()
        if reason := self._switched_off(request, editor):
            # Text that the user keeps from the model stays out of the log as well.
            return self._record(replace(request, prefix="", suffix=""), silent(reason), origin)
        interest = interest or Interest()
        task = self._run(self._answer(request, origin, interest), interest)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            interest.cancel()
            raise

    def warm(self, request: CompletionRequest, editor: Switches, interest: Interest) -> None:
        """Start on a request that is likely to come. It is recorded only if it does."""
        model = self.host.model
        if model and not self.settings.low_power and not self._switched_off(request, editor):
            self._run(model.pipeline.complete(request, interest), interest)

    def record_refusal(self, origin: Origin, reason: str) -> None:
        """For a request that could not be read."""
        self._record(CompletionRequest("", ""), silent("invalid_request", reason), origin)

    async def close(self) -> None:
        """Stops all work. Each request in flight is answered and recorded first."""
        self._is_closed = True
        for interest in self._running.values():
            interest.cancel()
        await self.host.close()
        await asyncio.gather(*self._running)

    def _run(self, work: Coroutine[Any, Any, _Result], interest: Interest) -> asyncio.Task[_Result]:
        task = asyncio.create_task(work)
        self._running[task] = interest
        task.add_done_callback(self._running.pop)
        return task

    def _switched_off(self, request: CompletionRequest, editor: Switches | None) -> str | None:
        names = {request.language, language_of(request).name}
        for switches in (self.settings, editor or self.settings):
            if switches.paused:
                return "paused"
            if not names.isdisjoint(switches.disabled_languages):
                return "language_disabled"
            if switches.manual_only and request.trigger is Trigger.AUTOMATIC:
                return "manual_only"
        return None

    async def _answer(
        self, request: CompletionRequest, origin: Origin, interest: Interest
    ) -> Answer:
        started = time.perf_counter()
        completion = silent(Halt.CANCELLED)
        if not self._is_closed:
            async with self.host.using() as model:
                if model:
                    completion = await model.pipeline.complete(request, interest)
                    self._note_decoding(completion)
                else:
                    has_failed = self.host.state is State.FAILED
                    completion = silent(interest.reason or NOT_READY)
                    completion = replace(
                        completion, error=self.host.problem if has_failed else None
                    )
        return self._record(request, completion, origin, (time.perf_counter() - started) * 1000)

    def _note_decoding(self, completion: Completion) -> None:
        if completion.stop == Halt.FAILED:
            self._decoding_problem = f"A completion failed: {completion.error}"
        elif self._decoding_problem and completion.usage.generated_tokens:
            self._decoding_problem = None
        else:
            return
        self._tell_watchers()

    def _record(
        self,
        request: CompletionRequest,
        completion: Completion,
        origin: Origin,
        total_ms: float = 0.0,
    ) -> Answer:
        answer = Answer(f"cmpl-{uuid.uuid4()}", completion)
        record = completion_record(
            answer.id,
            request,
            completion,
            origin,
            model=self.host.name,
            device=self.host.device,
            total_ms=total_ms,
        )
        self.events.add("completion", record, origin.user)
        return answer

    def _tell_watchers(self) -> None:
        for watcher in list(self.watchers):
            watcher()
