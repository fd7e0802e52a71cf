"""What is known of the names that may follow a dot."""

import re
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, field

from ghostfill.grammars.gap import Gap
from ghostfill.grammars.text.utf8 import is_word_byte

MEMBER = re.compile(rb"(?<=[\w)\]?])\.([A-Za-z_]\w*)")
_NAME = re.compile(rb"\w+")
_NEARBY_BYTES = 100_000
_MOST_OCCURRENCES = 50


@dataclass(frozen=True)
class Members:
    # Sorted: every member that the workspace uses or defines.
    workspace: tuple[bytes, ...] = field(default=(), compare=False, repr=False)
    # From the index, for each variable or module near the cursor. A list may be incomplete.
    by_receiver: Mapping[bytes, tuple[bytes, ...]] = field(default_factory=dict, compare=False)
    # From the editor's other language servers, for the dot just before the cursor.
    at_cursor: tuple[bytes, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.workspace or self.by_receiver or self.at_cursor)

    def lists(self, prefix: bytes, text: bytes) -> bool:
        """False if the editor has a list, and the member that `text` finishes is not in it."""
        name = _NAME.match(prefix[prefix.rfind(b".") + 1 :] + text) if self.at_cursor else None
        return name is None or name[0] in self.at_cursor

    def unknown_in(self, gap: Gap, text: bytes) -> set[int]:
        """Where each member ends that `text` writes, and that seems not to exist."""
        cursor, ends = len(gap.line), set()
        for found in MEMBER.finditer(gap.line + text):
            if self.at_cursor and found.start(1) <= cursor < found.end():
                is_known = found[1] in self.at_cursor
            else:
                is_known = not self.workspace or found.end() <= cursor or self.knows(found[1], gap)
            if not is_known:
                ends.add(found.end() - cursor)
        return ends

    def knows(self, name: bytes, gap: Gap, *, is_whole: bool = True) -> bool:
        """Whether `name` is a name, or else the start of one, in the workspace or in this file."""
        at = bisect_left(self.workspace, name)
        listed = (*self.workspace[at : at + 1], *self.at_cursor)
        if name in listed if is_whole else any(each.startswith(name) for each in listed):
            return True
        # What is being typed on the cursor's line proves nothing.
        end = len(gap.prefix) - len(gap.line)
        return _has_word(gap.prefix, max(end - _NEARBY_BYTES, 0), end, name, is_whole) or _has_word(
            gap.suffix, 0, _NEARBY_BYTES, name, is_whole
        )


def _has_word(text: bytes, start: int, end: int, name: bytes, is_whole: bool) -> bool:
    for _ in range(_MOST_OCCURRENCES):
        if (at := text.find(name, start, end)) < 0:
            return False
        start = at + len(name)
        if not (is_word_byte(text, at - 1) or (is_whole and is_word_byte(text, start))):
            return True
    return True
