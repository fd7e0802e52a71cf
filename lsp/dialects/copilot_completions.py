"""Ghost text for Copilot's clients: inline completion, and the methods that came before it."""

import asyncio
from typing import Any

from lsprotocol import types

from ghostfill.daemon.link.messages import OfferedEdit
from ghostfill.grammars.text.edit import Edit, shared_start
from ghostfill.grammars.text.newlines import normalised_file
from ghostfill.lsp.buffer import EditorBuffer
from ghostfill.lsp.core import ACCEPTED, Core

# These ask for alternatives only at a key for that. The others do so while the user types.
_CYCLES_ON_DEMAND = ("copilot.lua", "copilot.vim")
_SYNC_STEPS, _SYNC_STEP_S = 100, 0.01


def register(core: Core) -> None:
    @core.server.feature(types.TEXT_DOCUMENT_INLINE_COMPLETION, types.InlineCompletionOptions())
    async def inline(params: Any) -> types.InlineCompletionList:
        uri, context = params.textDocument.uri, getattr(params, "context", None)
        is_invoked = getattr(context, "triggerKind", 0) == types.InlineCompletionTriggerKind.Invoked
        style = getattr(params, "formattingOptions", None)
        items = []
        for buffer, offered in await _ask(core, uri, params.position, style, is_invoked):
            edit = _without_final_line_break(buffer, offered.edit)
            command = types.Command("Accepted", ACCEPTED, arguments=[offered.id])
            items.append(types.InlineCompletionItem(edit.new, None, buffer.range_of(edit), command))
        return types.InlineCompletionList(items)

    async def whole_lines(document: Any, is_invoked: bool) -> dict[str, Any]:
        if not await _until_in_step(core, document):
            return {"completions": []}
        found = await _ask(core, document.uri, document.position, document, is_invoked)
        is_lua = core.settings.client == "copilot.lua"
        return {"completions": [_whole_line(*each, is_lua) for each in found]}

    @core.server.feature("getCompletions")
    async def first(params: Any) -> dict[str, Any]:
        return await whole_lines(params.doc, is_invoked=False)

    @core.server.feature("getCompletionsCycling")
    async def others(params: Any) -> dict[str, Any]:
        return await whole_lines(params.doc, core.settings.client in _CYCLES_ON_DEMAND)


async def _ask(
    core: Core, uri: str, position: types.Position, style: Any, is_invoked: bool
) -> list[tuple[EditorBuffer, OfferedEdit]]:
    if (buffer := core.documents.buffers.get(uri)) is None:
        return []
    has_spaces, size = (getattr(style, each, None) for each in ("insertSpaces", "tabSize"))
    if isinstance(has_spaces, bool) and isinstance(size, int) and 0 < size <= 16:
        core.documents.set_indentation(uri, " " * size if has_spaces else "\t")
    text = buffer.text
    found = await core.ask(uri, buffer.offset(position), is_invoked)
    return [(buffer, each) for each in found if buffer.text.string == text.string]


async def _until_in_step(core: Core, document: Any) -> bool:
    """Sublime sends its text with the request, and its changes a moment later.

    A whole line that was made from the older text would erase the latest keys.
    """
    source = getattr(document, "source", None)
    for _ in range(_SYNC_STEPS):
        buffer = core.documents.buffers.get(document.uri)
        if not (buffer and isinstance(source, str) and source):
            return True
        if buffer.text.string == normalised_file(source):
            return True
        await asyncio.sleep(_SYNC_STEP_S)
    return False


def _rest_of_line(buffer: EditorBuffer, offset: int) -> str:
    line, column = buffer.text.place(offset)
    return buffer.text.lines[line][column:]


def _without_final_line_break(buffer: EditorBuffer, edit: Edit[str]) -> Edit[str]:
    """copilot.vim would drop it, so the edit takes in the text that follows."""
    rest = _rest_of_line(buffer, edit.end) * edit.new.endswith("\n")
    return Edit(edit.start, edit.old + rest, edit.new + rest)


def _whole_line(buffer: EditorBuffer, offered: OfferedEdit, is_lua: bool) -> dict[str, Any]:
    """These clients put the text in place of the cursor's whole line."""
    edit, shown = offered.edit, offered.edit.new
    row, column = buffer.text.place(edit.start)
    line = buffer.text.lines[row]
    text = Edit(column, edit.old, edit.new).apply(line)
    end = buffer.position(edit.start - column + len(line))
    if is_lua:
        # It applies the range in bytes.
        end = types.Position(row, len(line.encode()))
        shown += "\n" * ("\n" not in shown and _would_shrink_again(text, line[column:]))
    return {
        "uuid": offered.id,
        "text": text,
        "displayText": shown,
        "position": buffer.position(edit.start),
        "range": types.Range(types.Position(row, 0), end),
    }


def _would_shrink_again(text: str, rest: str) -> bool:
    """At each redraw, copilot.lua cuts off the end that a text shares with the rest of the line.

    `f(g(x))` would lose a second bracket. It leaves a suggestion of several lines alone.
    """
    kept = text[: len(text) - shared_start(text[::-1], rest[::-1])]
    return bool(rest) and kept.encode()[-1:] == rest.encode()[-1:]
