"""A file with its latest edits, and candidates for the next. Lines count from 0."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import accumulate

from ghostfill.grammars.edits.tokens import shared_ends, similarity, words_in
from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.trees import Parsed, parse

Lines = tuple[str, ...]
# Named measurements of a candidate, from which its probability is estimated.
Evidence = dict[str, float]

# Comparing lines takes quadratic time, and a longer one is data or minified code.
LONGEST_LINE = 400
_LEAST_PAIR_SIMILARITY = 0.5


class Source(StrEnum):
    """Where a candidate comes from. The events log records it."""

    REPEAT = "repeat"
    RENAME = "rename"
    REMOVED_NAME = "removed_name"
    UNUSED_IMPORT = "unused_import"
    MISSING_IMPORT = "missing_import"
    SIGNATURE = "signature"
    ENUM = "enum"
    BRACKET = "bracket"
    DIAGNOSTIC = "diagnostic"
    MODEL = "model"
    NEXT_EDIT_MODEL = "next_edit_model"


@dataclass(frozen=True)
class LineEdit:
    """Replaces the lines from `start` up to `end`."""

    start: int
    end: int
    lines: Lines

    @classmethod
    def between(cls, old: Sequence[str], new: Sequence[str], start: int = 0) -> "LineEdit":
        """The smallest edit that turns `old`, which begins at line `start`, into `new`."""
        head, tail = shared_ends(tuple(old), tuple(new))
        return cls(start + head, start + len(old) - tail, tuple(new[head : len(new) - tail]))

    def apply(self, lines: Lines) -> Lines:
        return lines[: self.start] + self.lines + lines[self.end :]


@dataclass(frozen=True)
class Hunk:
    """An edit that was made. `start` is its line in the present text."""

    start: int
    old: Lines
    new: Lines

    @property
    def end(self) -> int:
        return self.start + len(self.new)

    @cached_property
    def pairs(self) -> list[tuple[int, str, str]]:
        """Each changed line's number, with its old text and its new."""
        if len(self.old) == len(self.new):
            found = list(zip(range(self.start, self.end), self.old, self.new, strict=True))
        else:
            found = list(self._likeliest_pairs())
        return [(at, old, new) for at, old, new in found if old.strip() != new.strip()]

    def _likeliest_pairs(self) -> Iterator[tuple[int, str, str]]:
        for old in self.old if self.new else ():
            score, at = max((similarity(old, new), -at) for at, new in enumerate(self.new))
            if score >= _LEAST_PAIR_SIMILARITY:
                yield self.start - at, old, self.new[-at]


@dataclass(frozen=True)
class Diagnostic:
    """An error that the editor shows, from column `start` up to `end` of a line."""

    line: int
    start: int
    end: int
    message: str


@dataclass
class Candidate:
    edit: LineEdit
    source: Source
    evidence: Evidence = field(default_factory=dict)
    # The edit that it follows from.
    cause: Hunk | None = None


@dataclass(eq=False)
class EditedFile:
    language: Language
    lines: Lines
    # The latest first.
    hunks: tuple[Hunk, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    # Any former parse of the file, which makes this one incremental.
    earlier: Parsed | None = None
    _places: dict[str, list[tuple[int, int]]] = field(default_factory=dict)

    @cached_property
    def text(self) -> str:
        return "\n".join(self.lines)

    @cached_property
    def parsed(self) -> Parsed | None:
        return parse(self.language, self.text.encode(), self.earlier)

    @cached_property
    def added_words(self) -> set[str]:
        """The words that the latest edits have put in, and that were not on those lines before."""
        return {
            word for each in self.hunks for word in set(words_in(each.new)) - {*words_in(each.old)}
        }

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(each) + 1 for each in self.lines), initial=0))

    @cached_property
    def _byte_starts(self) -> list[int]:
        if self.text.isascii():
            return self._starts
        return list(accumulate((len(each.encode()) + 1 for each in self.lines), initial=0))

    def edited(self, edit: LineEdit) -> "EditedFile":
        return EditedFile(self.language, edit.apply(self.lines), earlier=self.parsed)

    def before(self, hunk: Hunk) -> "EditedFile | None":
        """The file without that one edit. None if a later edit has changed its lines again."""
        is_intact = self.lines[hunk.start : hunk.end] == hunk.new
        return self.edited(LineEdit(hunk.start, hunk.end, hunk.old)) if is_intact else None

    def line(self, number: int) -> str:
        return self.lines[number] if 0 <= number < len(self.lines) else ""

    def byte_at(self, line: int, column: int = 0) -> int:
        return self._byte_starts[line] + len(self.line(line)[:column].encode())

    def place_of(self, byte: int) -> tuple[int, int]:
        line = min(bisect_right(self._byte_starts, byte), len(self.lines)) - 1
        lead = self.lines[line].encode()[: byte - self._byte_starts[line]]
        return line, len(lead.decode(errors="ignore"))

    def replacing(self, start: int, end: int, text: str) -> LineEdit:
        """The edit that puts `text` in place of a range of bytes."""
        (first, left), (last, right) = self.place_of(start), self.place_of(end)
        new = self.lines[first][:left] + text + self.lines[last][right:]
        return LineEdit.between(self.lines[first : last + 1], new.split("\n"), first)

    def matches(self, pattern: str) -> Iterator[tuple[int, int]]:
        """The line and the column of each match."""
        for found in re.finditer(pattern, self.text):
            line = bisect_right(self._starts, found.start()) - 1
            yield line, found.start() - self._starts[line]

    def places(self, word: str) -> list[tuple[int, int]]:
        """The line and the column of each occurrence of a whole word."""
        if word not in self._places:
            # A pattern that starts with a literal is searched for many times faster.
            self._places[word] = list(self.matches(rf"{word}(?<!\w{word})(?!\w)"))
        return self._places[word]

    def nearest(self, lines: Iterable[int], count: int) -> list[int]:
        """Those of `lines` that are nearest to the latest edit, without any that is too long."""
        here = self.hunks[0].start if self.hunks else 0
        short = {each for each in lines if len(self.lines[each]) <= LONGEST_LINE}
        return sorted(short, key=lambda each: (abs(each - here), -each))[:count]
