"""One file's state, and the frozen snapshot of it that a request carries."""

import itertools
from dataclasses import dataclass, field
from typing import Literal

from ghostfill.engine.documents.edit_log import EditLog
from ghostfill.engine.documents.windows import PromptWindow, WindowSize
from ghostfill.grammars.parsing.trees import Parsed
from ghostfill.grammars.text.edit import Edit

_ids = itertools.count()


@dataclass(eq=False)
class Document:
    # Normalised. A stateless client's document has none: each request brings its own.
    text: str = ""
    log: EditLog = field(default_factory=EditLog)
    id: int = field(default_factory=lambda: next(_ids))
    # Names it among an editor's files, also while it is closed: its path, if it has one.
    key: str = ""
    # The log's clock at its last edit.
    version: int = 0
    # The other fields are caches, which are checked against each request's own text.
    # A keystroke parses only the statements around the cursor, and a next edit the whole text.
    trees: dict[Literal["excerpt", "whole"], Parsed] = field(default_factory=dict)
    # The size of the buffer that the excerpt was taken from.
    parsed_bytes: int = 0
    # The most recently used first. A tuple is replaced whole, so any thread may read it.
    windows: dict[WindowSize, tuple[PromptWindow, ...]] = field(default_factory=dict)
    # The whole lines around an editor's view of it that the model was last given to read.
    screen: bytes = b""

    def apply(self, edit: Edit[str], *, is_recorded: bool = True) -> None:
        self.version = self.log.clock = self.log.clock + 1
        self.text = edit.apply(self.text)
        if is_recorded:
            self.log.record(self.id, edit)
            self.log.documents[self.id] = self
        else:
            self.log.forget(self.id)

    def snapshot(self) -> "Snapshot":
        log = self.log
        others = (
            Snapshot(e, e.text, log.edits_in(e.id), None) for e in log.edited_besides(self.id)
        )
        return Snapshot(
            self, self.text, log.edits_in(self.id), log.replacement_in(self.id), (*others,)
        )


@dataclass(frozen=True)
class Snapshot:
    """Edits that arrive while a request runs do not change it."""

    document: Document
    text: str
    edits: tuple[Edit[str], ...]
    replacement: Edit[str] | None
    # The other documents that were edited last, the latest first.
    elsewhere: tuple["Snapshot", ...] = ()
