"""The editor's open buffers and notebooks, mirrored to the daemon."""

from collections.abc import Iterator, Sequence

from lsprotocol import types

from ghostfill.daemon.link import messages
from ghostfill.daemon.link.messages import Cells, Change, Close, Indentation, Message, Open
from ghostfill.daemon.link.uris import name_of
from ghostfill.lsp.buffer import EditorBuffer
from ghostfill.lsp.connection import Connection
from ghostfill.lsp.projects import Projects


class Documents:
    def __init__(
        self, connection: Connection, encoding: str, projects: Projects, *, reports_accepts: bool
    ) -> None:
        self.buffers: dict[str, EditorBuffer] = {}
        # The URIs that the daemon has. The other buffers are too large, or private.
        self.mirrored: set[str] = set()
        self._notebooks: dict[str, list[str]] = {}
        self._indentations: dict[str, Indentation] = {}
        self._connection = connection
        self._encoding = encoding
        self._projects = projects
        self._reports_accepts = reports_accepts

    def snapshot(self) -> Iterator[Message]:
        # Only now is it known whether the daemon is a remote one.
        self.mirrored = {uri for uri in self.mirrored if not self.why_private(uri)}
        for uri, buffer in self.buffers.items():
            if uri in self.mirrored:
                yield Open(uri, buffer.language, buffer.text.string)
        yield from self._indentations.values()
        for uri, cells in self._notebooks.items():
            yield Cells(uri, tuple(cells))

    def open(self, item: types.TextDocumentItem) -> None:
        language = str(getattr(item.language_id, "value", item.language_id))
        self.buffers[item.uri] = EditorBuffer(language, item.text, self._encoding, item.version)
        self._projects.read([item.uri])
        self._send_whole(item.uri)

    def why_private(self, uri: str) -> str | None:
        """Why the daemon is not sent this open document, if that is for privacy."""
        remote, language = self._connection.remote, self.buffers[uri].language
        if remote and not remote.may_have(name_of(uri), language):
            return "secret_file"
        return "excluded" if self._projects.excludes(uri) else None

    def follow_projects(self, uri: str) -> None:
        """A project's file may have changed since this document was last used."""
        for each in self._projects.refresh(uri, self.buffers):
            self._send_whole(each)

    def change(
        self,
        document: types.VersionedTextDocumentIdentifier,
        changes: Sequence[types.TextDocumentContentChangeEvent],
    ) -> None:
        if buffer := self.buffers.get(uri := document.uri):
            buffer.version = document.version
            self.follow_projects(uri)
            if not (edits := buffer.apply(changes)):
                return
            self._connection.abandon(uri)
            is_small = (
                sum(len(each.old) + len(each.new) for each in edits) <= messages.LARGEST_DOCUMENT
            )
            if uri in self.mirrored and is_small and self._may_send(uri):
                is_resent = isinstance(changes[-1], types.TextDocumentContentChangeWholeDocument)
                self._connection.send(Change(uri, edits, is_resent and self._reports_accepts))
            else:
                self._send_whole(uri)

    def close(self, uri: str) -> None:
        self.buffers.pop(uri, None)
        self.mirrored.discard(uri)
        self._indentations.pop(uri, None)
        self._connection.abandon(uri)
        self._connection.send(Close(uri))
        self._projects.forget(uri)

    def buffer_with(self, uri: str, text: str | None) -> EditorBuffer | None:
        """The open buffer, or one for a closed file. None if the open one has another text."""
        buffer = self.buffers.get(uri) or EditorBuffer("", text or "", self._encoding)
        return buffer if text in (None, buffer.text.string) else None

    def set_indentation(self, uri: str, unit: str) -> None:
        if uri in self.buffers and self._indentations.get(uri) != Indentation(uri, unit):
            self._indentations[uri] = Indentation(uri, unit)
            self._connection.send(self._indentations[uri])

    def open_notebook(self, params: types.DidOpenNotebookDocumentParams) -> None:
        for item in params.cell_text_documents:
            self.open(item)
        notebook = params.notebook_document
        self._set_cells(notebook.uri, [cell.document for cell in notebook.cells])

    def change_notebook(self, params: types.DidChangeNotebookDocumentParams) -> None:
        if (changes := params.change.cells) is None:
            return
        if structure := changes.structure:
            for closed in structure.did_close or ():
                self.close(closed.uri)
            for item in structure.did_open or ():
                self.open(item)
            cells, splice = self._notebooks.get(params.notebook_document.uri, []), structure.array
            added = [cell.document for cell in splice.cells or ()]
            cells[splice.start : splice.start + splice.delete_count] = added
            self._set_cells(params.notebook_document.uri, cells)
        for content in changes.text_content or ():
            self.change(content.document, content.changes)

    def close_notebook(self, params: types.DidCloseNotebookDocumentParams) -> None:
        for cell in params.cell_text_documents:
            self.close(cell.uri)
        self._set_cells(params.notebook_document.uri, [])

    def _send_whole(self, uri: str) -> None:
        if self._may_send(uri):
            self.mirrored.add(uri)
            self._connection.send(
                Open(uri, self.buffers[uri].language, self.buffers[uri].text.string)
            )
            if uri in self._indentations:
                self._connection.send(self._indentations[uri])
        elif uri in self.mirrored:
            self.mirrored.remove(uri)
            self._connection.send(Close(uri))

    def _may_send(self, uri: str) -> bool:
        total = sum(len(self.buffers[each].text.string) for each in self.mirrored | {uri})
        is_small = len(self.buffers[uri].text.string) <= messages.LARGEST_DOCUMENT
        return is_small and total <= messages.ALL_DOCUMENTS and not self.why_private(uri)

    def _set_cells(self, notebook: str, cells: list[str]) -> None:
        self._notebooks[notebook] = cells
        self._connection.send(Cells(notebook, tuple(cells)))
