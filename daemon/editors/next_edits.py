"""One editor's requests for the next edit."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from ghostfill.daemon.editors.context import EditorContext
from ghostfill.daemon.editors.documents import EditorDocuments
from ghostfill.daemon.editors.proposals import Outcome, Proposals
from ghostfill.daemon.events.records import Origin, next_edit_record
from ghostfill.daemon.link.messages import AskNextEdit, Configure, Reply
from ghostfill.daemon.service.service import Service, new_id
from ghostfill.daemon.service.switches import Declined, is_commit_message, switched_off
from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.core.policy import Trigger
from ghostfill.engine.core.request import language_of
from ghostfill.engine.documents.edits import TextEdit
from ghostfill.engine.next_edit.request import NextEditRequest, Problem, Proposal, Silence

# Our own editors ask at once after a change, to learn whether the proposal still stands.
_PAUSE_S = 0.25
_MOST_PROBLEMS, _LONGEST_MESSAGE = 50, 300


class NextEdits:
    def __init__(
        self,
        service: Service,
        documents: EditorDocuments,
        context: EditorContext,
        user: str | None,
        after_ghost_text: Callable[[], Awaitable[None]],
    ) -> None:
        self.editor = Configure()
        self._service = service
        self._documents = documents
        self._context = context
        self._user = user
        self._after_ghost_text = after_ghost_text
        self._proposals: dict[str, Proposals] = {}
        self._running: dict[asyncio.Task[None], tuple[AskNextEdit, CancellationToken]] = {}
        self._edited_at = 0.0

    def ask(self, ask: AskNextEdit, send: Callable[[Reply], None]) -> None:
        async def answer() -> None:
            send(await self._answer(ask, cancellation))

        self.cancel()
        cancellation = CancellationToken(is_background=True)
        self._running[task := asyncio.create_task(answer())] = ask, cancellation
        task.add_done_callback(self._running.pop)

    def cancel(self, number: int | None = None) -> None:
        for ask, cancellation in self._running.values():
            if number in (None, ask.id):
                cancellation.cancel()
                self._service.next_edits.preempt()

    def note_edit(self, uri: str, before: str, edit: TextEdit) -> None:
        if proposals := self._proposals.get(uri):
            proposals.note_edit(before, edit)

    def note_change(self, uri: str, text: str) -> None:
        self.cancel()
        self._edited_at = time.monotonic()
        if proposals := self._proposals.get(uri):
            proposals.settle(text)

    def dismiss(self, proposal_id: str) -> None:
        for proposals in self._proposals.values():
            if proposals.standing and proposals.standing.id == proposal_id:
                proposals.end(Outcome.DISMISSED)

    def forget(self, uri: str) -> None:
        self.cancel()
        if proposals := self._proposals.pop(uri, None):
            proposals.end(Outcome.IGNORED)

    async def _answer(self, ask: AskNextEdit, cancellation: CancellationToken) -> Reply:
        if cancellation.reason:
            return Reply(ask.id, silence=Silence.SUPERSEDED)
        if reason := self._switched_off(ask):
            return Reply(ask.id, silence=reason)
        proposals = self._proposals.setdefault(ask.uri, Proposals(self._log_outcome))
        if proposals.standing:
            return Reply(ask.id, (proposals.standing,))
        if not proposals.has_just_finished:
            if self.editor.is_plugin:
                await asyncio.sleep(self._edited_at + _PAUSE_S - time.monotonic())
            await self._after_ghost_text()
        if cancellation.reason:
            return Reply(ask.id, silence=Silence.SUPERSEDED)
        started, request = time.perf_counter(), self._request(ask, proposals, cancellation)
        found = await self._service.next_edits.predict(request)
        # The settings may have changed meanwhile.
        if silence := Silence.SUPERSEDED if cancellation.reason else self._switched_off(ask):
            return Reply(ask.id, silence=silence)
        origin, proposal_id = Origin("lsp", self.editor.editor[:200], self._user), new_id()
        about = self._documents.at(ask.uri, found.edit.start if isinstance(found, Proposal) else 0)
        total_ms = (time.perf_counter() - started) * 1000
        record = next_edit_record(proposal_id, about, found, origin, total_ms)
        self._service.events.add("next_edit", record, self._user, about)
        if not isinstance(found, Proposal):
            return Reply(ask.id, silence=found)
        proposals.offer(proposal_id, found, request.snapshot.text)
        return Reply(ask.id, tuple(filter(None, [proposals.standing])))

    def _switched_off(self, ask: AskNextEdit) -> Declined | None:
        settings = self._service.settings
        about = self._documents.identify(ask.uri)
        # A proposal's record would hold the diff below a commit message, secret files and all.
        if not (settings.next_edit and self.editor.next_edit) or is_commit_message(about):
            return Declined.NEXT_EDIT_OFF
        policy = settings.policy(Trigger.INVOKED if ask.is_invoked else Trigger.AUTOMATIC)
        return switched_off(replace(about, policy=policy), settings, self.editor)

    def _request(
        self, ask: AskNextEdit, proposals: Proposals, cancellation: CancellationToken
    ) -> NextEditRequest:
        about, snapshot = (
            self._documents.identify(ask.uri),
            self._documents.by_uri[ask.uri].snapshot(),
        )
        problems = (Problem(e.start, e.end, e.text[:_LONGEST_MESSAGE]) for e in ask.problems)
        return NextEditRequest(
            about.caller,
            snapshot,
            language_of(about),
            self._context.path_in_workspace(ask.uri) or (about.filepath or "").rpartition("/")[2],
            ask.offset,
            tuple(problems)[:_MOST_PROBLEMS],
            tuple(proposals.dismissed),
            partial(self._imports, ask.uri, snapshot.text),
            cancellation,
        )

    async def _imports(self, uri: str, text: str, start: int, end: int) -> list[TextEdit]:
        found = await self._context.imports_for(uri, text, start, end)
        return [TextEdit(e.start, e.end, e.text) for e in found.edits] if found else []

    def _log_outcome(self, proposal_id: str, outcome: Outcome, elapsed_s: float) -> None:
        fields = {"completion_id": proposal_id, "kind": outcome, "elapsed": round(elapsed_s * 1000)}
        self._service.events.add("next_edit_outcome", fields, self._user)
