"""LSP's own completions: ghost text, or a menu entry for editors that have none."""

import re

from lsprotocol import types

from ghostfill.daemon.link.messages import OfferedEdit
from ghostfill.grammars.text.edit import Edit
from ghostfill.lsp.core import ACCEPTED, Core

_WORD_BEFORE = re.compile(r"\w{0,80}\Z")


def register(core: Core) -> None:
    async def inline(params: types.InlineCompletionParams) -> types.InlineCompletionList:
        """Always return a list: on null, Neovim would keep showing its old ghost text."""
        uri, widget = params.text_document.uri, params.context.selected_completion_info
        if (buffer := core.documents.buffers.get(uri)) is None:
            return types.InlineCompletionList([])
        is_invoked = params.context.trigger_kind == types.InlineCompletionTriggerKind.Invoked
        selected = buffer.edit(widget.range, widget.text) if widget else None
        # Editors put their own line ends in, and Neovim would keep a CR as text.
        items = [
            types.InlineCompletionItem(
                e.edit.new, range=buffer.range_of(e.edit), command=_command(e)
            )
            for e in await core.ask(uri, buffer.offset(params.position), is_invoked, selected)
        ]
        return types.InlineCompletionList(items)

    async def menu(params: types.CompletionParams) -> types.CompletionList:
        if (buffer := core.documents.buffers.get(uri := params.text_document.uri)) is None:
            return types.CompletionList(is_incomplete=True, items=[])
        # The editor keeps only entries that start with the word before the cursor.
        cursor, items = buffer.offset(params.position), []
        word = _WORD_BEFORE.findall(buffer.text.string[max(cursor - 80, 0) : cursor])[0]
        for each in await core.ask(uri, cursor):
            text = word + each.edit.new
            item = types.CompletionItem(
                text.strip().splitlines()[0],
                kind=types.CompletionItemKind.Text,
                detail="Ghostfill",
                documentation=text if "\n" in text else None,
                filter_text=text,
                text_edit=buffer.text_edit(Edit(cursor - len(word), word, text)),
                insert_text_mode=types.InsertTextMode.AsIs,
                command=_command(each),
            )
            items.append(item)
        return types.CompletionList(is_incomplete=True, items=items)

    if core.settings.is_menu:
        triggers = types.CompletionOptions(trigger_characters=[".", "(", "[", " "])
        core.server.feature(types.TEXT_DOCUMENT_COMPLETION, triggers)(menu)
    else:
        options = types.InlineCompletionOptions()
        core.server.feature(types.TEXT_DOCUMENT_INLINE_COMPLETION, options)(inline)


def _command(offered: OfferedEdit) -> types.Command:
    """Our plug-in and extension read the closers and the cuts from it.

    A cut is a piece of the text, and what must follow the cursor once that piece is accepted.
    """
    text, closers, cuts, start = offered.edit.new, offered.closers, [], 0
    for remaining, right in (*offered.cuts, (len(closers), closers)):
        cuts.append([text[start : len(text) - remaining], right])
        start = len(text) - remaining
    return types.Command(title="Accepted", command=ACCEPTED, arguments=[offered.id, closers, cuts])
