"""One connected editor."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from ghostfill.daemon.editors.context import EditorContext
from ghostfill.daemon.editors.documents import Document, Documents, cursor_after
from ghostfill.daemon.editors.feedback import Feedback
from ghostfill.daemon.events.records import Origin
from ghostfill.daemon.link import messages
from ghostfill.daemon.link.messages import Ask, Edit, Message, Reply, Suggestion
from ghostfill.daemon.service.service import Answer, Service
from ghostfill.daemon.service.switches import switched_off
from ghostfill.daemon.workspace.pool import Workspaces
from ghostfill.engine.core.generator import CancellationToken
from ghostfill.engine.core.request import CompletionRequest, FinishReason, Trigger

_MOST_SUGGESTIONS = 3
# The user waits for the alternatives as well.
_ALTERNATIVE_TOKENS = 48
# A cursor that is only passing through is not worth a prompt.
_CURSOR_REST_S = 0.3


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
        self._documents = Documents(rights.caller)
        self._feedback = Feedback(service.events, rights.user)
        self._context = EditorContext(
            rights.workspaces, self._documents, self._may_share, self._start_with_new_context
        )
        self._status: messages.Status | None = None
        self._asked: dict[asyncio.Task[None], tuple[Ask, CancellationToken]] = {}
        self._head_start: tuple[asyncio.TimerHandle, CancellationToken] | None = None
        self._edited_at = 0.0
        service.watchers.add(self._send_status)
        self._send_status()

    def handle(self, message: Message) -> None:
        documents = self._documents.by_uri
        match message:
            case messages.Configure():
                self._editor_settings = message
            case messages.Roots(uris) if self._service.settings.workspace_context:
                self._context.set_roots(uris)
            case messages.Open(uri, language, text):
                documents[uri] = Document(language, text)
                self._documents.check_size()
                self._context.note_change(uri)
            case messages.Change(uri, edits) if uri in documents:
                self._change(uri, edits)
            case messages.Close(uri):
                self._abandon(FinishReason.CANCELLED, lambda ask: ask.uri == uri)
                self._stop_head_start()
                self._feedback.dismiss(uri)
                documents.pop(uri, None)
                self._context.note_change(uri)
            case messages.Cells(notebook, uris):
                self._documents.notebooks[notebook] = uris
                self._documents.check_size()
            case messages.Cursor(uri, offset) if uri in documents:
                if time.monotonic() - self._edited_at > _CURSOR_REST_S:
                    self._context.note_cursor(uri, self._start_ahead(uri, offset, _CURSOR_REST_S))
            case Ask(number, uri) if uri not in documents:
                self._send(Reply(number, silence="unknown_document"))
            case Ask(_, uri):
                self._abandon(FinishReason.SUPERSEDED, lambda ask: ask.uri == uri)
                self._ask(message)
            case messages.Cancel(number):
                self._abandon(FinishReason.CANCELLED, lambda ask: ask.id == number)
            case messages.Accepted(suggestion_id):
                self._feedback.note_accept(suggestion_id)
            case messages.ChooseModel(name) if self._rights.choose_model:
                self._rights.choose_model(name)

    def close(self) -> None:
        self._service.watchers.discard(self._send_status)
        self._abandon(FinishReason.CANCELLED, lambda _: True)
        self._stop_head_start()
        self._feedback.close()
        self._context.close()

    def _change(self, uri: str, edits: tuple[Edit, ...]) -> None:
        self._abandon(FinishReason.SUPERSEDED, lambda ask: ask.uri == uri)
        self._stop_head_start()
        self._edited_at = time.monotonic()
        document = self._documents.by_uri[uri]
        for edit in edits:
            document.text = edit.apply(document.text)
            self._feedback.note_edit(uri, document.text, edit.text)
        cursor = cursor_after(edits[-1]) if edits else None
        self._context.note_change(uri, cursor)
        if cursor is None:
            self._documents.check_size()
            return
        request = self._start_ahead(uri, cursor, self._service.settings.debounce_ms / 1000)
        self._context.note_cursor(uri, request)
        self._service.outcomes.note_text(request)

    def _may_share(self, uri: str) -> bool:
        request = self._documents.request(uri, "", "", Trigger.INVOKED, may_replace=False)
        settings = self._service.settings
        return settings.workspace_context and not switched_off(
            request, settings, self._editor_settings
        )

    def _start_with_new_context(self, uri: str, offset: int) -> None:
        # A request under way must not lose its head start.
        if uri in self._documents.by_uri and not self._asked:
            self._start_ahead(uri, offset, 0)

    def _start_ahead(self, uri: str, offset: int, delay_s: float) -> CompletionRequest:
        self._stop_head_start()
        cancellation = CancellationToken(is_background=True)
        *_, request = self._read(Ask(0, uri, offset, is_invoked=False))
        start = partial(self._service.warm, request, self._editor_settings, cancellation)
        self._head_start = asyncio.get_running_loop().call_later(delay_s, start), cancellation
        return request

    def _stop_head_start(self) -> None:
        if self._head_start:
            for part in self._head_start:
                part.cancel()

    def _read(self, ask: Ask) -> tuple[str, str, CompletionRequest]:
        """The text on each side of the cursor, as if the widget's item had been typed."""
        text = self._documents.by_uri[ask.uri].text
        typed = ask.selected or Edit(ask.offset, ask.offset, "")
        before, after = text[: typed.start] + typed.text, text[typed.end :]
        trigger = Trigger.INVOKED if ask.is_invoked else Trigger.AUTOMATIC
        may_replace = ask.selected is None and not self._editor_settings.is_menu
        request = self._documents.request(ask.uri, before, after, trigger, may_replace=may_replace)
        context = self._context.known(ask.uri) if self._service.settings.workspace_context else ()
        return before, after, replace(request, context=context)

    def _ask(self, ask: Ask) -> None:
        cancellation = CancellationToken()
        task = asyncio.create_task(self._answer(ask, *self._read(ask), cancellation))
        self._asked[task] = ask, cancellation
        task.add_done_callback(self._asked.pop)

    def _abandon(self, reason: FinishReason, is_stale: Callable[[Ask], bool]) -> None:
        for ask, cancellation in self._asked.values():
            if is_stale(ask):
                cancellation.cancel(reason)

    async def _answer(
        self,
        ask: Ask,
        before: str,
        after: str,
        request: CompletionRequest,
        cancellation: CancellationToken,
    ) -> None:
        quiet_in = self._edited_at + self._service.settings.debounce_ms / 1000 - time.monotonic()
        if quiet_in > 0 and not ask.is_invoked:
            await asyncio.sleep(quiet_in)
        if ask.is_invoked and self._service.settings.workspace_context:
            request = replace(request, context=await self._context.fresh(ask.uri, request))
        elif not self._context.is_at(ask.uri, request):
            self._context.note_cursor(ask.uri, request)
        first = await self._complete(request, cancellation)
        answers = [first]
        if ask.is_invoked and not cancellation.reason:
            others = (
                replace(request, avoid=(branch.text,), max_tokens=_ALTERNATIVE_TOKENS)
                for branch in first.completion.branch_points[: _MOST_SUGGESTIONS - 1]
            )
            answers += await asyncio.gather(
                *(self._complete(each, cancellation) for each in others)
            )
        if cancellation.reason:
            self._send(Reply(ask.id, silence=cancellation.reason))
            return
        different: dict[str, Suggestion] = {}
        for answer in answers:
            if text := answer.completion.text:
                different.setdefault(text, Suggestion(answer.id, text, answer.completion.replaces))
        offered = self._feedback.offer(ask.uri, before, after, list(different.values()))
        self._send(Reply(ask.id, tuple(offered), None if offered else first.completion.silence))

    async def _complete(
        self, request: CompletionRequest, cancellation: CancellationToken
    ) -> Answer:
        origin = Origin("lsp", self._editor_settings.editor[:200], self._rights.user)
        return await self._service.complete(request, origin, self._editor_settings, cancellation)

    def _send_status(self) -> None:
        if (status := self._service.status) != self._status:
            self._status = status
            self._send(status)
