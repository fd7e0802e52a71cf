"""A normalised text with the index of its lines. Lines and columns count from 0."""

from bisect import bisect_right
from collections.abc import Iterable, Sized
from functools import cached_property
from itertools import accumulate

from ghostfill.grammars.text.edit import Edit, Hunk, Lines


class Text:
    def __init__(self, lines: Lines) -> None:
        # What follows the last line end is a line too, even if it is empty.
        self.lines = lines

    @cached_property
    def string(self) -> str:
        return "\n".join(self.lines)

    def line(self, number: int) -> str:
        return self.lines[number] if 0 <= number < len(self.lines) else ""

    def offset(self, line: int, column: int = 0) -> int:
        return min(self._starts[line] + column, self._starts[-1] - 1)

    def place(self, offset: int) -> tuple[int, int]:
        """The line and the column of an offset."""
        line = min(max(bisect_right(self._starts, offset), 1), len(self.lines)) - 1
        return line, min(max(offset - self._starts[line], 0), len(self.lines[line]))

    def byte_at(self, line: int, column: int = 0) -> int:
        return self._byte_starts[line] + len(self.line(line)[:column].encode())

    def place_of_byte(self, byte: int) -> tuple[int, int]:
        line = min(bisect_right(self._byte_starts, byte), len(self.lines)) - 1
        lead = self.lines[line].encode()[: byte - self._byte_starts[line]]
        return line, len(lead.decode(errors="ignore"))

    def hunk(self, start: int, end: int, *lines: str) -> Hunk:
        """The edit that puts `lines` in place of those from `start` up to `end`."""
        return Edit(start, self.lines[start:end], lines)

    @cached_property
    def _starts(self) -> list[int]:
        return _starts_of(self.lines)

    @cached_property
    def _byte_starts(self) -> list[int]:
        return self._starts if self.string.isascii() else _starts_of(map(str.encode, self.lines))


def lines_of(text: str) -> Lines:
    return tuple(text.split("\n"))


def hunk_of(text: str, edit: Edit[str]) -> Hunk:
    """An edit of `text` as the smallest one of whole lines."""
    start, end = text.rfind("\n", 0, edit.start) + 1, text.find("\n", edit.end)
    old = text[start : end if end >= 0 else None]
    new = edit.moved(-start).apply(old)
    return Edit(text.count("\n", 0, start), lines_of(old), lines_of(new)).narrowed()


def _starts_of(lines: Iterable[Sized]) -> list[int]:
    return list(accumulate((len(each) + 1 for each in lines), initial=0))
