"""`ghostfill lsp`: the methods that the server answers. It holds no model and no logic."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from lsprotocol import types
from pygls.capabilities import ServerCapabilitiesBuilder
from pygls.lsp.server import LanguageServer

from ghostfill.daemon.link import messages
from ghostfill.daemon.link.messages import Accepted, ChooseModel, Configure, Cursor, Message, Roots
from ghostfill.lsp import next_edits
from ghostfill.lsp.completions import ACCEPTED, Completions
from ghostfill.lsp.connection import Connection
from ghostfill.lsp.documents import Documents
from ghostfill.lsp.notices import Notices

# For our own extension and plug-in only.
_CURSOR = "ghostfill/cursor"
_CHOOSE_MODEL = "ghostfill/chooseModel"
_INDENTATION = "ghostfill/indentation"
_DOWNLOAD = "ghostfill/download"
_MEMBERS = "ghostfill/members"
_EXTENDED = "ghostfill/extended"
_DISMISS = "ghostfill/dismiss"
_DISMISS_EDIT = "ghostfill/dismissNextEdit"
_ALL_NOTEBOOKS = types.NotebookDocumentSyncOptions(
    notebook_selector=[types.NotebookDocumentFilterWithNotebook(notebook="*")]
)

_log = logging.getLogger(__name__)


class _Server(LanguageServer):
    def report_server_error(self, error: Exception, source: object) -> None:
        """Log the error's type, instead of pygls's default pop-up."""
        _log.error("%s", type(error).__name__)


def run() -> None:
    # Editors copy standard error into their own logs, and pygls's messages quote the user's code.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    server = _Server("ghostfill", version("ghostfill"), notebook_document_sync=_ALL_NOTEBOOKS)

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        _Editor(server, params)

    @server.feature(types.EXIT)
    def leave(_params: None) -> None:
        # An orderly exit would wait for the thread that is blocked on standard input.
        sys.stdout.flush()
        os._exit(0)

    server.start_io()


class _Editor:
    """Registers the handlers, which depend on what the editor can do."""

    def __init__(self, server: LanguageServer, params: types.InitializeParams) -> None:
        name = params.client_info.name if params.client_info else ""
        options = params.initialization_options
        abilities = params.capabilities.text_document
        has_ghost_text = abilities is not None and abilities.inline_completion is not None
        encoding = ServerCapabilitiesBuilder.choose_position_encoding(params.capabilities)

        self._server = server
        workspace = params.capabilities.workspace
        fixed = Configure(
            name,
            is_menu=not has_ghost_text,
            is_plugin=isinstance(options, dict) and options.get("plugin") is True,
            applies_edits=bool(workspace and workspace.apply_edit),
        )
        self._editor_settings = _with_settings(fixed, options)
        folders = [each.uri for each in params.workspace_folders or ()]
        self._roots = Roots(tuple(folders or filter(None, [params.root_uri])))
        wants_status = isinstance(options, dict) and options.get("status") is True
        notices = Notices(
            server, self._choose_model, is_neovim=name == "Neovim", wants_status=wants_status
        )
        self._notices = notices
        self._connection = Connection(self._snapshot, self._pass_on)
        self._documents = Documents(self._connection, getattr(encoding, "value", encoding))
        self._register_documents()
        self._register_controls()
        completions = Completions(self._connection, self._documents, notices)

        async def inline(params: types.InlineCompletionParams) -> types.InlineCompletionList:
            return await completions.inline(params)

        async def menu(params: types.CompletionParams) -> types.CompletionList:
            return await completions.menu(params)

        @server.feature(next_edits.METHOD)
        async def next_edit(params: Any) -> dict[str, Any]:
            return await next_edits.next_edits(self._connection, self._documents, params)

        if has_ghost_text:
            method = types.TEXT_DOCUMENT_INLINE_COMPLETION
            server.feature(method, types.InlineCompletionOptions())(inline)
        else:
            triggers = types.CompletionOptions(trigger_characters=[".", "(", "[", " "])
            server.feature(types.TEXT_DOCUMENT_COMPLETION, triggers)(menu)

    def _register_documents(self) -> None:
        documents = self._documents
        self._on(types.TEXT_DOCUMENT_DID_OPEN, lambda params: documents.open(params.text_document))
        self._on(types.TEXT_DOCUMENT_DID_CHANGE, self._change)
        self._on(
            types.TEXT_DOCUMENT_DID_CLOSE, lambda each: documents.close(each.text_document.uri)
        )
        self._on(types.NOTEBOOK_DOCUMENT_DID_OPEN, documents.open_notebook)
        self._on(types.NOTEBOOK_DOCUMENT_DID_CHANGE, documents.change_notebook)
        self._on(types.NOTEBOOK_DOCUMENT_DID_CLOSE, documents.close_notebook)

    def _register_controls(self) -> None:
        connection = self._connection
        self._on(types.INITIALIZED, lambda _: self._connect())
        self._on(types.WORKSPACE_DID_CHANGE_CONFIGURATION, self._configure)
        self._on(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, self._change_roots)
        self._on(_CURSOR, self._move_cursor)
        self._on(_INDENTATION, lambda e: self._documents.set_indentation(e.uri, str(e.unit)))
        self._on(_DOWNLOAD, lambda each: connection.send(messages.Download(each.paused is True)))
        self._on(_MEMBERS, self._send_members)
        self._on(_DISMISS, lambda each: connection.send(messages.Dismiss(str(each.uri))))
        self._on(
            _DISMISS_EDIT, lambda each: connection.send(messages.DismissNextEdit(str(each.id)))
        )
        self._on(_CHOOSE_MODEL, lambda each: self._choose_model(each.name))

        @self._server.command(ACCEPTED)
        def accepted(*arguments: Any) -> None:
            connection.send(Accepted(str(arguments[0])))

    def _on(self, method: str, handler: Callable[[Any], None]) -> None:
        # pygls's handlers would keep a second, drifting copy of each buffer.
        self._server.protocol.fm.builtin_features.pop(method, None)
        self._server.feature(method)(lambda params: handler(params))

    def _choose_model(self, name: str) -> None:
        self._connection.send_when_connected(ChooseModel(name))

    def _pass_on(self, notice: Message) -> None:
        match notice:
            case messages.Status():
                self._notices.note_status(notice)
            case messages.Extended(uri):
                self._server.protocol.notify(_EXTENDED, {"uri": uri})
            case messages.Imports() if edit := self._documents.workspace_edit(notice):
                self._server.workspace_apply_edit(types.ApplyWorkspaceEditParams(edit, "Import"))

    def _snapshot(self) -> Iterator[Message]:
        yield self._editor_settings
        yield self._roots
        yield from self._documents.snapshot()

    def _connect(self) -> None:
        if not self._editor_settings.paused:
            self._connection.open()

    def _change(self, params: types.DidChangeTextDocumentParams) -> None:
        self._documents.change(params.text_document, params.content_changes)
        self._connect()

    def _configure(self, params: types.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict):
            section = params.settings.get("ghostfill")
            self._editor_settings = _with_settings(self._editor_settings, section)
            self._connection.send(self._editor_settings)

    def _change_roots(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        removed = {each.uri for each in params.event.removed}
        kept = (uri for uri in self._roots.uris if uri not in removed)
        self._roots = Roots((*kept, *(each.uri for each in params.event.added)))
        self._connection.send(self._roots)

    def _move_cursor(self, params: Any) -> None:
        if buffer := self._documents.buffers.get(params.uri):
            position = types.Position(params.position.line, params.position.character)
            self._connection.send(Cursor(params.uri, buffer.offset(position)))

    def _send_members(self, params: Any) -> None:
        if buffer := self._documents.buffers.get(uri := params.textDocument.uri):
            offset = buffer.offset(types.Position(params.position.line, params.position.character))
            self._connection.send(messages.MemberList(uri, offset, tuple(map(str, params.names))))


def _with_settings(current: Configure, settings: object) -> Configure:
    if not isinstance(settings, dict):
        return current
    languages = settings.get("disabledLanguages")
    return replace(
        current,
        paused=settings.get("paused") is True,
        manual_only=settings.get("manualOnly") is True,
        next_edit=settings.get("nextEdit") is not False,
        disabled_languages=tuple(map(str, languages)) if isinstance(languages, list) else (),
    )
