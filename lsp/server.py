"""`ghostfill lsp`: the language server's process. It holds no model and no logic."""

import logging
import os
import sys
from importlib.metadata import version

from lsprotocol import types
from pygls.exceptions import JsonRpcMethodNotFound
from pygls.lsp.server import LanguageServer

from ghostfill.lsp.core import Core
from ghostfill.lsp.dialects import copilot, copilot_completions, next_edits, plugin, standard
from ghostfill.lsp.protocol import TolerantProtocol

_USUAL = (standard, next_edits, plugin)
_COPILOT = (copilot, copilot_completions, next_edits)
_ALL_NOTEBOOKS = types.NotebookDocumentSyncOptions(
    notebook_selector=[types.NotebookDocumentFilterWithNotebook(notebook="*")]
)
_log = logging.getLogger(__name__)


class _Server(LanguageServer):
    def report_server_error(self, error: Exception, source: object) -> None:
        """Log the error's type, instead of pygls's default pop-up."""
        # Copilot's clients ask for chat and more, and are told that there is none.
        if not isinstance(error, JsonRpcMethodNotFound):
            _log.error("%s", type(error).__name__)


def run(*, speaks_copilot: bool) -> None:
    # Editors copy standard error into their own logs, and pygls's messages quote the user's code.
    logging.getLogger("pygls").setLevel(logging.CRITICAL)
    server = _Server(
        "ghostfill",
        version("ghostfill"),
        notebook_document_sync=_ALL_NOTEBOOKS,
        protocol_cls=TolerantProtocol,
    )
    protocol = server.protocol
    assert isinstance(protocol, TolerantProtocol)
    protocol.speaks_copilot = speaks_copilot

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        # The handlers depend on what the editor can do.
        core = Core(server, params, speaks_copilot=protocol.speaks_copilot)
        for dialect in _COPILOT if protocol.speaks_copilot else _USUAL:
            dialect.register(core)

    @server.feature(types.EXIT)
    def leave(_params: None) -> None:
        # An orderly exit would wait for the thread that is blocked on standard input.
        sys.stdout.flush()
        os._exit(0)

    server.start_io()
