"""One editor's requests for ghost text, and the work that is done for them in pauses."""

import asyncio
import time
from dataclasses import replace
from functools import partial

import msgspec

from ghostfill.daemon.editors.commits import CommitContext
from ghostfill.daemon.editors.context import EditorContext
from ghostfill.daemon.editors.editor import Editor
from ghostfill.daemon.editors.offers import Offers
from ghostfill.daemon.editors.replies import Replies
from ghostfill.daemon.link.messages import Ask, Extended, OfferedEdit, Reply
from ghostfill.daemon.service.service import Answer
from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.core.completion import Completion
from ghostfill.engine.core.policy import Trigger, extension_policy
from ghostfill.engine.core.request import ClientAbilities, CompletionRequest
from ghostfill.grammars.endings.stops import Boundary, Extent
from ghostfill.grammars.text.edit import Edit

# The user waits for the alternatives as well, so they are kept short.
_OTHER_TOKENS = 48
_LIKELY_ACCEPT = 0.4
# Work for the pause competes with sending the reply.
_REPLY_FIRST_S = 0.003


class GhostText:
    def __init__(
        self, editor: Editor, replies: Replies, offers: Offers, context: EditorContext
    ) -> None:
        self.commits = CommitContext(lambda path: editor.exclusions.covers(str(path)))
        self._editor = editor
        self._replies = replies
        self._offers = offers
        self._context = context
        self._early: tuple[asyncio.TimerHandle, CancellationToken] | None = None
        self._extending: tuple[asyncio.Task[None], CancellationToken] | None = None
        # The longer text, for when the editor asks again at the same place.
        self._extended: tuple[Ask, Answer] | None = None
        context.lookups.on_new = self._start_with_new_context

    def ask(self, ask: Ask) -> None:
        request = self._request(ask, CancellationToken())
        self._replies.start(ask, request.cancellation, self._answer(ask, request))

    def start_early(self, uri: str, offset: int, delay_s: float) -> CompletionRequest:
        """Start on the request that the editor is likely to send for this cursor."""
        cancellation = CancellationToken(is_background=True)
        request = self._request(Ask(0, uri, offset, is_invoked=False), cancellation)
        self._start_later(request, delay_s)
        return request

    def stop_idle_work(self) -> None:
        self._stop_early_work()
        self.stop_extending()

    def stop_extending(self) -> None:
        if self._extending:
            self._extending[1].cancel()
        self._extended = None

    def _start_later(self, request: CompletionRequest, delay_s: float) -> None:
        self._stop_early_work()
        start = partial(self._editor.service.start_early, request, self._editor.settings)
        self._early = asyncio.get_running_loop().call_later(delay_s, start), request.cancellation

    def _prepare_for_accept(self, ask: Ask, request: CompletionRequest, shown: Completion) -> None:
        """Start on the suggestion that will follow this one, if this one is likely to be taken."""
        policy, suggestion = request.policy, shown.suggestion
        is_likely = shown.decision and shown.decision.probability >= _LIKELY_ACCEPT
        if is_likely and policy.prefetches and not (policy.saves_power or ask.selected):
            closers = suggestion.closers if request.client.places_cursor else ""
            accepted = replace(
                request,
                prefix=request.prefix + suggestion.text.removesuffix(closers),
                suffix=closers + request.suffix[suggestion.replaces :],
                cancellation=CancellationToken(is_background=True),
            )
            self._start_later(self._context.added_to(ask.uri, accepted), _REPLY_FIRST_S)

    def _stop_early_work(self) -> None:
        for part in self._early or ():
            part.cancel()

    def _start_with_new_context(self, uri: str, offset: int) -> None:
        # Starting again would cancel the early work that a running request has joined.
        if uri in self._editor.documents and not self._replies.for_ghost_text:
            self.start_early(uri, offset, 0)

    def _request(self, ask: Ask, cancellation: CancellationToken) -> CompletionRequest:
        editor, service = self._editor, self._editor.service
        document, text = (
            editor.documents[ask.uri],
            editor.documents.text_after(ask.uri, _typed(ask)),
        )
        is_in_menu = ask.selected is not None or editor.settings.is_menu
        client = ClientAbilities(
            is_whole_file=True,
            may_replace=not (is_in_menu or editor.settings.only_inserts),
            places_cursor=editor.settings.is_plugin,
            supersedes=True,
            indent=document.indent,
        )
        # Our own editors show the first line at once, and ask again for the others.
        extent = Extent.FIRST_LINE if editor.settings.is_plugin else Extent.BLOCK
        extent = Extent.LINE if is_in_menu else extent
        trigger = Trigger.INVOKED if ask.is_invoked else Trigger.AUTOMATIC
        request = CompletionRequest(
            editor.rights.caller,
            text.prefix,
            text.suffix,
            text.file,
            editor.policy(trigger, text.file, extent),
            client,
            snapshot=service.documents.snapshot(document),
            cancellation=cancellation,
        )
        source = self.commits if text.file.is_commit_message else self._context
        return source.added_to(ask.uri, request)

    async def _answer(self, ask: Ask, request: CompletionRequest) -> Reply:
        editor, policy = self._editor, request.policy
        if self._extended and msgspec.structs.replace(self._extended[0], id=ask.id) == ask:
            return Reply(ask.id, self._offer(ask, request, [self._extended[1]]))
        self.stop_extending()
        quiet_in = editor.edited_at + editor.service.settings.debounce_ms / 1000 - time.monotonic()
        if quiet_in > 0 and policy.follows_typing:
            await asyncio.sleep(quiet_in)
        request = await self._with_fresh_context(ask, request)
        answers = [first := await editor.ask(request)]
        model = editor.service.host.model
        if policy.has_alternatives and model and not request.cancellation.reason:
            branches = first.completion.branch_points[: model.generator.alternatives]
            others = (replace(request, avoid=(e.text,), max_tokens=_OTHER_TOKENS) for e in branches)
            answers += await asyncio.gather(*map(editor.ask, others))
        if reason := request.cancellation.reason:
            return Reply(ask.id, silence=reason)
        if not (offered := self._offer(ask, request, answers)):
            return Reply(ask.id, silence=first.completion.silence)
        self._use_pause(ask, request, replace(first, id=offered[0].id))
        return Reply(ask.id, offered)

    async def _with_fresh_context(self, ask: Ask, request: CompletionRequest) -> CompletionRequest:
        if request.file.is_commit_message:
            if self._editor.rights.workspaces and self._editor.may_share(ask.uri):
                await self.commits.refresh(ask.uri)
            else:
                self.commits.forget(ask.uri)
        elif request.policy.waits_for_context:
            await self._context.lookups.look_up_now(ask.uri, request)
        else:
            if not (request.cancellation.reason or self._context.lookups.is_at(ask.uri, request)):
                self._context.note_cursor(ask.uri, request)
            return request
        # A changed or closed document has cancelled the request.
        return request if request.cancellation.reason else self._request(ask, request.cancellation)

    def _offer(
        self, ask: Ask, request: CompletionRequest, answers: list[Answer]
    ) -> tuple[OfferedEdit, ...]:
        typed, different = _typed(ask), dict[str, OfferedEdit]()
        for answer in answers:
            if (found := answer.completion.suggestion).text:
                edit = Edit(typed.new_end, request.suffix[: found.replaces], found.text)
                different.setdefault(
                    found.text, OfferedEdit(answer.id, edit, found.closers, found.cuts)
                )
        text, source = typed.apply(request.snapshot.text), self._editor.text_for_log(request)
        shown = self._offers.show_ghost_text(ask.uri, text, list(different.values()), source)
        return tuple(replace(each, edit=typed.then(each.edit)) for each in shown)

    def _use_pause(self, ask: Ask, request: CompletionRequest, first: Answer) -> None:
        self.stop_extending()
        shown, decision = first.completion, first.completion.decision
        is_whole_line = shown.stop == Boundary.LINE_END and not (decision and decision.reason)
        may_grow = request.policy.extent is Extent.FIRST_LINE and request.policy.max_lines != 1
        if may_grow and shown.text and is_whole_line:
            policy = extension_policy(request.policy, decision.probability if decision else 1.0)
            cancellation = CancellationToken(is_background=True)
            whole = replace(request, policy=policy, cancellation=cancellation)
            work = self._extend(ask, request, whole, first)
            self._extending = asyncio.create_task(work), cancellation
        else:
            self._prepare_for_accept(ask, request, shown)

    async def _extend(
        self, ask: Ask, request: CompletionRequest, whole: CompletionRequest, first: Answer
    ) -> None:
        if (work := self._editor.service.start_early(whole, self._editor.settings)) is None:
            return
        longer = await work
        if whole.cancellation.reason:
            return
        # What the user is reading must not change.
        old, new = _own_text(first.completion), _own_text(longer)
        if has_grown := new.startswith(old) and new != old:
            self._extended = ask, Answer(first.id, longer)
            self._editor.send(Extended(ask.uri))
        self._prepare_for_accept(ask, request, longer if has_grown else first.completion)


def _typed(ask: Ask) -> Edit[str]:
    """A suggestion continues the item selected in the editor's menu, as if that were typed."""
    return ask.selected or Edit(ask.offset, "", "")


def _own_text(completion: Completion) -> str:
    return completion.text.removesuffix(completion.suggestion.closers).rstrip()
