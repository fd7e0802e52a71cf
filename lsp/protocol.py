"""Reading what real clients send, where that is not quite what the specification says."""

from typing import Any

from lsprotocol import types
from pygls.protocol import LanguageServerProtocol

# Stands for `workspace/executeCommand` where a client sends that as a notification.
COMMAND_NOTIFICATION = "ghostfill/command"


class TolerantProtocol(LanguageServerProtocol):
    speaks_copilot = False

    def get_message_type(self, method: str) -> type[Any] | None:
        # Copilot's clients add fields to this request, which its standard type would drop.
        is_extended = self.speaks_copilot and method == types.TEXT_DOCUMENT_INLINE_COMPLETION
        return None if is_extended else super().get_message_type(method)

    def structure_message(self, data: dict[str, Any]) -> Any:
        """It is called for each object in a message, the innermost first."""
        match data.get("method") if "jsonrpc" in data else None:
            case types.INITIALIZE if isinstance(data.get("params"), dict):
                self._read_initialize(data["params"])
            case types.INITIALIZED:
                data["params"] = {}
            case types.WORKSPACE_EXECUTE_COMMAND if "id" not in data:
                data["method"] = COMMAND_NOTIFICATION
            case str(method) if self.get_message_type(method) is None:
                data.setdefault("params", None)
        return super().structure_message(data)

    def _read_initialize(self, params: dict[str, Any]) -> None:
        match params.get("initializationOptions"):
            case {"editorInfo": _} | {"editorPluginInfo": _}:
                self.speaks_copilot = True
        abilities = params["capabilities"] = params.get("capabilities") or {}
        match abilities:
            # lsp-mode writes an empty object as null.
            case {"textDocument": {"inlineCompletion": None}}:
                abilities["textDocument"]["inlineCompletion"] = {}
        # Copilot's clients count in UTF-16, whatever their editor offers.
        if self.speaks_copilot:
            abilities.pop("general", None)
