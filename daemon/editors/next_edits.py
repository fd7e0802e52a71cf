"""One editor's requests for the next edit."""

import asyncio
import time
from dataclasses import dataclass, replace
from functools import partial

from ghostfill.daemon.editors.context import EditorContext
from ghostfill.daemon.editors.editor import Editor
from ghostfill.daemon.editors.offers import Offers
from ghostfill.daemon.editors.replies import Replies
from ghostfill.daemon.link.messages import AskNextEdit, OfferedEdit, Reply
from ghostfill.daemon.service.switches import switched_off
from ghostfill.engine.core.next_edit import Diagnostic, NextEditRequest, NoProposal

# Our own editors ask at once after a change, to learn whether the proposal still stands.
_PAUSE_S = 0.25
_MOST_DIAGNOSTICS, _LONGEST_MESSAGE = 50, 300


@dataclass
class NextEdits:
    editor: Editor
    replies: Replies
    offers: Offers
    context: EditorContext

    def ask(self, ask: AskNextEdit) -> None:
        documents, uri, errors = self.editor.documents, ask.uri, ask.diagnostics[:_MOST_DIAGNOSTICS]
        snapshot = self.editor.service.documents.snapshot(documents[uri])
        request = NextEditRequest(
            self.editor.rights.caller,
            replace(documents.identity(uri), relative_path=self.context.path_in_workspace(uri)),
            snapshot,
            ask.offset,
            not ask.is_invoked,
            tuple(Diagnostic(start, end, text[:_LONGEST_MESSAGE]) for start, end, text in errors),
            self.offers.dismissed_in(uri),
            partial(self.context.imports_for, uri, snapshot.text),
        )
        self.replies.start(ask, request.cancellation, self._answer(ask, request))

    async def _answer(self, ask: AskNextEdit, request: NextEditRequest) -> Reply:
        editor, standing = self.editor, self.offers.next_edit
        if not switched_off(request, editor.service.settings, editor.settings):
            if standing and standing.uri == ask.uri and not request.cancellation.reason:
                return Reply(ask.id, (OfferedEdit(standing.id, standing.rest),))
            if not self.offers.has_just_finished:
                await self._until_quiet()
        answer = None if request.cancellation.reason else await editor.ask(request)
        if answer is None or request.cancellation.reason:
            return Reply(ask.id, silence=NoProposal.SUPERSEDED)
        if (proposal := answer.completion.proposal) is None:
            return Reply(ask.id, silence=answer.completion.silence)
        offered = OfferedEdit(answer.id, proposal.edit)
        self.offers.show_next_edit(ask.uri, request.snapshot.text, offered, proposal.fingerprint)
        return Reply(ask.id, (offered,))

    async def _until_quiet(self) -> None:
        if self.editor.settings.is_plugin:
            await asyncio.sleep(self.editor.edited_at + _PAUSE_S - time.monotonic())
        while waiting := self.replies.for_ghost_text:
            await asyncio.wait(waiting)
