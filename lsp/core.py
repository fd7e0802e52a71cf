"""What every dialect shares: the editor's documents and settings, and the link to the daemon."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from lsprotocol import types
from pygls.capabilities import ServerCapabilitiesBuilder
from pygls.lsp.server import LanguageServer

from ghostfill.daemon.link import messages
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.messages import Configure, Message, OfferedEdit, Roots
from ghostfill.daemon.link.preferences import Controls
from ghostfill.grammars.text.edit import Edit
from ghostfill.lsp.connection import Connection
from ghostfill.lsp.documents import Documents
from ghostfill.lsp.notices import Notices
from ghostfill.lsp.projects import Projects
from ghostfill.lsp.protocol import COMMAND_NOTIFICATION

ACCEPTED = "ghostfill.accepted"
_CONTROLS = {
    "suggestInComments": "suggest_in_comments",
    "suggestInStrings": "suggest_in_strings",
    "maxLines": "max_lines",
    "length": "length",
}


class Core:
    def __init__(
        self, server: LanguageServer, params: types.InitializeParams, *, speaks_copilot: bool
    ) -> None:
        given, abilities = params.initialization_options, params.capabilities
        self.options: dict[str, Any] = given if isinstance(given, dict) else {}
        name, options = params.client_info.name if params.client_info else "", self.options
        has_inline = abilities.text_document and abilities.text_document.inline_completion
        self.server = server
        self.settings = Configure(
            name,
            is_menu=not (has_inline or speaks_copilot),
            is_plugin=options.get("plugin") is True,
            edits_other_files=options.get("editsInOtherFiles") is True,
            applies_edits=bool(abilities.workspace and abilities.workspace.apply_edit),
            only_inserts=options.get("insertionsOnly") is True,
        )
        self.connection = Connection(self._snapshot, self._pass_on)
        self.notices = Notices(
            server,
            self.choose_model,
            is_neovim=name == "Neovim",
            wants_status=options.get("status") is True,
        )
        projects = Projects(lambda all_: self.configure(projects=all_), self.notices.warn_once)
        encoding = ServerCapabilitiesBuilder.choose_position_encoding(abilities)
        self.documents = Documents(
            self.connection,
            getattr(encoding, "value", encoding),
            projects,
            reports_accepts=speaks_copilot,
        )
        # Called with the document in which a longer suggestion is ready.
        self.on_extended: Callable[[str], None] = lambda _: None
        folders = [each.uri for each in params.workspace_folders or ()]
        self._roots = Roots(tuple(folders or filter(None, [params.root_uri])))
        # Some editors drop a message that comes before they are initialized.
        self._option_problems: list[str] = []
        self._take_options(options)
        self._register()

    def on(self, method: str, handler: Callable[[Any], object]) -> None:
        """Handle a notification, or a request that is answered at once."""
        # pygls's handlers would keep a second, drifting copy of each buffer.
        self.server.protocol.fm.builtin_features.pop(method, None)
        self.server.feature(method)(lambda params: handler(params))

    def configure(self, **changes: Any) -> None:
        self.settings = msgspec.structs.replace(self.settings, **changes)
        self.connection.send(self.settings)

    def choose_model(self, name: str) -> None:
        self.connection.send_when_connected(messages.ChooseModel(name))

    async def ask(
        self, uri: str, offset: int, is_invoked: bool = False, selected: Edit[str] | None = None
    ) -> tuple[OfferedEdit, ...]:
        started = time.perf_counter()
        ask = messages.Ask(next(self.connection.ids), uri, offset, is_invoked, selected)
        self.documents.buffers[uri].cursor = offset
        self.documents.follow_projects(uri)
        if private := self.documents.why_private(uri):
            reply = messages.Reply(ask.id, silence=private)
        elif uri in self.documents.mirrored:
            reply = await self.connection.ask(ask)
        else:
            reply = messages.Reply(ask.id, silence="document_too_large")
            self.notices.note_too_large(uri)
        self.notices.note_reply(reply, (time.perf_counter() - started) * 1000)
        return reply.suggestions

    def _register(self) -> None:
        documents, on = self.documents, self.on
        on(types.TEXT_DOCUMENT_DID_OPEN, lambda params: documents.open(params.text_document))
        on(types.TEXT_DOCUMENT_DID_CHANGE, self._change)
        on(types.TEXT_DOCUMENT_DID_CLOSE, lambda params: documents.close(params.text_document.uri))
        on(types.NOTEBOOK_DOCUMENT_DID_OPEN, documents.open_notebook)
        on(types.NOTEBOOK_DOCUMENT_DID_CHANGE, documents.change_notebook)
        on(types.NOTEBOOK_DOCUMENT_DID_CLOSE, documents.close_notebook)
        on(types.INITIALIZED, lambda _: self._connect())
        on(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, self._change_roots)
        on(types.WORKSPACE_DID_CHANGE_CONFIGURATION, self._change_configuration)

        @self.server.command(ACCEPTED)
        def accepted(*arguments: Any) -> None:
            self.connection.send(messages.Accepted(str(arguments[0])))

        on(COMMAND_NOTIFICATION, lambda e: e.command == ACCEPTED and accepted(*e.arguments))

    def _pass_on(self, notice: Message) -> None:
        match notice:
            case messages.Status():
                self.notices.note_status(notice)
            case messages.Extended(uri):
                self.on_extended(uri)
            case messages.Imports(uri, above, edits) if buffer := self.documents.buffers.get(uri):
                if buffer.text.string.startswith(above):
                    edit = types.WorkspaceEdit(changes={uri: list(map(buffer.text_edit, edits))})
                    self.server.workspace_apply_edit(types.ApplyWorkspaceEditParams(edit, "Import"))

    def _snapshot(self) -> Iterator[Message]:
        yield from (self.settings, self._roots, *self.documents.snapshot())

    def _connect(self) -> None:
        while self._option_problems:
            self.notices.warn_once(self._option_problems.pop(0))
        if not self.settings.paused:
            self.connection.open()

    def _change(self, params: types.DidChangeTextDocumentParams) -> None:
        self.documents.change(params.text_document, params.content_changes)
        self._connect()

    def _change_configuration(self, params: types.DidChangeConfigurationParams) -> None:
        section = params.settings.get("ghostfill") if isinstance(params.settings, dict) else None
        if isinstance(section, dict):
            self._take_options(section)

    def _take_options(self, options: dict[str, Any]) -> None:
        languages = options.get("disabledLanguages")
        self.configure(
            controls=self._controls_in(options),
            paused=options.get("paused") is True,
            manual_only=options.get("manualOnly") is True,
            next_edit=options.get("nextEdit") is not False,
            disabled_languages=tuple(map(str, languages)) if isinstance(languages, list) else (),
        )

    def _controls_in(self, options: dict[str, Any]) -> Controls:
        controls = Controls()
        for option, name in _CONTROLS.items():
            try:
                controls = controls.with_value(name, options.get(option))
            except UserError as error:
                self._option_problems.append(f"The editor's setting {option} is ignored: {error}.")
        return controls

    def _change_roots(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        removed = {each.uri for each in params.event.removed}
        kept = (uri for uri in self._roots.uris if uri not in removed)
        self._roots = Roots((*kept, *(each.uri for each in params.event.added)))
        self.connection.send(self._roots)
