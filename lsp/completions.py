"""Suggestions as LSP items: ghost text, or a menu entry for editors that have none."""

import re
import time

from lsprotocol import types

from ghostfill.daemon.link.messages import Ask, Edit, Reply, Suggestion
from ghostfill.lsp.buffer import well_formed
from ghostfill.lsp.connection import Connection
from ghostfill.lsp.documents import Documents
from ghostfill.lsp.notices import Notices

ACCEPTED = "ghostfill.accepted"
_WORD_BEFORE = re.compile(r"\w{0,80}\Z")


class Completions:
    def __init__(self, connection: Connection, documents: Documents, notices: Notices) -> None:
        self._connection = connection
        self._buffers = documents.buffers
        self._mirrored = documents.mirrored
        self._notices = notices

    async def inline(self, params: types.InlineCompletionParams) -> types.InlineCompletionList:
        """Always return a list: on null, Neovim would keep showing its old ghost text."""
        uri, cursor, context = params.text_document.uri, params.position, params.context
        if (buffer := self._buffers.get(uri)) is None:
            return types.InlineCompletionList([])
        widget, selected = context.selected_completion_info, None
        if widget:
            start, end = buffer.offset(widget.range.start), buffer.offset(widget.range.end)
            selected = Edit(start, end, well_formed(widget.text))
        is_invoked = context.trigger_kind == types.InlineCompletionTriggerKind.Invoked
        items = []
        for each in await self._ask(uri, buffer.offset(cursor), is_invoked, selected):
            text = _with_line_feeds(each.edit.text)
            replaced = types.Range(buffer.position(each.edit.start), buffer.position(each.edit.end))
            items.append(types.InlineCompletionItem(text, range=replaced, command=_command(each)))
        return types.InlineCompletionList(items)

    async def menu(self, params: types.CompletionParams) -> types.CompletionList:
        uri, cursor = params.text_document.uri, params.position
        if (buffer := self._buffers.get(uri)) is None:
            return types.CompletionList(is_incomplete=True, items=[])
        # The editor keeps only entries that start with the word before the cursor.
        match = _WORD_BEFORE.search(buffer.line_before(cursor)[-80:])
        word = match.group() if match else ""
        replaced = types.Range(buffer.position(buffer.offset(cursor) - len(word)), cursor)
        items = [
            types.CompletionItem(
                label=(word + each.edit.text).strip().splitlines()[0],
                kind=types.CompletionItemKind.Text,
                detail="Ghostfill",
                documentation=word + each.edit.text if "\n" in each.edit.text else None,
                filter_text=word + each.edit.text,
                text_edit=types.TextEdit(replaced, word + each.edit.text),
                insert_text_mode=types.InsertTextMode.AsIs,
                command=_command(each),
            )
            for each in await self._ask(uri, buffer.offset(cursor), False, None)
        ]
        return types.CompletionList(is_incomplete=True, items=items)

    async def _ask(
        self, uri: str, offset: int, is_invoked: bool, selected: Edit | None
    ) -> tuple[Suggestion, ...]:
        started = time.perf_counter()
        ask = Ask(next(self._connection.ids), uri, offset, is_invoked, selected)
        if uri in self._mirrored:
            reply = await self._connection.ask(ask)
        else:
            reply = Reply(ask.id, silence="document_too_large")
            self._notices.note_too_large(uri)
        self._notices.note_reply(reply, (time.perf_counter() - started) * 1000)
        return reply.suggestions


def _command(suggestion: Suggestion) -> types.Command:
    """Our plug-in and extension read the closers and the cuts from it.

    A cut is a piece of the text, and what must follow the cursor once that piece is accepted.
    """
    text, closers = map(_with_line_feeds, (suggestion.edit.text, suggestion.closers))
    cuts, start = [], 0
    for remaining, right in (*suggestion.cuts, (len(closers), closers)):
        cuts.append([text[start : len(text) - remaining], right])
        start = len(text) - remaining
    return types.Command(
        title="Accepted", command=ACCEPTED, arguments=[suggestion.id, closers, cuts]
    )


def _with_line_feeds(text: str) -> str:
    """Editors put their own line endings in, and Neovim would keep a CR as text."""
    return re.sub(r"\r\n?", "\n", text)
