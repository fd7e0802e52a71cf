"""`textDocument/copilotInlineEdit`: one edit anywhere in the file, in the form of Copilot's."""

import re
from typing import Any

from lsprotocol import types

from ghostfill.daemon.link.messages import AskNextEdit, Edit
from ghostfill.lsp.buffer import Buffer, well_formed
from ghostfill.lsp.completions import ACCEPTED
from ghostfill.lsp.connection import Connection
from ghostfill.lsp.documents import Documents

METHOD = "textDocument/copilotInlineEdit"
_MOST_DIAGNOSTICS = 50


async def next_edits(connection: Connection, documents: Documents, params: Any) -> dict[str, Any]:
    """Always return a list: one client fails on null, and shows any error to the user."""
    uri, version = params.textDocument.uri, getattr(params.textDocument, "version", None)
    buffer = documents.buffers.get(uri)
    if (
        buffer is None
        or uri not in documents.mirrored
        or (isinstance(version, int) and version < buffer.version)
    ):
        return {"edits": []}
    context, asked_at = getattr(params, "context", None), buffer.version
    problems = (
        Edit(_offset(buffer, e.range.start), _offset(buffer, e.range.end), well_formed(e.message))
        for e in (getattr(context, "diagnostics", None) or [])[:_MOST_DIAGNOSTICS]
    )
    is_invoked = getattr(context, "triggerKind", None) == types.InlineCompletionTriggerKind.Invoked
    cursor = _offset(buffer, params.position)
    reply = await connection.ask(
        AskNextEdit(next(connection.ids), uri, cursor, is_invoked, tuple(problems))
    )
    is_fresh = documents.buffers.get(uri) is buffer and buffer.version == asked_at
    edits = [
        {
            # Editors put their own line endings in.
            "text": re.sub(r"\r\n?", "\n", each.edit.text),
            "range": {
                "start": _position(buffer, each.edit.start),
                "end": _position(buffer, each.edit.end),
            },
            "textDocument": {"uri": uri, "version": asked_at if version is None else version},
            "command": {"title": "Accepted", "command": ACCEPTED, "arguments": [each.id]},
        }
        for each in reply.suggestions
        if is_fresh
    ]
    return {"edits": edits}


def _offset(buffer: Buffer, position: Any) -> int:
    return buffer.offset(types.Position(position.line, position.character))


def _position(buffer: Buffer, offset: int) -> dict[str, int]:
    position = buffer.position(offset)
    return {"line": position.line, "character": position.character}
