"""The `ghostfill/...` methods, which only our own extension and plug-in use."""

from typing import Any

from ghostfill.daemon.link import messages
from ghostfill.lsp.core import Core


def register(core: Core) -> None:
    send, buffers = core.connection.send, core.documents.buffers

    def move_cursor(params: Any) -> None:
        if buffer := buffers.get(params.uri):
            send(messages.Cursor(params.uri, buffer.offset(params.position)))

    def show_lines(params: Any) -> None:
        send(messages.Screen(str(params.uri), int(params.firstLine), int(params.lastLine)))

    def list_members(params: Any) -> None:
        if buffer := buffers.get(uri := params.textDocument.uri):
            names = tuple(map(str, params.names))
            send(messages.MemberList(uri, buffer.offset(params.position), names))

    def list_references(params: Any) -> None:
        places = tuple((str(e.uri), int(e.line), int(e.character)) for e in params.references)
        send(messages.ReferenceList(str(params.uri), int(params.line), str(params.name), places))

    @core.server.feature("ghostfill/restOfRename")
    async def rest_of_rename(params: Any) -> list[dict[str, Any]]:
        """For each file, its edits. Each has its whole line, for the editor to check."""
        ask = messages.AskNextEdit(next(core.connection.ids), str(params.uri), 0, takes_all=True)
        reply, files = await core.connection.ask(ask), []
        for uri, text in reply.texts.items():
            if buffer := core.documents.buffer_with(uri, text):
                own = (buffer.text_edit(each.edit) for each in reply.suggestions if each.uri == uri)
                lines = buffer.text.lines
                edits = [
                    {"range": e.range, "newText": e.new_text, "line": lines[e.range.start.line]}
                    for e in own
                ]
                files.append({"uri": uri, "edits": edits})
        return files

    core.on("ghostfill/references", list_references)
    core.on("ghostfill/cursor", move_cursor)
    core.on("ghostfill/screen", show_lines)
    core.on("ghostfill/members", list_members)
    core.on("ghostfill/indentation", lambda e: core.documents.set_indentation(e.uri, str(e.unit)))
    core.on("ghostfill/download", lambda e: send(messages.Download(e.paused is True)))
    core.on("ghostfill/dismiss", lambda e: send(messages.Dismiss(str(e.uri))))
    core.on("ghostfill/dismissNextEdit", lambda e: send(messages.DismissNextEdit(str(e.id))))
    core.on("ghostfill/chooseModel", lambda e: core.choose_model(e.name))
    core.on_extended = lambda uri: core.server.protocol.notify("ghostfill/extended", {"uri": uri})
