"""The entry point for every protocol and editor: it applies settings, runs and logs requests."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ghostfill.daemon.config import limits
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.events.metrics import Metrics
from ghostfill.daemon.events.outcomes import Outcomes
from ghostfill.daemon.events.records import Origin, completion_record, next_edit_record
from ghostfill.daemon.link.messages import Configure, State, Status
from ghostfill.daemon.link.secret_files import is_on_this_machine
from ghostfill.daemon.models.catalogue import CATALOGUE
from ghostfill.daemon.models.host import Loader, ModelHost
from ghostfill.daemon.service.client_context import ClientContext
from ghostfill.daemon.service.next_edits import NextEditPredictor
from ghostfill.daemon.service.overload import refuse_overload
from ghostfill.daemon.service.switches import (
    AnyRequest,
    Declined,
    project_for,
    switched_off,
    why_private,
    without_private_context,
)
from ghostfill.daemon.workspace.pool import Workspaces
from ghostfill.engine.core.completion import ABORTED, Completion, FinishReason, silent
from ghostfill.engine.core.next_edit import NextEditRequest, NoProposal
from ghostfill.engine.core.policy import Policy, Trigger
from ghostfill.engine.core.request import CompletionRequest, Continuation
from ghostfill.engine.core.stop_text import Listener
from ghostfill.engine.core.suggestion import Proposal
from ghostfill.engine.documents.identity import UNKNOWN_FILE, FileIdentity
from ghostfill.engine.documents.store import DocumentStore
from ghostfill.engine.documents.windows import WindowSize
from ghostfill.engine.model.profile import usual_windows
from ghostfill.engine.pipeline.completer import guarded
from ghostfill.grammars.endings.stops import Extent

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
        self.documents = DocumentStore()
        self.metrics = Metrics(lambda: len(self._running), lambda: self.host.model is not None)
        self.host = ModelHost(
            loader, settings, self._notify_watchers, self.metrics.idle_failures.inc
        )
        self.next_edits = NextEditPredictor(settings, loader, self._notify_watchers)
        # Each is called when the status may have changed.
        self.watchers: set[Callable[[], None]] = set()
        self.on_work: Callable[[], None] = lambda: None
        self.last_request_at = time.monotonic()
        self.workspaces = Workspaces(self.note_problem)
        self._client_context = ClientContext(self.workspaces, lambda: self.windows)
        self._is_on_battery = False
        self._problems: dict[str, str | None] = {}
        self._is_closed = False
        self._running: dict[asyncio.Task[Any], AnyRequest] = {}

    @property
    def status(self) -> Status:
        host = self.host
        step, percent = host.progress or (None, None)
        problems = self._problems.get("settings"), host.problem, *self._problems.values()
        problem = next(filter(None, problems), self.next_edits.problem)
        problem = problem or " ".join((*self.settings.notes, *host.warnings)) or None
        return Status(
            host.state,
            host.name,
            host.device,
            step,
            percent,
            problem,
            tuple(CATALOGUE),
            host.offer,
            self._saves_power,
        )

    @property
    def windows(self) -> Sequence[WindowSize]:
        """The sizes of the model's prompts. While none is loaded, they are taken to be a CPU's."""
        return self.host.model.generator.windows if self.host.model else usual_windows()

    @property
    def _saves_power(self) -> bool:
        chosen = self.settings.battery_saver
        return self._is_on_battery if chosen is None else chosen

    def policy(
        self,
        trigger: Trigger,
        file: FileIdentity,
        extent: Extent = Extent.BLOCK,
        editor: Configure | None = None,
    ) -> Policy:
        controls = project_for(file, editor).controls.over((editor or Configure()).controls)
        policy = self.settings.policy(trigger, self.host.name, file, extent, controls)
        return replace(policy, saves_power=True) if self._saves_power else policy

    def located(self, file: FileIdentity) -> FileIdentity:
        """For the owner's HTTP clients: with its whole path, if an open workspace holds it."""
        if file.path and (place := self.workspaces.holding(file.path)):
            is_absolute = is_on_this_machine(file.path)
            return file if is_absolute else replace(file, path=str(place[0].root / place[1]))
        return file

    def note_battery(self, is_in_use: bool) -> None:
        self._is_on_battery = is_in_use
        self._notify_watchers()

    def reconfigure(self, settings: Settings) -> None:
        self.settings, self._problems["settings"] = settings, None
        self.events.retention = settings.retention
        self.outcomes.drop(lambda _, file: bool(why_private(file, settings, None)))
        self.host.reconfigure(settings)
        self.next_edits.reconfigure(settings)
        self._notify_watchers()

    def note_problem(self, part: str, problem: str | None) -> None:
        """For `status`. None means that this part of the daemon works again."""
        if self._problems.get(part) != problem:
            self._problems[part] = problem
            self._notify_watchers()

    async def answer(
        self,
        request: AnyRequest,
        origin: Origin,
        editor: Configure | None = None,
        *,
        answer_id: str | None = None,
        may_see_workspaces: bool = False,
        on_commit: Listener = lambda _: None,
    ) -> Answer:
        """Run and log a request. If the caller is cancelled, it stops but is still logged."""
        self.last_request_at = time.monotonic()
        answer_id, newline = answer_id or new_id(), "\n"
        if may_see_workspaces and isinstance(request, CompletionRequest):
            request = replace(request, file=self.located(request.file))
        reason = switched_off(request, self.settings, editor)
        if not reason and isinstance(request, CompletionRequest):
            if editor is None:
                request, newline = request.normalised()
                if may_see_workspaces and project_for(request.file, None).workspace_context:
                    request = await self._client_context.added_to(request)
                request = request.recognised_in(self.documents)
            request = without_private_context(request, self.settings, editor)
        declined = silent(reason) if reason else refuse_overload(self._running.values(), request)
        if declined:
            # A declined request's code may be private, so it is not logged.
            text = CursorText() if isinstance(request, Continuation) else CursorText(request.file)
            return self._record(Answer(answer_id, declined), request, text, origin)
        work = self._generate(request, lambda text: on_commit(text.replace("\n", newline)))
        task = self._run(self._answer(answer_id, request, origin, editor, work), request)
        try:
            completion = (await asyncio.shield(task)).completion
        except asyncio.CancelledError:
            request.cancellation.cancel()
            raise
        written = replace(completion.suggestion, text=completion.text.replace("\n", newline))
        return Answer(answer_id, replace(completion, suggestion=written))

    def start_early(
        self, request: CompletionRequest, editor: Configure
    ) -> asyncio.Task[Completion] | None:
        """Start on a request that an editor is likely to send. It is logged only if it is sent."""
        model, settings = self.host.model, self.settings
        if not model or settings.low_power or switched_off(request, settings, editor):
            return None
        allowed = without_private_context(request, settings, editor)
        return self._run(guarded(model.pipeline.complete(allowed)), allowed)

    def read_screen(self, request: CompletionRequest, editor: Configure) -> None:
        """The request's prefix is the text on an editor's screen."""
        model = self.host.model
        if model and request.policy.prefetches and not switched_off(request, self.settings, editor):
            model.pipeline.read_screen(request)

    def record_refusal(self, origin: Origin, reason: str) -> None:
        """Log a request that could not be parsed."""
        answer = Answer(new_id(), silent(FinishReason.INVALID, reason))
        self._record(answer, CompletionRequest("", "", "", UNKNOWN_FILE), CursorText(), origin)

    async def close(self) -> None:
        """Stops all work. Each request in flight is answered and recorded first."""
        self._is_closed = True
        for request in self._running.values():
            request.cancellation.cancel()
        self._client_context.close()
        await self.workspaces.close()
        await self.host.close()
        await self.next_edits.close()
        await asyncio.gather(*self._running)
        self.outcomes.record_all()

    def _run(
        self, work: Coroutine[Any, Any, _Result], request: AnyRequest
    ) -> asyncio.Task[_Result]:
        self.on_work()
        task = asyncio.create_task(work)
        self._running[task] = request
        task.add_done_callback(self._running.pop)
        return task

    async def _answer(
        self,
        answer_id: str,
        request: AnyRequest,
        origin: Origin,
        editor: Configure | None,
        work: Awaitable[Completion],
    ) -> Answer:
        started = time.perf_counter()
        loop, cancel = asyncio.get_running_loop(), request.cancellation.cancel
        deadline = loop.call_later(limits.COMPLETION_S, cancel, FinishReason.TIMED_OUT)
        completion = await guarded(work)
        deadline.cancel()
        if completion.stop == FinishReason.TIMED_OUT:
            reason = f"It took over {limits.COMPLETION_S:g} s."
            completion = replace(completion, error=completion.error or reason)
        text = CursorText.of(request) if isinstance(request, CompletionRequest) else CursorText()
        if isinstance(request, NextEditRequest):
            text = _around_proposal(request, completion.proposal)
        # The settings may have changed while the request ran.
        if not isinstance(request, Continuation):
            is_logged = all(project_for(e, editor).log_code for e in {request.file, text.file})
            text = replace(text, is_logged=is_logged)
            if private := why_private(request.file, self.settings, editor):
                completion, text = silent(private), CursorText(request.file)
            elif isinstance(request, CompletionRequest) and completion.stop not in ABORTED:
                self.outcomes.follow(answer_id, text, completion, origin.user)
        total_ms = (time.perf_counter() - started) * 1000
        return self._record(Answer(answer_id, completion), request, text, origin, total_ms)

    async def _generate(self, request: AnyRequest, on_commit: Listener) -> Completion:
        if self._is_closed:
            return silent(FinishReason.CANCELLED)
        if isinstance(request, NextEditRequest):
            return await self.next_edits.predict(request)
        async with self.host.using() as model:
            if model is None:
                problem = self.host.problem if self.host.state is State.FAILED else None
                return silent(request.cancellation.reason or Declined.NOT_READY, problem)
            if request.cancellation.reason:
                return silent(request.cancellation.reason)
            completion = await guarded(model.pipeline.complete(request, on_commit))
        if completion.stop in (FinishReason.FAILED, FinishReason.GARBAGE, FinishReason.UNREACHABLE):
            self.note_problem("decoding", f"A completion failed: {completion.error}")
        elif completion.usage.generated_tokens:
            self.note_problem("decoding", None)
        return replace(completion, model=model.name)

    def _record(
        self, answer: Answer, request: AnyRequest, text: CursorText, origin: Origin, ms: float = 0.0
    ) -> Answer:
        completion = answer.completion
        if isinstance(request, NextEditRequest):
            self.metrics.note_next_edit(completion, ms)
            # Editors ask after every key, so most such requests end unanswered.
            if completion.silence not in (*Declined, NoProposal.SUPERSEDED, NoProposal.SEARCHING):
                record = next_edit_record(answer.id, text, completion, origin, ms)
                self.events.add("next_edit", record, origin.user, text)
            return answer
        self.metrics.note(origin.protocol, completion, ms)
        model, device = completion.model or self.host.name, self.host.device
        record = completion_record(answer.id, request, text, completion, origin, model, device, ms)
        self.events.add("completion", record, origin.user, text)
        return answer

    def _notify_watchers(self) -> None:
        for watcher in list(self.watchers):
            watcher()


def _around_proposal(request: NextEditRequest, proposal: Proposal | None) -> CursorText:
    document = request.snapshot.document
    if proposal is None:
        return CursorText(request.file, "", request.snapshot.text, document.id, is_whole_file=True)
    sides = proposal.text[: proposal.edit.start], proposal.text[proposal.edit.start :]
    number = document.id if proposal.key == document.key else proposal.key
    return CursorText(proposal.file, *sides, number, is_whole_file=True)
