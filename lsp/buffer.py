"""A copy of an editor's buffer. pygls's own also splits lines at form feeds, unlike editors."""

import re
from bisect import bisect_right
from itertools import accumulate

from lsprotocol import types

from ghostfill.daemon.link.messages import Edit

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)")
_SURROGATE = re.compile("[\ud800-\udfff]")
# The codec for each position encoding, and the bytes in one of its units.
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Buffer:
    def __init__(self, language: str, text: str, encoding: str, version: int = 0) -> None:
        self.language = language
        self.version = version
        self._codec, self._unit = _UNITS[encoding]
        # Each line with its ending. The last has none, and may be empty.
        self._lines = _split(well_formed(text))
        self.size = len(text)

    @property
    def text(self) -> str:
        return "".join(self._lines)

    def offset(self, position: types.Position) -> int:
        line, column = self._place(position)
        return sum(map(len, self._lines[:line])) + column

    def line_before(self, position: types.Position) -> str:
        line, column = self._place(position)
        return self._lines[line][:column]

    def position(self, offset: int) -> types.Position:
        starts = [0, *accumulate(map(len, self._lines[:-1]))]
        line = bisect_right(starts, offset) - 1
        before = self._lines[line][: offset - starts[line]]
        return types.Position(line, len(before.encode(self._codec)) // self._unit)

    def apply(self, change: types.TextDocumentContentChangeEvent) -> Edit:
        text = well_formed(change.text)
        if isinstance(change, types.TextDocumentContentChangeWholeDocument):
            edit = Edit(0, self.size, text)
            self._lines, self.size = _split(text), len(text)
            return edit
        ends = (change.range.start, change.range.end)
        (first, start), (last, end) = sorted(map(self._place, ends))
        low, high = sorted(map(self.offset, ends))
        edit = Edit(low, high, text)
        self.size += len(text) - (high - low)
        # Re-split the line above too, since its CR may join an inserted LF.
        above = max(first - 1, 0)
        head = "".join(self._lines[above:first]) + self._lines[first][:start]
        lines = _split(head + text + self._lines[last][end:])
        self._lines[above : last + 1] = lines if last == len(self._lines) - 1 else lines[:-1]
        return edit

    def _place(self, position: types.Position) -> tuple[int, int]:
        """Return (line, code point), clamped to the text and rounded down to a whole character."""
        if position.line >= len(self._lines):
            return len(self._lines) - 1, len(self._lines[-1])
        units = self._lines[position.line].rstrip("\r\n").encode(self._codec)
        before = units[: position.character * self._unit].decode(self._codec, errors="ignore")
        return position.line, len(before)


def well_formed(text: str) -> str:
    """Replace lone surrogates with U+FFFD, which has the same width in every encoding."""
    return _SURROGATE.sub("\ufffd", text)


def _split(text: str) -> list[str]:
    last = max(text.rfind("\n"), text.rfind("\r")) + 1
    return [*_LINE.findall(text, 0, last), text[last:]]
