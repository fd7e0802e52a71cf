"""One connected editor: it handles each message on the link, and sends the replies."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ghostfill.daemon.editors.commits import CommitContext
from ghostfill.daemon.editors.context import EditorContext
from ghostfill.daemon.editors.documents import EditorDocuments, cursor_after
from ghostfill.daemon.editors.extensions import Extender
from ghostfill.daemon.editors.feedback import Feedback
from ghostfill.daemon.editors.next_edits import NextEdits
from ghostfill.daemon.editors.offers import offer, typed_for
from ghostfill.daemon.events.records import Origin
from ghostfill.daemon.link import messages
from ghostfill.daemon.link.messages import Ask, AskNextEdit, Edit, Message, Reply
from ghostfill.daemon.service.service import Answer, Service
from ghostfill.daemon.service.switches import exclusions_of, is_commit_message, is_private
from ghostfill.daemon.workspace.pool import Workspaces
from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.core.completion import Completion, FinishReason
from ghostfill.engine.core.policy import Trigger
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.documents.edits import TextEdit
from ghostfill.grammars.endings.stops import Extent

# The user waits for the alternatives as well, so they are kept short.
_OTHER_TOKENS = 48
# Work starts at a moved cursor only once it has stayed there this long.
_CURSOR_REST_S = 0.1
# Soon after an edit, a move is the edit's own.
_TYPING_S = 0.3


@dataclass(frozen=True)
class Rights:
    caller: str
    user: str | None
    # Only the owner has these.
    workspaces: Workspaces | None = None
    choose_model: Callable[[str], None] | None = None


class Session:
    def __init__(self, service: Service, send: Callable[[Message], None], rights: Rights) -> None:
        self._service = service
        self._send = send
        self._rights = rights
        self._editor_settings = messages.Configure()
        self._documents = EditorDocuments(service.documents, rights.caller)
        self._feedback = Feedback(service.events, rights.user, self._add_imports)
        self._extender = Extender(self._generate_unlogged, lambda uri: send(messages.Extended(uri)))
        self._importing: asyncio.Task[None] | None = None
        self._context = EditorContext(
            rights.workspaces, self._documents, self._may_share, self._start_with_new_context
        )
        self._commits = CommitContext(self._is_private_file)
        self._next_edits = NextEdits(
            service, self._documents, self._context, rights.user, self._until_answered
        )
        self._status: messages.Status | None = None
        self._asked: dict[asyncio.Task[None], tuple[Ask, CompletionRequest]] = {}
        self._early: tuple[asyncio.TimerHandle, CancellationToken] | None = None
        self._edited_at = 0.0
        service.watchers.add(self._follow_service)
        self._follow_service()

    def handle(self, message: Message) -> None:
        documents = self._documents.by_uri
        match message:
            case messages.Configure():
                self._editor_settings = self._next_edits.editor = message
                self._extender.cancel()
                self._drop_outcomes(*filter(self._is_private, documents))
                self._follow_exclusions()
            case messages.Roots(uris):
                self._context.set_roots(uris)
            case messages.Open(uri, language, text):
                if uri in documents:
                    self._close(uri)
                self._documents.open(uri, language, text)
                self._documents.check_size()
                self._context.note_change(uri)
            case messages.Change(uri, edits) if uri in documents:
                self._change(uri, edits)
            case messages.Close(uri) if uri in documents:
                self._close(uri)
            case messages.Cells(notebook, uris):
                self._documents.notebooks[notebook] = uris
                self._documents.check_size()
            case messages.Cursor(uri, offset) if uri in documents:
                if time.monotonic() - self._edited_at > _TYPING_S:
                    self._context.note_cursor(uri, self._start_early(uri, offset, _CURSOR_REST_S))
            case messages.Indentation(uri, unit) if uri in documents:
                self._documents.set_indentation(uri, unit)
            case messages.MemberList(uri) if uri in documents:
                self._context.note_members(message)
            case Ask(number, uri) | AskNextEdit(number, uri) if uri not in documents:
                self._send(Reply(number, silence="unknown_document"))
            case Ask(_, uri):
                self._cancel(FinishReason.SUPERSEDED, lambda ask: ask.uri == uri)
                request = self._request(message, CancellationToken())
                task = asyncio.create_task(self._answer(message, request))
                self._asked[task] = message, request
                task.add_done_callback(self._asked.pop)
            case AskNextEdit():
                self._next_edits.ask(message, self._send)
            case messages.Dismiss(uri):
                self._extender.cancel()
                self._feedback.dismiss(uri)
            case messages.DismissNextEdit(suggestion_id):
                self._next_edits.dismiss(suggestion_id)
            case messages.Cancel(number):
                self._next_edits.cancel(number)
                self._cancel(FinishReason.CANCELLED, lambda ask: ask.id == number)
            case messages.Accepted(suggestion_id):
                self._feedback.note_accept(suggestion_id)
            case messages.ChooseModel(name) if self._rights.choose_model:
                self._rights.choose_model(name)
            case messages.Download(is_paused) if self._rights.choose_model:
                self._service.host.pause_download(is_paused)

    def close(self) -> None:
        self._service.watchers.discard(self._follow_service)
        self._feedback.close()
        for uri in list(self._documents.by_uri):
            self._close(uri)
        self._context.close()

    def _close(self, uri: str) -> None:
        self._cancel(FinishReason.CANCELLED, lambda ask: ask.uri == uri)
        self._stop_early_work()
        self._extender.cancel()
        self._feedback.dismiss(uri)
        self._next_edits.forget(uri)
        self._commits.forget(uri)
        self._documents.close(uri)
        self._context.note_close(uri)

    def _change(self, uri: str, edits: tuple[Edit, ...]) -> None:
        self._cancel(FinishReason.SUPERSEDED, lambda ask: ask.uri == uri)
        self._stop_early_work()
        self._extender.cancel()
        self._edited_at = time.monotonic()
        # Our own editors put the cursor before an accepted suggestion's closers.
        is_moved = edits and self._editor_settings.is_plugin
        closers = self._feedback.closers_in(uri, edits[-1].text) if is_moved else 0
        document, is_private = self._documents.by_uri[uri], self._is_private(uri)
        if edits and not is_private:
            self._service.events.note_text(self._documents.at(uri, edits[0].start))
        for edit in edits:
            made = TextEdit(edit.start, edit.end, edit.text)
            self._next_edits.note_edit(uri, document.text, made)
            document.apply(made, is_recorded=not is_private)
            self._feedback.note_edit(uri, document.text, edit.text)
        self._context.note_change(uri)
        if is_private:
            self._drop_outcomes(uri)
            self._next_edits.forget(uri)
        self._next_edits.note_change(uri, document.text)
        if (cursor := cursor_after(edits[-1]) if edits else None) is None:
            self._documents.check_size()
            return
        request = self._start_early(
            uri, cursor - closers, self._service.settings.debounce_ms / 1000
        )
        self._context.note_cursor(uri, request)
        if not is_private:
            self._service.outcomes.note_text(request)

    def _is_private(self, uri: str) -> bool:
        identified = self._documents.identify(uri)
        return is_private(identified, self._service.settings, self._editor_settings)

    def _is_private_file(self, path: Path) -> bool:
        return exclusions_of(self._service.settings, self._editor_settings).covers(str(path))

    def _may_share(self, uri: str) -> bool:
        is_open = uri in self._documents.by_uri
        return self._service.settings.workspace_context and is_open and not self._is_private(uri)

    def _drop_outcomes(self, *uris: str) -> None:
        ids = {self._documents.by_uri[uri].id for uri in uris}
        self._service.outcomes.drop(lambda document_id, _: document_id in ids)

    def _start_with_new_context(self, uri: str, offset: int) -> None:
        # Starting again would cancel the early work that a running request has joined.
        if uri in self._documents.by_uri and not self._asked:
            self._start_early(uri, offset, 0)

    def _start_early(self, uri: str, offset: int, delay_s: float) -> CompletionRequest:
        """Start on the request that the editor is likely to send for this cursor."""
        self._stop_early_work()
        cancellation = CancellationToken(is_background=True)
        request = self._request(Ask(0, uri, offset, is_invoked=False), cancellation)
        start = partial(self._generate_unlogged, request)
        self._early = asyncio.get_running_loop().call_later(delay_s, start), cancellation
        return request

    def _stop_early_work(self) -> None:
        for part in self._early or ():
            part.cancel()

    def _request(self, ask: Ask, cancellation: CancellationToken) -> CompletionRequest:
        settings = self._service.settings
        policy = settings.policy(Trigger.INVOKED if ask.is_invoked else Trigger.AUTOMATIC)
        editor = self._editor_settings
        may_replace = ask.selected is None and not editor.is_menu
        if policy.follows_typing and (editor.is_plugin or not may_replace):
            policy = replace(policy, extent=Extent.FIRST_LINE if may_replace else Extent.LINE)
        request = self._documents.request(ask.uri, typed_for(ask), policy, may_replace=may_replace)
        request = replace(request, places_cursor=editor.is_plugin, cancellation=cancellation)
        if is_commit_message(request):
            return self._commits.added_to(ask.uri, request)
        return self._context.added_to(ask.uri, request)

    def _cancel(self, reason: FinishReason, is_stale: Callable[[Ask], bool]) -> None:
        for ask, request in self._asked.values():
            if is_stale(ask):
                request.cancellation.cancel(reason)

    async def _answer(self, ask: Ask, request: CompletionRequest) -> None:
        policy, settings = request.policy, self._service.settings
        if longer := self._extender.ready_for(ask):
            self._send(Reply(ask.id, offer(ask, request, [longer], self._feedback)))
            return
        self._extender.cancel()
        quiet_in = self._edited_at + settings.debounce_ms / 1000 - time.monotonic()
        if quiet_in > 0 and policy.follows_typing:
            await asyncio.sleep(quiet_in)
        if is_commit_message(request):
            request = await self._with_staged_changes(ask, request)
        elif policy.waits_for_context and settings.workspace_context:
            await self._context.look_up_now(ask.uri, request)
            request = self._context.added_to(ask.uri, request)
        elif ask.uri in self._documents.by_uri and not self._context.is_at(ask.uri, request):
            self._context.note_cursor(ask.uri, request)
        answers = [first := await self._complete(request)]
        model = self._service.host.model
        if policy.has_alternatives and model and not request.cancellation.reason:
            branches = first.completion.branch_points[: model.generator.alternatives]
            others = (replace(request, avoid=(e.text,), max_tokens=_OTHER_TOKENS) for e in branches)
            answers += await asyncio.gather(*map(self._complete, others))
        if reason := request.cancellation.reason:
            self._send(Reply(ask.id, silence=reason))
            return
        offered = offer(ask, request, answers, self._feedback)
        self._send(Reply(ask.id, offered, None if offered else first.completion.silence))
        if offered:
            self._extender.start(ask, request, replace(first, id=offered[0].id))

    async def _with_staged_changes(self, ask: Ask, request: CompletionRequest) -> CompletionRequest:
        if self._rights.workspaces and self._may_share(ask.uri):
            await self._commits.refresh(ask.uri)
        else:
            self._commits.forget(ask.uri)
        # A changed or closed document has cancelled the request.
        return request if request.cancellation.reason else self._request(ask, request.cancellation)

    async def _until_answered(self) -> None:
        while self._asked:
            await asyncio.wait(self._asked)

    def _generate_unlogged(self, request: CompletionRequest) -> asyncio.Task[Completion] | None:
        return self._service.start_early(request, self._editor_settings, self._rights.user)

    def _add_imports(self, uri: str, text: str, start: int, end: int) -> None:
        async def add() -> None:
            if imports := await self._context.imports_for(uri, text, start, end):
                self._send(imports)

        if self._editor_settings.applies_edits:
            # An earlier search would add the same import again.
            if self._importing:
                self._importing.cancel()
            self._importing = asyncio.create_task(add())

    async def _complete(self, request: CompletionRequest) -> Answer:
        origin = Origin("lsp", self._editor_settings.editor[:200], self._rights.user)
        return await self._service.complete(request, origin, self._editor_settings)

    def _follow_exclusions(self) -> None:
        settings = self._service.settings
        wanted = exclusions_of(settings, self._editor_settings)
        exclusions = wanted if settings.workspace_context else None
        if exclusions != self._context.exclusions:
            self._stop_early_work()
            self._extender.cancel()
            self._commits.forget_all()
            self._context.set_exclusions(exclusions)

    def _follow_service(self) -> None:
        self._follow_exclusions()
        status = self._service.status
        if not self._rights.choose_model:
            status = replace(status, offer=None)
        if status != self._status:
            self._status = status
            self._send(status)
