"""Copilot's `textDocument/copilotInlineEdit`: one edit, anywhere in the file or in another."""

from typing import Any

from lsprotocol import types

from ghostfill.daemon.link.messages import AskNextEdit, OfferedEdit, Reply
from ghostfill.grammars.text.newlines import normalised
from ghostfill.lsp.core import ACCEPTED, Core

_MOST_DIAGNOSTICS = 50


def register(core: Core) -> None:
    @core.server.feature("textDocument/copilotInlineEdit")
    async def next_edit(params: Any) -> dict[str, Any]:
        """Always return a list: one client fails on null, and shows any error to the user."""
        uri, version = params.textDocument.uri, getattr(params.textDocument, "version", None)
        core.documents.follow_projects(uri)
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
        if core.documents.buffers.get(uri) is not buffer or buffer.version != asked_at:
            return {"edits": []}
        if reply.silence == "searching":
            return {"edits": [], "isIncomplete": True}
        own = {"uri": uri, "version": asked_at if version is None else version}
        return {"edits": [e for each in reply.suggestions if (e := _edit(core, own, each, reply))]}


def _edit(core: Core, own: dict[str, Any], offered: OfferedEdit, reply: Reply) -> dict[str, Any]:
    """Empty if its file has changed meanwhile."""
    uri = offered.uri or own["uri"]
    if (buffer := core.documents.buffer_with(uri, reply.texts.get(uri))) is None:
        return {}
    version = buffer.version if uri in core.documents.buffers else None
    edit = {
        "text": offered.edit.new,
        "range": buffer.range_of(offered.edit),
        "textDocument": {"uri": uri, "version": version} if offered.uri else own,
        "command": {"title": "Accepted", "command": ACCEPTED, "arguments": [offered.id]},
    }
    return (
        edit | {"more": offered.more, "cursor": offered.cursor} if core.settings.is_plugin else edit
    )
