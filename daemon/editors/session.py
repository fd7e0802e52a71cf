"""One connected editor: it routes each message on the link to the part that handles it."""

import time
from collections.abc import Callable

import msgspec

from ghostfill.daemon.config import limits
from ghostfill.daemon.editors.context import EditorContext
from ghostfill.daemon.editors.editor import Editor, Rights
from ghostfill.daemon.editors.ghost_text import GhostText
from ghostfill.daemon.editors.next_edits import NextEdits
from ghostfill.daemon.editors.offers import Offers, Outcome
from ghostfill.daemon.editors.replies import Replies
from ghostfill.daemon.editors.screen import ScreenReader
from ghostfill.daemon.link import messages
from ghostfill.daemon.link.messages import Ask, AskNextEdit, Message, Reply
from ghostfill.daemon.link.uris import key_of, name_of
from ghostfill.daemon.service.service import Service
from ghostfill.engine.core.completion import FinishReason
from ghostfill.grammars.text.edit import Edit

# Work starts at a moved cursor only once it has stayed there this long.
_CURSOR_REST_S = 0.1
# A cursor move this soon after an edit was caused by the edit, and is ignored.
_TYPING_S = 0.3
_PAIRS = ("()", "[]", "{}", '""', "''", "``")
# A longer edit is a paste, a format or a reload, and says nothing about the cursor.
_LONGEST_TYPED = 400


