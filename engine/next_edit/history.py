"""A document's changes, which count characters, as hunks of whole lines."""

from dataclasses import replace

from ghostfill.engine.documents.document import Snapshot
from ghostfill.engine.next_edit.layout import split_lines
from ghostfill.grammars.edits.model import LONGEST_LINE, Hunk, LineEdit

_MOST_HUNKS = 8
# A larger edit is a paste or a rewrite, which nobody repeats.
_MOST_LINES = 24


def hunks_of(snapshot: Snapshot) -> tuple[Hunk, ...]:
    """The latest first. Changes that follow each other on one line are one hunk."""
    text, steps = snapshot.text, []
    for change in reversed(snapshot.changes):
        # One more line on each side is taken, since a change may split a CR from its LF.
        start = text.rfind("\n", 0, max(change.start - 1, 0)) + 1
        end = text.find("\n", change.end + 1) + 1 or len(text)
        earlier = text[start : change.start] + change.old + text[change.end : end]
        old, new = split_lines(earlier), split_lines(text[start:end])
        edit = LineEdit.between(old, new, first := _count_breaks(text, start))
        steps.append(Hunk(edit.start, old[edit.start - first : edit.end - first], edit.lines))
        text = text[:start] + earlier + text[end:]
    merged: list[Hunk] = []
    for hunk in reversed(steps):
        while merged and _overlaps(merged[-1], hunk):
            hunk = _joined(merged.pop(), hunk)
        merged += [hunk] if hunk.old != hunk.new else []
    return tuple(filter(_is_small, _in_present_text(merged)))[:_MOST_HUNKS]


def _count_breaks(text: str, end: int) -> int:
    return text.count("\n", 0, end) + text.count("\r", 0, end) - text.count("\r\n", 0, end)


def _overlaps(first: Hunk, then: Hunk) -> bool:
    """Whether `then` changes lines that `first` wrote, or writes where `first` deleted."""
    end = then.start + len(then.old)
    if not (first.new and then.old):
        is_inside = first.start < then.start < first.end or then.start < first.start < end
        return is_inside or (not first.new and not then.old and then.start == first.start)
    return then.start < first.end and first.start < end


def _joined(first: Hunk, then: Hunk) -> Hunk:
    start, end = then.start, then.start + len(then.old)
    old = then.old[: max(first.start - start, 0)] + first.old + then.old[first.end - start :]
    new = first.new[: max(start - first.start, 0)] + then.new + first.new[end - first.start :]
    edit = LineEdit.between(old, new)
    return Hunk(min(first.start, start) + edit.start, old[edit.start : edit.end], edit.lines)


def _in_present_text(hunks: list[Hunk]) -> list[Hunk]:
    """Each hunk, the latest first, moved by those that were made after it."""
    moved = []
    for number, hunk in enumerate(hunks):
        start = hunk.start
        for later in hunks[number + 1 :]:
            if later.start + len(later.old) <= start:
                start += len(later.new) - len(later.old)
            elif later.start < start:
                start = later.start
        moved.append(replace(hunk, start=start))
    return moved[::-1]


def _is_small(hunk: Hunk) -> bool:
    is_short = all(len(each) <= LONGEST_LINE for each in hunk.old + hunk.new)
    return is_short and max(len(hunk.old), len(hunk.new)) <= _MOST_LINES
