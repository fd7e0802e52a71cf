"""Copilot's `textDocument/copilotInlineEdit`: one edit anywhere in the file."""

from typing import Any

from lsprotocol import types

from ghostfill.daemon.link.messages import AskNextEdit
from ghostfill.grammars.text.newlines import normalised
from ghostfill.lsp.core import ACCEPTED, Core

_MOST_DIAGNOSTICS = 50


def register(core: Core) -> None:
    @core.server.feature("textDocument/copilotInlineEdit")
    async def next_edit(params: Any) -> dict[str, Any]:
        """Always return a list: one client fails on null, and shows any error to the user."""
        uri, version = params.textDocument.uri, getattr(params.textDocument, "version", None)
        buffer = core.documents.buffers.get(uri) if uri in core.documents.mirrored else None
        if buffer is None or (isinstance(version, int) and version < buffer.version):
            return {"edits": []}
        context, asked_at = getattr(params, "context", None), buffer.version
        diagnostics = tuple(
            (buffer.offset(e.range.start), buffer.offset(e.range.end), normalised(e.message))
            for e in (getattr(context, "diagnostics", None) or [])[:_MOST_DIAGNOSTICS]
        )
        is_invoked = getattr(context, "triggerKind", 0) == types.InlineCompletionTriggerKind.Invoked
        number, cursor = next(core.connection.ids), buffer.offset(params.position)
        reply = await core.connection.ask(AskNextEdit(number, uri, cursor, is_invoked, diagnostics))
        is_fresh = core.documents.buffers.get(uri) is buffer and buffer.version == asked_at
        edits = [
            {
                "text": each.edit.new,
                "range": buffer.range_of(each.edit),
                "textDocument": {"uri": uri, "version": asked_at if version is None else version},
                "command": {"title": "Accepted", "command": ACCEPTED, "arguments": [each.id]},
            }
            for each in reply.suggestions
            if is_fresh
        ]
        return {"edits": edits}
