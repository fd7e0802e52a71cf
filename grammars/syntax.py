"""The last check on a completion: it must leave the file's syntax no worse."""

from enum import IntEnum

from ghostfill.grammars.python_check import first_error, surrounding_statements
from ghostfill.grammars.text import line_end, line_start, next_non_blank
from ghostfill.grammars.trees import Parsed, parse


class Verdict(IntEnum):
    WORSE = 0
    UNFINISHED = 1  # the gap was an error and still is
    BROKEN_ELSEWHERE = 2
    CLEAN = 3


class SyntaxCheck:
    def __init__(self, before: Parsed, cursor: int) -> None:
        self._before = before
        self._cursor = cursor
        self._errors = before.errors()

    def judge(self, text: bytes, replaces: int = 0) -> Verdict:
        old, cursor = self._before.source, self._cursor
        source = old[:cursor] + text + old[cursor + replaces :]
        after = parse(self._before.language, source, self._before)
        if after is None:
            return Verdict.WORSE
        end = cursor + len(text)
        verdict = self._by_tree(after, end)
        if verdict is not Verdict.WORSE and after.language.name == "python":
            return min(verdict, self._by_python(after, end))
        return verdict

    def _by_tree(self, after: Parsed, end: int) -> Verdict:
        errors = after.errors()
        if not errors:
            return Verdict.CLEAN
        if len(errors) > len(self._errors):
            return Verdict.WORSE
        growth = len(after.source) - len(self._before.source)
        earlier = {
            (start + growth * (start > self._cursor), stop + growth * (stop >= self._cursor))
            for start, stop in self._errors
        }
        near = [error for error in errors if self._touches(error, after.source, end)]
        was_broken_here = any(
            self._touches(error, self._before.source, self._cursor) for error in self._errors
        )
        if near and not was_broken_here and not earlier.issuperset(near):
            return Verdict.WORSE
        # An error that spans the gap but starts and ends far from it is a window's cut edge.
        is_elsewhere = earlier.issuperset(errors) and not any(
            self._touches((edge, edge), after.source, end) for error in near for edge in error
        )
        return Verdict.BROKEN_ELSEWHERE if is_elsewhere or not near else Verdict.UNFINISHED

    def _by_python(self, after: Parsed, end: int) -> Verdict:
        growth = len(after.source) - len(self._before.source)
        start, stop = surrounding_statements(after, self._cursor, end)
        error = first_error(after.source, start, stop)
        if error is None:
            return Verdict.CLEAN
        earlier = first_error(self._before.source, start, stop - growth)
        if earlier is None:
            return Verdict.WORSE
        shift = growth * (earlier.line_offset > self._cursor)
        is_same = (error.message, error.line_offset) == (
            earlier.message,
            earlier.line_offset + shift,
        )
        if is_same and not self._touches((error.line_offset,) * 2, after.source, end):
            return Verdict.BROKEN_ELSEWHERE
        return Verdict.UNFINISHED

    def _touches(self, error: tuple[int, int], source: bytes, end: int) -> bool:
        """Whether `error` lies on the insertion's lines or at the start of the line after them."""
        first = line_start(source, self._cursor)
        last = next_non_blank(source, line_end(source, end))
        return error[0] <= last and error[1] >= first