class Session:
    def __init__(self, service: Service, send: Callable[[Message], None], rights: Rights) -> None:
        editor = self.editor = Editor(service, send, rights)
        self._replies, self._context = Replies(editor), EditorContext(editor)
        self._offers = Offers(editor, self._context)
        self._ghost_text = GhostText(editor, self._replies, self._offers, self._context)
        self._next_edits = NextEdits(editor, self._replies, self._offers, self._context)
        self._screen = ScreenReader(editor)
        self._status: messages.Status | None = None
        service.watchers.add(self._follow_settings)
        self._follow_settings()

    def handle(self, message: Message) -> None:
        editor, documents, offers = self.editor, self.editor.documents, self._offers
        match message:
            case messages.Configure():
                by_path = {name_of(uri): each for uri, each in message.projects.items()}
                editor.settings = msgspec.structs.replace(message, projects=by_path)
                self._ghost_text.stop_extending()
                self._drop_private_outcomes()
                self._follow_settings()
            case messages.Roots(uris):
                self._context.set_roots(uris)
            case messages.Open(uri, language, text):
                self._close(uri)
                documents.open(uri, language, text)
                offers.note_open(uri)
                documents.check_size()
            case messages.Change(uri, edits, may_be_keys) if uri in documents and edits:
                self._change(uri, edits, may_be_keys)
            case messages.Close(uri):
                self._close(uri)
            case messages.Cells(notebook, uris):
                documents.notebooks[notebook] = uris
                documents.check_size()
            case messages.Cursor(uri, offset) if uri in documents:
                if time.monotonic() - editor.edited_at > _TYPING_S:
                    request = self._ghost_text.start_early(uri, offset, _CURSOR_REST_S)
                    self._context.note_cursor(uri, request)
            case messages.Screen(uri, first, last) if uri in documents:
                if 0 <= first <= last <= limits.EDITOR_CHARACTERS:
                    self._screen.show(message)
            case messages.Indentation(uri, unit) if uri in documents:
                documents.set_indentation(uri, unit)
            case messages.MemberList(uri) if uri in documents:
                self._context.note_members(message)
            case messages.ReferenceList(uri) if uri in documents:
                self._next_edits.note_references(message)
            case Ask(number, uri) | AskNextEdit(number, uri) if uri not in documents:
                editor.send(Reply(number, silence="unknown_document"))
            case Ask(_, uri):
                self._replies.cancel(
                    FinishReason.SUPERSEDED, lambda e: type(e) is Ask and e.uri == uri
                )
                self._ghost_text.ask(message)
            case AskNextEdit():
                self._replies.cancel(FinishReason.SUPERSEDED, lambda e: type(e) is AskNextEdit)
                self._next_edits.ask(message)
            case messages.Dismiss(uri):
                self._ghost_text.stop_extending()
                if offers.ghost_text and offers.ghost_text.key == key_of(uri):
                    offers.end(offers.ghost_text, Outcome.DISMISSED)
            case messages.DismissNextEdit(offer_id) if offers.next_edit:
                if offers.next_edit.id == offer_id:
                    offers.end(offers.next_edit, Outcome.DISMISSED)
            case messages.Cancel(number):
                self._replies.cancel(FinishReason.CANCELLED, lambda ask: ask.id == number)
            case messages.Accepted(offer_id, is_whole):
                offers.note_accept(offer_id, is_whole)
            case messages.ChooseModel(name) if editor.rights.choose_model:
                editor.rights.choose_model(name)
            case messages.Download(is_paused) if editor.rights.choose_model:
                editor.service.host.pause_download(is_paused)

    def close(self) -> None:
        self.editor.service.watchers.discard(self._follow_settings)
        for uri in list(self.editor.documents):
            self._close(uri)
        self._context.close()

    def _close(self, uri: str) -> None:
        if document := self.editor.documents.close(uri):
            self._stop_work(uri, FinishReason.CANCELLED)
            self.editor.service.documents.forget(document)
            for part in (self._offers, self._ghost_text.commits, self._context, self._screen):
                part.forget(uri)

    def _change(self, uri: str, edits: tuple[Edit[str], ...], may_be_keys: bool) -> None:
        editor, service = self.editor, self.editor.service
        self._stop_work(uri, FinishReason.SUPERSEDED)
        editor.edited_at = time.monotonic()
        self._screen.read_later()
        before = editor.documents.text_after(uri, Edit(edits[0].start, "", ""))
        if is_private := editor.is_private(before.file):
            self._offers.forget(uri)
            self._drop_private_outcomes()
        else:
            service.events.note_text(before)
        for edit in edits:
            editor.documents[uri].apply(edit, is_recorded=not is_private)
        # Our own editors put the cursor before an accepted suggestion's closers.
        closers = self._offers.follow(uri, edits, may_be_keys) * editor.settings.is_plugin
        if (cursor := _cursor_after(edits[-1])) is None:
            editor.documents.check_size()
            return
        delay_s = service.settings.debounce_ms / 1000
        request = self._ghost_text.start_early(uri, cursor - closers, delay_s)
        self._context.note_cursor(uri, request)
        if not is_private:
            service.outcomes.note_text(editor.text_for_log(request))

    def _stop_work(self, uri: str, reason: FinishReason) -> None:
        self._replies.cancel(reason, lambda ask: ask.uri == uri or type(ask) is AskNextEdit)
        self._ghost_text.stop_idle_work()

    def _drop_private_outcomes(self) -> None:
        editor, own = self.editor, {each.id for each in self.editor.documents.values()}
        editor.service.outcomes.drop(lambda number, file: number in own and editor.is_private(file))

    def _follow_settings(self) -> None:
        editor, status = self.editor, self.editor.service.status
        exclusions = editor.exclusions if editor.service.settings.workspace_context else None
        for each in list(editor.documents.log.documents.values()):
            # Its edits would otherwise still be repeated in other files.
            if editor.is_private(editor.documents.identity(each.uri)):
                editor.documents.log.forget(each.id)
        if exclusions != self._context.exclusions:
            self._ghost_text.stop_idle_work()
            self._ghost_text.commits.forget_all()
            self._context.set_exclusions(exclusions)
        if not editor.rights.choose_model:
            status = msgspec.structs.replace(status, offer=None)
        if status != self._status:
            self._status = status
            self._screen.read_later()
            editor.send(status)


def _cursor_after(edit: Edit[str]) -> int | None:
    """Where typing `edit` leaves the cursor, as far as one can tell."""
    if max(len(edit.old), len(edit.new)) > _LONGEST_TYPED:
        return None
    if edit.new in _PAIRS:
        return edit.start + 1
    # Enter inside `{}` opens an indented line, and one more for the closer.
    is_in_pair = edit.new.isspace() and edit.new.count("\n") == 2
    return edit.start + edit.new.rindex("\n") if is_in_pair else edit.new_end
