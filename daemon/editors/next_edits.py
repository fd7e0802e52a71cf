"""One editor's requests for the next edit."""

import asyncio
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from ghostfill.daemon.editors.context import EditorContext
from ghostfill.daemon.editors.editor import Editor
from ghostfill.daemon.editors.offers import Offer, Offers, Outcome
from ghostfill.daemon.editors.other_files import EditorFiles, KnownReferences
from ghostfill.daemon.editors.replies import Replies
from ghostfill.daemon.link.messages import AskNextEdit, OfferedEdit, ReferenceList, Reply
from ghostfill.daemon.link.uris import key_of
from ghostfill.daemon.service.switches import switched_off
from ghostfill.engine.core.next_edit import Diagnostic, NextEditRequest, NoProposal
from ghostfill.engine.next_edit.sources.refactorings import rest_of_rename
from ghostfill.grammars.text.tokens import words_in

# Our own editors ask at once after a change, to learn whether the proposal still stands.
_PAUSE_S = 0.25
_MOST_DIAGNOSTICS, _LONGEST_MESSAGE = 50, 300
_MOST_REFERENCES = 5000


@dataclass
class NextEdits:
    editor: Editor
    replies: Replies
    offers: Offers
    context: EditorContext
    _references: KnownReferences = field(default_factory=KnownReferences)

    def note_references(self, listed: ReferenceList) -> None:
        found = listed.places[:_MOST_REFERENCES]
        places = frozenset((key_of(uri), line, column) for uri, line, column in found)
        self._references = KnownReferences(key_of(listed.uri), listed.line, listed.name, places)
        line = "".join(self.editor.documents[listed.uri].text.split("\n")[listed.line :][:1])
        if listed.name not in words_in([line]):
            # The name has been changed already, so the proposal was made without them.
            self.offers.end(self.offers.next_edit, Outcome.IGNORED)

    def ask(self, ask: AskNextEdit) -> None:
        editor, uri, errors = self.editor, ask.uri, ask.diagnostics[:_MOST_DIAGNOSTICS]
        snapshot = editor.service.documents.snapshot(editor.documents[uri])
        request = NextEditRequest(
            editor.rights.caller,
            replace(
                editor.documents.identity(uri), relative_path=self.context.path_in_workspace(uri)
            ),
            snapshot,
            ask.offset,
            not (ask.is_invoked or ask.takes_all),
            tuple(Diagnostic(start, end, text[:_LONGEST_MESSAGE]) for start, end, text in errors),
            self.offers.dismissed,
            EditorFiles(editor, self.context, uri, snapshot.text, self._references),
            may_leave_file=editor.settings.edits_other_files,
            places_cursor=editor.settings.is_plugin,
        )
        answer = self._rest_of_rename if ask.takes_all else self._answer
        self.replies.start(ask, request.cancellation, answer(ask, request))

    async def _answer(self, ask: AskNextEdit, request: NextEditRequest) -> Reply:
        editor, standing = self.editor, self.offers.next_edit
        if not switched_off(request, editor.service.settings, editor.settings):
            if standing and standing.key == request.key and not request.cancellation.reason:
                return self._reply(ask, request, standing)
            if not self.offers.has_just_finished:
                await self._until_quiet()
        answer = None if request.cancellation.reason else await editor.ask(request)
        if answer is None or request.cancellation.reason:
            return Reply(ask.id, silence=NoProposal.SUPERSEDED)
        if (proposal := answer.completion.proposal) is None:
            return Reply(ask.id, silence=answer.completion.silence)
        return self._reply(ask, request, self.offers.show_next_edit(answer.id, proposal))

    def _reply(self, ask: AskNextEdit, request: NextEditRequest, offer: Offer) -> Reply:
        offered = replace(offer.choices[0], edit=offer.rest)
        if offer.key == request.key:
            return Reply(ask.id, (offered,))
        uri = self._uri_of(offer.key)
        return Reply(ask.id, (replace(offered, uri=uri),), texts={uri: offer.original})

    async def _rest_of_rename(self, ask: AskNextEdit, request: NextEditRequest) -> Reply:
        if reason := switched_off(request, self.editor.service.settings, self.editor.settings):
            return Reply(ask.id, silence=reason)
        files = [
            (self._uri_of(key), text, edits) for key, text, edits in await rest_of_rename(request)
        ]
        offered = tuple(OfferedEdit("", e, uri=uri) for uri, _, edits in files for e in edits)
        return Reply(ask.id, offered, texts={uri: text for uri, text, _ in files})

    def _uri_of(self, key: str) -> str:
        return self.editor.documents.uri_of(key) or Path(key).as_uri()

    async def _until_quiet(self) -> None:
        if self.editor.settings.is_plugin:
            await asyncio.sleep(self.editor.edited_at + _PAUSE_S - time.monotonic())
        while waiting := self.replies.for_ghost_text:
            await asyncio.wait(waiting)
