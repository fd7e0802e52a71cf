"""The final check on a completion is that it leaves the file's syntax no worse.

The gap is the insertion point. A window is a buffer that holds only part of its file, so errors at
its edges are expected.
"""

import math
import re
import time
from enum import IntEnum
from functools import cached_property

from ghostfill.grammars.automaton import in_code, is_balanced
from ghostfill.grammars.balance import Balance
from ghostfill.grammars.parsing.blocks import enclosing_block, is_block_clean
from ghostfill.grammars.parsing.early_errors import early_errors
from ghostfill.grammars.parsing.lexical import is_left_unfinished
from ghostfill.grammars.parsing.python_check import (
    PythonError,
    first_error,
    is_simple_line,
    surrounding_statements,
)
from ghostfill.grammars.parsing.trees import Parsed, parse
from ghostfill.grammars.text.utf8 import (
    first_filled_line,
    indent_of,
    line_at,
    line_end,
    line_start,
    next_non_blank,
    with_neighbours,
)

# A window's two edges explain two errors. With more, its parse tree is unreliable.
_MOST_EDGE_ERRORS = 2
_MOST_ERRORS_ABOVE = 8
# A wrong header shows as an error only so many lines into the block that follows it.
_NEAR_LINES = 3
_AHEAD_BYTES = 8000
# The parsing time for all texts tried in one gap. After it, bracket balance alone decides.
_LIMIT_S = 2.0


class Verdict(IntEnum):
    WORSE = 0
    UNFINISHED = 1  # the gap was an error and still is
    BROKEN_ELSEWHERE = 2
    CLEAN = 3


