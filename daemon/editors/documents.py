"""One editor's open documents, and the request that a place in them makes."""

import uuid
from dataclasses import dataclass
from urllib.parse import unquote

from ghostfill.daemon.config import limits
from ghostfill.daemon.link.messages import Edit
from ghostfill.engine.core.request import CompletionRequest, Trigger

OWNER = "owner"
_PAIRS = ("()", "[]", "{}", '""', "''", "``")
# A longer edit is a paste, a format or a reload, and says nothing about the cursor.
_LONGEST_TYPED = 400
# What an empty document costs, in characters.
_OVERHEAD = 1000


@dataclass
class Document:
    language: str
    text: str


class Documents:
    def __init__(self, caller: str) -> None:
        self.by_uri: dict[str, Document] = {}
        self.notebooks: dict[str, tuple[str, ...]] = {}
        self._caller = caller
        self._editor_id = uuid.uuid4().hex

    def request(
        self, uri: str, prefix: str, suffix: str, trigger: Trigger, *, may_replace: bool
    ) -> CompletionRequest:
        document = self.by_uri[uri]
        return CompletionRequest(
            caller=self._caller,
            prefix=self._earlier_cells(uri) + prefix,
            suffix=suffix,
            language=document.language or None,
            filepath=unquote(uri.partition("#")[0]).removeprefix("file://"),
            # Two editors may show one file, each with its own text.
            document=f"{self._editor_id} {uri}",
            trigger=trigger,
            may_replace=may_replace,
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
