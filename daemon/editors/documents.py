"""One editor's view of the document store: its open files and notebooks, and their requests."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import unquote

from ghostfill.daemon.config import limits
from ghostfill.daemon.editors.uris import path_of
from ghostfill.daemon.link.messages import Edit
from ghostfill.engine.core.policy import Policy
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.documents.document import Document
from ghostfill.engine.documents.store import DocumentStore

OWNER = "owner"
_INDENTATION = re.compile(r"\t| {1,16}")
_PAIRS = ("()", "[]", "{}", '""', "''", "``")
# A longer edit is a paste, a format or a reload, and says nothing about the cursor.
_LONGEST_TYPED = 400
# What an empty document counts for against the limit on open text, in characters.
_OVERHEAD = 1000


class EditorDocuments:
    def __init__(self, store: DocumentStore, caller: str) -> None:
        self.notebooks: dict[str, tuple[str, ...]] = {}
        self._indentations: dict[str, str] = {}
        self._store = store
        self._caller = caller
        self._editor_id = uuid.uuid4().hex

    @property
    def by_uri(self) -> Mapping[str, Document]:
        return self._store.open_in(self._editor_id)

    def open(self, uri: str, language: str, text: str) -> None:
        self._store.open(self._editor_id, uri, Document(text, language or None))

    def close(self, uri: str) -> None:
        self._store.close(self._editor_id, uri)
        self._indentations.pop(uri, None)

    def set_indentation(self, uri: str, unit: str) -> None:
        self._indentations[uri] = unit if _INDENTATION.fullmatch(unit) else ""

    def identify(self, uri: str) -> CompletionRequest:
        """A request with just what the privacy rules look at: the path, language and first line."""
        document, plain = self.by_uri[uri], uri.partition("#")[0].partition("?")[0]
        path = str(path_of(plain) or unquote(plain).removeprefix("file://"))
        is_cell = any(uri in cells for cells in self.notebooks.values())
        start = document.text[:200].partition("\n")[0]
        return CompletionRequest(self._caller, start, "", document.language, path, is_cell=is_cell)

    def at(self, uri: str, offset: int) -> CompletionRequest:
        """For the log: the document's text on each side of `offset`."""
        snapshot = self.by_uri[uri].snapshot()
        prefix, suffix = snapshot.text[:offset], snapshot.text[offset:]
        return replace(
            self.identify(uri),
            prefix=self._earlier_cells(uri) + prefix,
            suffix=suffix,
            snapshot=snapshot,
            is_whole_file=True,
        )

    def request(
        self, uri: str, typed: Edit, policy: Policy, *, may_replace: bool
    ) -> CompletionRequest:
        """For the cursor after `typed`, an edit that the document does not hold yet."""
        snapshot = self._store.snapshot(self.by_uri[uri])
        return replace(
            self.identify(uri),
            prefix=self._earlier_cells(uri) + snapshot.text[: typed.start] + typed.text,
            suffix=snapshot.text[typed.end :],
            snapshot=snapshot,
            policy=policy,
            supersedes=True,
            may_replace=may_replace,
            indent=self._indentations.get(uri, ""),
            is_whole_file=True,
        )

    def check_size(self) -> None:
        size = sum(len(uri) + len(each.text) + _OVERHEAD for uri, each in self.by_uri.items())
        if size + sum(map(len, self.notebooks.values())) * _OVERHEAD > limits.EDITOR_CHARACTERS:
            raise ValueError(f"it has over {limits.EDITOR_CHARACTERS:,} characters open")

    def _earlier_cells(self, uri: str) -> str:
        cells = next((each for each in self.notebooks.values() if uri in each), (uri,))
        earlier = (self.by_uri.get(each) for each in cells[: cells.index(uri)])
        language = self.by_uri[uri].language
        return "".join(
            f"{cell.text.rstrip()}\n\n" for cell in earlier if cell and cell.language == language
        )


def cursor_after(edit: Edit) -> int | None:
    """Where typing `edit` leaves the cursor, as far as one can tell."""
    text = edit.text
    if max(len(text), edit.end - edit.start) > _LONGEST_TYPED:
        return None
    if text in _PAIRS:
        return edit.start + 1
    # Enter inside `{}` opens an indented line, and one more for the closer.
    if text.isspace() and text.count("\n") == 2:
        return edit.start + len(text[: text.rindex("\n")].removesuffix("\r"))
    return edit.start + len(text)
