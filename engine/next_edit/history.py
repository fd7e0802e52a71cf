"""A document's latest edits, which count characters, as hunks of whole lines."""

from dataclasses import replace

from ghostfill.engine.documents.document import Snapshot
from ghostfill.grammars.symbols.source import LONGEST_LINE
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.lines import hunk_of

_MOST_HUNKS = 8
# A larger edit is a paste or a rewrite, which nobody repeats.
_MOST_LINES = 24


def hunks_of(snapshot: Snapshot) -> tuple[Hunk, ...]:
    """The latest first, each at its line in the present text. Those of one line are merged."""
    text, steps = snapshot.text, []
    for edit in reversed(snapshot.edits):
        text = edit.inverse().apply(text)
        steps.append(hunk_of(text, edit))
    merged: list[Hunk] = []
    for hunk in reversed(steps):
        while merged and _overlaps(merged[-1], hunk):
            hunk = merged.pop().then(hunk).narrowed()
        merged += [hunk] if hunk.old != hunk.new else []
    moved: list[Hunk] = []
    for hunk in merged:
        moved = [hunk, *(replace(each, start=hunk.position_after(each.start)) for each in moved)]
    return tuple(filter(_is_small, moved))[:_MOST_HUNKS]


def _overlaps(first: Hunk, then: Hunk) -> bool:
    """Whether `then` changes lines that `first` wrote, or writes where `first` deleted."""
    refills = not first.new and not then.old and then.start == first.start
    return refills or (then.start < first.new_end and first.start < then.end)


def _is_small(hunk: Hunk) -> bool:
    is_short = all(len(each) <= LONGEST_LINE for each in hunk.old + hunk.new)
    return is_short and max(len(hunk.old), len(hunk.new)) <= _MOST_LINES
