"""The latest edits in all of one editor's documents, in the order in which they were made."""

import asyncio
from collections import deque
from itertools import islice
from typing import Any, NamedTuple

from ghostfill.engine.documents.refactorings import Refactoring
from ghostfill.grammars.text.edit import Edit

EDITS_OF_ONE_DOCUMENT = 16
_MOST_ENTRIES = 256
# Another document's edits count while they are among this many of the latest.
_RECENT_ENTRIES, _OTHER_DOCUMENTS = 32, 3
# A longer edit is a paste, a reformat or a reload, and says little about what comes next.
_LONGEST_EDIT = 2000


class LoggedEdit(NamedTuple):
    clock: int
    document_id: int
    # Its offset is in the text as it stood at that time.
    edit: Edit[str]


class EditLog:
    """Keystrokes that touch each other are merged into one edit."""

    def __init__(self) -> None:
        # Counts every edit, including those that are not kept.
        self.clock = 0
        self.entries: deque[LoggedEdit] = deque(maxlen=_MOST_ENTRIES)
        # Each `Document` that has entries, by its id.
        self.documents: dict[int, Any] = {}
        # The latest first. Only the holder of the lock changes them.
        self.refactorings: list[Refactoring] = []
        self.tracking = asyncio.Lock()
        self._replacement: LoggedEdit | None = None

    def edited_besides(self, document_id: int) -> list[Any]:
        recent = dict.fromkeys(
            e.document_id for e in islice(reversed(self.entries), _RECENT_ENTRIES)
        )
        return [self.documents[each] for each in recent if each != document_id][:_OTHER_DOCUMENTS]

    def edits_in(self, document_id: int) -> tuple[Edit[str], ...]:
        """The edits that led to the document's present text, oldest first."""
        own = tuple(each.edit for each in self.entries if each.document_id == document_id)
        return own[-EDITS_OF_ONE_DOCUMENT:]

    def replacement_in(self, document_id: int) -> Edit[str] | None:
        """The text that was deleted last, even if it had just been typed, and what replaces it."""
        last = self._replacement
        return last.edit if last and last.document_id == document_id else None

    def record(self, document_id: int, made: Edit[str]) -> None:
        # Some editors send a whole line, or the file, for one keystroke.
        if (edit := made.narrowed()).old == edit.new:
            return
        self._note_replacement(document_id, made, edit)
        last = next((e for e in reversed(self.entries) if e.document_id == document_id), None)
        if last and last.edit.touches(edit):
            self.entries.remove(last)
            edit = last.edit.then(edit)
        if max(len(edit.old), len(edit.new)) > _LONGEST_EDIT:
            # Without this edit, the offsets of the earlier ones would lead nowhere.
            self.forget(document_id)
        elif edit.old != edit.new:
            self.entries.append(LoggedEdit(self.clock, document_id, edit))

    def forget(self, document_id: int) -> None:
        kept = (each for each in self.entries if each.document_id != document_id)
        self.entries = deque(kept, _MOST_ENTRIES)
        self.documents.pop(document_id, None)
        if self.replacement_in(document_id):
            self._replacement = None

    def _note_replacement(self, document_id: int, made: Edit[str], edit: Edit[str]) -> None:
        earlier = self.replacement_in(document_id)
        if earlier and earlier.touches(edit) and not (earlier.new and edit.old):
            edit = earlier.then(edit)
        elif len(made.new) == 1:
            # The first letter that is typed over a selected name may be the one that it had.
            edit = made
        self._replacement = LoggedEdit(self.clock, document_id, edit) if edit.old else None
