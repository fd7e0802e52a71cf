"""One editor's open files and notebooks. Two editors may hold different texts of one file."""

import re
from dataclasses import dataclass

from ghostfill.daemon.config import limits
from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.daemon.link.uris import key_of, name_of
from ghostfill.engine.documents.document import Document
from ghostfill.engine.documents.edit_log import EditLog
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.grammars.text.edit import Edit

_INDENTATION = re.compile(r"\t| {1,16}")
# What an empty document counts for against the limit on open text, in characters.
_OVERHEAD = 1000


@dataclass(eq=False)
class OpenDocument(Document):
    uri: str = ""
    path: str = ""
    language_id: str | None = None
    # One level of indentation, by the editor's settings.
    indent: str = ""


class OpenDocuments(dict[str, OpenDocument]):
    """By URI."""

    def __init__(self) -> None:
        self.notebooks: dict[str, tuple[str, ...]] = {}
        self.log = EditLog()
        self.by_key: dict[str, OpenDocument] = {}

    def open(self, uri: str, language_id: str, text: str) -> None:
        key, path = key_of(uri), name_of(uri)
        named = None if language_id in ("", "unknown") else language_id
        document = OpenDocument(text, self.log, key=key, uri=uri, path=path, language_id=named)
        self[uri] = self.by_key[key] = document

    def close(self, uri: str) -> OpenDocument | None:
        if document := self.pop(uri, None):
            self.by_key.pop(document.key, None)
            self.log.forget(document.id)
        return document

    def uri_of(self, key: str) -> str | None:
        return self.by_key[key].uri if key in self.by_key else None

    def set_indentation(self, uri: str, unit: str) -> None:
        self[uri].indent = unit if _INDENTATION.fullmatch(unit) else ""

    def cells_around(self, uri: str) -> tuple[str, ...]:
        return next((each for each in self.notebooks.values() if uri in each), ())

    def identity(self, uri: str) -> FileIdentity:
        document, is_cell = self[uri], bool(self.cells_around(uri))
        return FileIdentity.of(document.language_id, document.path, document.text, is_cell)

    def text_after(self, uri: str, typed: Edit[str]) -> CursorText:
        """Around the cursor after an edit that is not applied yet. A cell follows earlier ones."""
        document, cells = self[uri], self.cells_around(uri) or (uri,)
        earlier = (self[each] for each in cells[: cells.index(uri)] if each in self)
        texts = (e.text.rstrip() + "\n\n" for e in earlier if e.language_id == document.language_id)
        prefix = "".join(texts) + document.text[: typed.start] + typed.new
        suffix = document.text[typed.end :]
        return CursorText(self.identity(uri), prefix, suffix, document.id, is_whole_file=True)

    def check_size(self) -> None:
        size = sum(len(uri) + len(each.text) + _OVERHEAD for uri, each in self.items())
        if size + sum(map(len, self.notebooks.values())) * _OVERHEAD > limits.EDITOR_CHARACTERS:
            raise ValueError(f"it has over {limits.EDITOR_CHARACTERS:,} characters open")
