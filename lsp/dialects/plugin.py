"""The `ghostfill/...` notifications, which only our own extension and plug-in use."""

from typing import Any

from ghostfill.daemon.link import messages
from ghostfill.lsp.core import Core


def register(core: Core) -> None:
    send, buffers = core.connection.send, core.documents.buffers

    def move_cursor(params: Any) -> None:
        if buffer := buffers.get(params.uri):
            send(messages.Cursor(params.uri, buffer.offset(params.position)))

    def list_members(params: Any) -> None:
        if buffer := buffers.get(uri := params.textDocument.uri):
            names = tuple(map(str, params.names))
            send(messages.MemberList(uri, buffer.offset(params.position), names))

    core.on("ghostfill/cursor", move_cursor)
    core.on("ghostfill/members", list_members)
    core.on("ghostfill/indentation", lambda e: core.documents.set_indentation(e.uri, str(e.unit)))
    core.on("ghostfill/download", lambda e: send(messages.Download(e.paused is True)))
    core.on("ghostfill/dismiss", lambda e: send(messages.Dismiss(str(e.uri))))
    core.on("ghostfill/dismissNextEdit", lambda e: send(messages.DismissNextEdit(str(e.id))))
    core.on("ghostfill/chooseModel", lambda e: core.choose_model(e.name))
    core.on_extended = lambda uri: core.server.protocol.notify("ghostfill/extended", {"uri": uri})
