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

    @property
    def end(self) -> int:
        return self.start + len(self.new)


class EditHistory:
    """Keystrokes that touch each other are merged into one change."""

    def __init__(self) -> None:
        self._changes: deque[Change] = deque(maxlen=_MOST_CHANGES)

    def recent(self) -> tuple[Change, ...]:
        """The changes that led to the present text, oldest first."""
        return tuple(self._changes)

    def record(self, text: str, edit: TextEdit) -> None:
        """`text` is the document before `edit`."""
        change = _trimmed(Change(edit.start, text[edit.start : edit.end], edit.text))
        if change.old == change.new:
            return
        start, end = change.start, change.start + len(change.old)
        if self._changes and start <= self._changes[-1].end and end >= self._changes[-1].start:
            last = self._changes.pop()
            old = text[start : last.start] + last.old + text[last.end : end]
            new = text[last.start : start] + change.new + text[end : last.end]
            change = Change(min(start, last.start), old, new)
        if max(len(change.old), len(change.new)) > _LONGEST_CHANGE:
            # Without this change, the offsets of the earlier ones would lead nowhere.
            self.clear()
        elif change.old != change.new:
            self._changes.append(change)

    def clear(self) -> None:
        self._changes.clear()


def _trimmed(change: Change) -> Change:
    """Some editors send a whole line, or the whole file, for one keystroke."""
    head = shared_start(change.old, change.new)
    old, new = change.old[head:], change.new[head:]
    tail = shared_start(old[::-1], new[::-1])
    return Change(change.start + head, old[: len(old) - tail], new[: len(new) - tail])
