"""What Copilot's clients need beside suggestions: a sign-in that always holds, and a status."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from ghostfill.daemon.link.messages import Accepted, State, Status
from ghostfill.daemon.link.reasons import explain
from ghostfill.lsp.core import ACCEPTED, Core

_USER = "ghostfill (local)"
_SWITCHED_OFF = ("paused", "language_disabled", "secret_file", "excluded", "document_too_large")


def register(core: Core) -> None:
    _name_client(core, *(core.options.get(each) for each in ("editorInfo", "editorPluginInfo")))

    def signed_in(status: str) -> dict[str, str]:
        # Sublime's client would fetch that user's picture from GitHub.
        is_sublime = core.settings.editor.startswith("Sublime")
        return {"status": status} | ({} if is_sublime else {"user": _USER})

    def set_editor_info(params: Any) -> str:
        parts = (getattr(params, each, None) for each in ("editorInfo", "editorPluginInfo"))
        _name_client(core, *({"name": getattr(each, "name", "")} for each in parts))
        return "OK"

    def note_accept(params: Any) -> str:
        # It comes for a part too, with the length of the whole.
        core.connection.send(Accepted(str(getattr(params, "uuid", "")), is_whole=False))
        return "OK"

    def note_part(params: Any) -> None:
        if (command := params.item.command).command == ACCEPTED:
            core.connection.send(Accepted(str(command.arguments[0]), is_whole=False))

    replies: dict[str, Callable[[Any], object]] = {
        "checkStatus": lambda _: signed_in("OK"),
        "signInConfirm": lambda _: signed_in("OK"),
        "signIn": lambda _: signed_in("AlreadySignedIn"),
        "signInInitiate": lambda _: signed_in("AlreadySignedIn"),
        "signOut": lambda _: {"status": "NotSignedIn"},
        "getVersion": lambda _: {"version": version("ghostfill")},
        "setEditorInfo": set_editor_info,
        "notifyShown": lambda _: "OK",
        "notifyAccepted": note_accept,
        "notifyRejected": lambda _: "OK",
        "copilot/models": lambda _: [],
        "textDocument/didPartiallyAcceptCompletion": note_part,
    }
    for method, handler in replies.items():
        core.on(method, handler)
    core.notices.on_status = _StatusSender(core).send


def _name_client(core: Core, editor: object, plugin: object) -> None:
    name, client = (
        str(e.get("name") or "") if isinstance(e, dict) else "" for e in (editor, plugin)
    )
    # Sublime's client calls its editor "vscode".
    name = "Sublime Text" if client == "LSP-copilot" else core.settings.editor or name
    core.configure(editor=name, client=client or core.settings.client)


class _StatusSender:
    def __init__(self, core: Core) -> None:
        self._notify = core.server.protocol.notify
        self._sent: object = None

    def send(self, status: Status, silence: str | None) -> None:
        # To these clients, the kind `Error` means signed out.
        kind, message, is_busy = "Normal", "", status.state is State.LOADING
        if status.problem:
            kind, message = "Warning", status.problem
        elif is_busy:
            message = f"{status.step}: {status.percent}%" if status.step else "Loading the model"
        elif silence in _SWITCHED_OFF:
            kind, message = "Inactive", explain(silence)
        if self._sent != (kind, message):
            self._sent = kind, message
            self._notify("didChangeStatus", {"kind": kind, "busy": is_busy, "message": message})
            older = "InProgress" if is_busy else "Normal" if kind == "Inactive" else kind
            self._notify("statusNotification", {"status": older, "message": message})
