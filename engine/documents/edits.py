"""Text edits, and the history of the latest ones in a document."""

from collections import deque
from dataclasses import dataclass

from ghostfill.grammars.text import shared_start

_MOST_CHANGES = 16
# A longer change is a paste, a reformat or a reload, and says little about what comes next.
_LONGEST_CHANGE = 2000


@dataclass(frozen=True)
class TextEdit:
    """Replaces the code points from `start` up to `end` with `text`."""

    start: int
    end: int
    text: str

    def apply(self, text: str) -> str:
        return text[: self.start] + self.text + text[self.end :]


@dataclass(frozen=True)
class Change:
    """An edit that was made. `start` is an offset into the text as it stood at that time."""

    start: int
    old: str
    new: str

    @classmethod
    def of(cls, text: str, edit: TextEdit) -> "Change":
        """Only what differs: some editors send a whole line, or the file, for one keystroke."""
        old, new = text[edit.start : edit.end], edit.text
        head = shared_start(old, new)
        old, new = old[head:], new[head:]
        tail = shared_start(old[::-1], new[::-1])
        return cls(edit.start + head, old[: len(old) - tail], new[: len(new) - tail])

    @property
    def end(self) -> int:
        return self.start + len(self.new)

    def touches(self, later: "Change") -> bool:
        return later.start <= self.end and later.start + len(later.old) >= self.start

    def then(self, later: "Change", text: str) -> "Change":
        """Both as one. `text` is the document between the two."""
        start, end = later.start, later.start + len(later.old)
        old = text[start : self.start] + self.old + text[self.end : end]
        new = text[self.start : start] + later.new + text[end : self.end]
        return Change(min(start, self.start), old, new)


class EditHistory:
    """Keystrokes that touch each other are merged into one change."""

    def __init__(self) -> None:
        self._changes: deque[Change] = deque(maxlen=_MOST_CHANGES)
        # The text that was deleted last, even if it had just been typed, and what is in its place.
        self.replacement: Change | None = None

    def recent(self) -> tuple[Change, ...]:
        """The changes that led to the present text, oldest first."""
        return tuple(self._changes)

    def record(self, text: str, edit: TextEdit) -> None:
        """`text` is the document before `edit`."""
        change = Change.of(text, edit)
        if change.old == change.new:
            return
        self._note_replacement(text, edit, change)
        if self._changes and self._changes[-1].touches(change):
            change = self._changes.pop().then(change, text)
        if max(len(change.old), len(change.new)) > _LONGEST_CHANGE:
            # Without this change, the offsets of the earlier ones would lead nowhere.
            self.clear()
        elif change.old != change.new:
            self._changes.append(change)

    def clear(self) -> None:
        self._changes.clear()
        self.replacement = None

    def _note_replacement(self, text: str, edit: TextEdit, change: Change) -> None:
        earlier = self.replacement
        if earlier and earlier.touches(change) and not (earlier.new and change.old):
            self.replacement = earlier.then(change, text)
        else:
            # The first letter that is typed over a selected name may be the one that it had.
            whole = Change(edit.start, text[edit.start : edit.end], edit.text)
            change = whole if len(edit.text) == 1 else change
            self.replacement = change if change.old else None