class SyntaxCheck:
    def __init__(self, before: Parsed, cursor: int, balance: Balance, *, must_parse: bool) -> None:
        """Without `must_parse`, a verdict need only tell `WORSE` from the rest, at less cost."""
        self._must_parse = must_parse
        self._before = before
        self._cursor = cursor
        self._balance = balance
        self._verdicts: dict[tuple[bytes, int], Verdict | None] = {}
        self._spent_s = 0.0

    def judge(self, text: bytes, replaces: int = 0) -> Verdict:
        """Where the parser cannot judge, bracket balance decides."""
        if self.can_judge(text, replaces):
            return self._verdicts[text, replaces] or Verdict.WORSE
        return self._balances_verdict(text, replaces)

    def can_judge(self, text: bytes, replaces: int = 0) -> bool:
        if (text, replaces) not in self._verdicts and self._spent_s < _LIMIT_S:
            started = time.thread_time()
            self._verdicts[text, replaces] = self._judge(text, replaces)
            self._spent_s += time.thread_time() - started
        return self._verdicts.get((text, replaces)) is not None

    @cached_property
    def _errors(self) -> list[tuple[int, int]]:
        return self._before.errors()

    def _judge(self, text: bytes, replaces: int) -> Verdict | None:
        old, cursor = self._before.written, self._cursor
        source = old[:cursor] + text + old[cursor + replaces :]
        after = parse(self._before.language, source, self._before)
        if after is None:
            return None
        end = cursor + len(text)
        sources = self._before.source, after.source
        if is_left_unfinished(self._balance, sources, text, replaces, must_parse=self._must_parse):
            return Verdict.UNFINISHED
        verdict = self._grammars_verdict(after, text, replaces)
        # A window may hide the loop or the function that a statement needs.
        is_cut = self._balance.window.is_cut_above
        # Asked for, a text must also mend what follows it, such as a `fi` that lacks its `if`.
        looks_ahead = self._must_parse and not after.tree.root_node.has_error
        last = enclosing_block(after, cursor, end)[1] if looks_ahead else end
        early = [] if is_cut else [*early_errors(after, cursor, end, min(last, end + _AHEAD_BYTES))]
        # Only a macro or a directive can make up for such an error.
        has_macros = after.language.has_preprocessor
        if early and not (has_macros and _is_near_unjudged(after, cursor, end)):
            is_unfinished = all(each.is_unfinished for each in early)
            return min(verdict, Verdict.UNFINISHED if is_unfinished else Verdict.WORSE)
        least = Verdict.BROKEN_ELSEWHERE if self._must_parse else Verdict.UNFINISHED
        return verdict if verdict >= least or not self._is_beyond_grammar(after, end) else None

    def _is_beyond_grammar(self, after: Parsed, end: int) -> bool:
        """Return whether the errors may come from syntax that the grammar lacks."""
        source = after.source
        # With its brackets balanced, a text cannot be to blame for an error that is far from it.
        is_blameless = after.language.has_braces and self._errors and after.tree.root_node.has_error
        near = self._cursor, end
        for _ in range(_NEAR_LINES):
            near = with_neighbours(source, self._cursor, near[1])
        if is_blameless and after.is_well_read(*near):
            return True
        top, bottom = enclosing_block(after, self._cursor, end)
        errors = [each for each in after.errors() if each[0] <= bottom and each[1] >= top]
        if after.language.name == "python":
            error = first_error(source, *surrounding_statements(after, self._cursor, end))
            errors += [(error.line_offset,) * 2] if error else []
        places = [(self._cursor, end), *errors[:_MOST_ERRORS_ABOVE]]
        return any(_is_near_unjudged(after, *each) for each in places)

    def _balances_verdict(self, text: bytes, replaces: int) -> Verdict:
        balance = self._balance
        is_whole = balance.is_whole(text, replaces)
        # Macros and `#if` branches defeat the reading of a window's indentation.
        if not is_whole and self._before.language.has_preprocessor:
            is_neutral = balance.scan(text).stack == balance.stack and not replaces
            is_whole = is_neutral and balance.window.is_cut(text) and balance.closes_line(text)
        return Verdict.BROKEN_ELSEWHERE if is_whole else Verdict.UNFINISHED

    def _grammars_verdict(self, after: Parsed, text: bytes, replaces: int) -> Verdict:
        end = self._cursor + len(text)
        window = self._balance.window
        if self._is_above_unparsable():
            return self._balances_verdict(text, replaces)
        verdict = self._parsers_verdict(after, end, is_window=False)
        if verdict < Verdict.BROKEN_ELSEWHERE and window.is_cut(text, replaces):
            verdict = self._parsers_verdict(after, end, is_window=True)
        # A parser may report a missing bracket far from its place, or pair it with a window's edge.
        is_in_doubt = verdict is Verdict.BROKEN_ELSEWHERE or (
            verdict is Verdict.CLEAN and window.is_cut_above
        )
        if is_in_doubt and not self._balance.is_whole(text, replaces):
            verdict = Verdict.UNFINISHED
        still_broken = self._errors and after.tree.root_node.has_error
        if (
            verdict < Verdict.BROKEN_ELSEWHERE
            and still_broken
            and not _leaves_block_open(after.source, end)
            and is_block_clean(after, self._cursor, end)
        ):
            return Verdict.BROKEN_ELSEWHERE
        return verdict

    def _is_above_unparsable(self) -> bool:
        """Return whether the text above is not code, as when a window starts inside a string."""
        if not self._balance.window.may_be_cut_above:
            return False
        return sum(stop < self._cursor for _, stop in self._errors) > _MOST_ERRORS_ABOVE

    def _parsers_verdict(self, after: Parsed, end: int, *, is_window: bool) -> Verdict:
        """Combine both parsers' verdicts, leniently in a window, whose edge errors can spread."""
        verdict = self._tree_verdict(after, end, is_window)
        if after.language.name != "python":
            return verdict
        # tree-sitter takes a lone `if` for a name, and so sees a new error in `if a`.
        if verdict is Verdict.WORSE and self._was_python_unfinished():
            verdict = Verdict.UNFINISHED
        return verdict and min(verdict, self._python_verdict(after, end, is_window))

    def _was_python_unfinished(self) -> bool:
        before, cursor = self._before, self._cursor
        error = first_error(before.source, *surrounding_statements(before, cursor, cursor))
        return error is not None and error.line_offset == line_start(before.source, cursor)

    def _tree_verdict(self, after: Parsed, end: int, is_window: bool) -> Verdict:
        errors = after.errors()
        if not errors:
            return Verdict.CLEAN
        is_cut_above = self._balance.window.is_cut_above
        if not self._errors and not (is_window and self._may_expose_window_edge(after, end)):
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
        if is_window:
            is_own = any(self._is_caused_by_insertion(after, end, *each) for each in near)
            is_readable = len(self._errors) <= _MOST_EDGE_ERRORS and not was_broken_here
            frames = self._balance.scan(after.source[self._cursor : end]).stack
            is_code = all(each.region.holds_code for each in self._balance.stack + frames)
            if is_own and is_readable and is_code:
                return Verdict.WORSE
            # If every error touches the gap and ends there, the window's edges did not cause them.
            is_local = len(near) == len(errors) and all(
                stop < line_end(after.source, end) + 2 for _, stop in near
            )
            is_caused_by_gap = is_local and not is_cut_above
            return Verdict.UNFINISHED if is_caused_by_gap else Verdict.BROKEN_ELSEWHERE
        is_new_here = near and not was_broken_here and not earlier.issuperset(near)
        if is_new_here or len(errors) > len(self._errors):
            return Verdict.WORSE
        # A block that the gap leaves open shows as an error at the end of the file. So does a
        # brace in two branches of a preprocessor, where the automaton is the better judge.
        last = len(after.source.rstrip()) if not after.language.has_preprocessor else math.inf
        is_elsewhere = earlier.issuperset(errors) and not any(
            edge >= last or self._touches((edge, edge), after.source, end)
            for error in errors
            for edge in error
        )
        return Verdict.BROKEN_ELSEWHERE if is_elsewhere else Verdict.UNFINISHED

    def _is_caused_by_insertion(self, after: Parsed, end: int, start: int, stop: int) -> bool:
        """Return whether an error is inside the insertion and not due to a block opened above."""
        source, continues = after.source, after.language.continuation
        if start < self._cursor or stop > end:
            return False
        if not self._balance.window.is_cut_above:
            return True
        # A class's members, an `else` and an `end` are all errors without their headers.
        is_outermost = indent_of(line_at(source, start)) <= indent_of(first_filled_line(source))
        is_new_line = b"\n" in source[self._cursor : start + 1]
        return not (is_outermost and is_new_line) and not (
            continues and continues.search(source, start, stop)
        )

    def _may_expose_window_edge(self, after: Parsed, end: int) -> bool:
        """Return whether the insertion may expose the cut in a window that parsed by chance."""
        balance = self._balance
        if balance.scan(after.source[self._cursor : end]).stack != balance.stack:
            return True
        below = after.source[line_end(after.source, end) :].split(b"\n")
        # Lua's parser, for one, takes a lone `end` for a name.
        is_lenient = not (in_code(balance.stack) and after.language.has_braces)
        is_hidden = balance.window.is_cut_above and is_lenient
        return is_hidden or all(indent_of(line) > 0 for line in below if line.strip())

    def _python_verdict(self, after: Parsed, end: int, is_window: bool) -> Verdict:
        growth = len(after.source) - len(self._before.source)
        start, stop = self._standalone_line(after, end) or surrounding_statements(
            after, self._cursor, end
        )
        error = first_error(after.source, start, stop, is_window=is_window)
        if error is None:
            return Verdict.CLEAN
        is_here = self._touches((error.line_offset,) * 2, after.source, end)
        if is_window and self._is_at_an_edge(error, after, end):
            return Verdict.BROKEN_ELSEWHERE
        earlier = first_error(self._before.source, start, stop - growth, is_window=is_window)
        if earlier is None:
            return Verdict.WORSE
        shift = growth * (earlier.line_offset > self._cursor)
        is_same = (error.message, error.line_offset - shift) == (
            earlier.message,
            earlier.line_offset,
        )
        if (is_same or self._balance.window.is_cut_above) and not is_here:
            return Verdict.BROKEN_ELSEWHERE
        # A new block header may still lack its body, but any other indentation error is rejected.
        is_header = after.source[:end].endswith(b":") and "after" in error.message
        is_misplaced = error.is_indentation and not is_header
        return Verdict.WORSE if is_misplaced else Verdict.UNFINISHED

    def _is_at_an_edge(self, error: PythonError, after: Parsed, end: int) -> bool:
        if error.line_offset > end and (error.is_on_last_line or error.is_unbalanced):
            return True
        text = after.source[self._cursor : end]
        replaces = len(text) + len(self._before.source) - len(after.source)
        return error.is_unbalanced and self._balance.window.explains(text, replaces)

    def _standalone_line(self, after: Parsed, end: int) -> tuple[int, int] | None:
        """Return the insertion's line if it can be parsed alone, which is much cheaper."""
        source, balance = after.source, self._balance
        start, stop = line_start(source, self._cursor), line_end(source, end)
        lines = (
            source[start : self._cursor],
            source[start:stop],
            line_at(self._before.source, start),
        )
        is_alone = (
            not self._must_parse
            and balance.is_line_outside
            and not source.endswith(b"\\\n", 0, start)
        )
        is_simple = is_alone and all(map(is_simple_line, lines))
        return (
            (start, stop) if is_simple and is_balanced(after.language, lines[1] + b"\n") else None
        )

    def _touches(self, error: tuple[int, int], source: bytes, end: int) -> bool:
        """Return whether `error` overlaps the insertion's lines or the start of the next line."""
        first = line_start(source, self._cursor)
        last = next_non_blank(source, line_end(source, end))
        return error[0] <= last and error[1] >= first


def _is_near_unjudged(parsed: Parsed, start: int, end: int) -> bool:
    """Whether these lines or their neighbours hold syntax that the grammar lacks."""
    pattern, source = parsed.language.unjudged, parsed.source
    return bool(pattern and pattern.search(source, *with_neighbours(source, start, end)))


def _leaves_block_open(source: bytes, end: int) -> bool:
    """Whether an indented `}` at `end` is the last before the top level goes on."""
    line, following = line_at(source, end), first_filled_line(source, line_end(source, end))
    return (
        line.strip() == b"}" and indent_of(line) > 0 and not re.match(rb"[\s}#)]|\w+:", following)
    )
