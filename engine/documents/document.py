"""One file's state, and the frozen snapshot of it that a request carries."""

import itertools
from dataclasses import dataclass, field

from ghostfill.engine.documents.edits import Change, EditHistory, TextEdit
from ghostfill.engine.documents.windows import PromptWindow, WindowSize
from ghostfill.grammars.parsing.trees import Parsed

_ids = itertools.count()


@dataclass(eq=False)
class Document:
    # For a stateless client, only the text around its last cursor.
    text: str = ""
    language: str | None = None
    id: int = field(default_factory=lambda: next(_ids))
    version: int = 0
    history: EditHistory = field(default_factory=EditHistory)
    # The rest only saves time. Each is checked against a request's own text before it is used.
    tree: Parsed | None = None
    # The size of the whole buffer that `tree` came from, since a tree may cover only a part.
    parsed_bytes: int = 0
    # Of the whole text, for next edits.
    whole_tree: Parsed | None = None
    # The most recently used first. A tuple is replaced whole, so any thread may read it.
    windows: dict[WindowSize, tuple[PromptWindow, ...]] = field(default_factory=dict)

    def apply(self, edit: TextEdit, *, is_recorded: bool = True) -> None:
        if is_recorded:
            self.history.record(self.text, edit)
        else:
            self.history.clear()
        self.text = edit.apply(self.text)
        self.version += 1

    def snapshot(self) -> "Snapshot":
        history = self.history
        return Snapshot(self, self.version, self.text, history.recent(), history.replacement)


@dataclass(frozen=True)
class Snapshot:
    """A document at one version. Edits that arrive while a request runs do not change it."""

    document: Document
    version: int
    text: str
    changes: tuple[Change, ...]
    replacement: Change | None = None
