"""Whether an insertion leaves brackets and quotes in balance with the text around it.

The buffer may be broken, or be only a window of its file. So an insertion is judged against the
buffer without it: it may leave no opener unclosed and no closer unmatched that was not so before.
"""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from ghostfill.grammars.automaton import Frame, Scan, Stack, close_outer, in_code, scan, scan_lines
from ghostfill.grammars.language import CLOSERS, Kind, Language
from ghostfill.grammars.text import first_filled_line, indent_of, line_at, line_end, line_start
from ghostfill.grammars.windows.layout import Edges
from ghostfill.grammars.windows.window import Window


@dataclass(frozen=True)
class _Damage:
    unclosed: Counter[Frame]
    strays: Counter[bytes]


class Balance:
    def __init__(self, language: Language, prefix: bytes, suffix: bytes, edges: Edges) -> None:
        self._language = language
        self._damages: dict[bytes, _Damage] = {}
        start, end = line_start(prefix, len(prefix)), line_end(suffix, 0)
        self._line, self._rest = prefix[start:], suffix[:end]
        # Without a language the guesses about strings are too poor to carry across lines.
        above, self._below = (
            (prefix[:start], suffix[end + 1 :]) if language.is_known else (b"", b"")
        )
        self.window = Window(language, prefix, suffix, edges)
        self._line_stack, _ = scan_lines(language, self.window.first, above)
        at_cursor = self.scan(b"")
        self.stack = at_cursor.stack
        self._faults = at_cursor.faults
        self._before = self._damage(self._rest)
        self._hidden_openers = self._count_hidden_openers() if self._before.strays else 0
        self._tolerated = self._before.unclosed - self._owed()

    @property
    def is_line_outside(self) -> bool:
        """Whether the cursor's line surely starts outside all brackets and strings."""
        return not (self._line_stack or self.window.is_cut_above)

    def scan(self, text: bytes) -> Scan:
        """The state after `text`.

        It rescans from the start of the cursor's line, since a delimiter may arrive in pieces.
        """
        return scan(self._language, self._line_stack, self._line + text)

    def allows(self, text: bytes) -> bool:
        """Whether an insertion may begin with `text`: it closes only what is open, and rightly."""
        return not self._language.is_known or self.scan(text).faults <= self._faults

    def fits(self, text: bytes, replaces: int = 0) -> bool:
        """Whether inserting `text`, over `replaces` bytes, leaves the balance no worse."""
        after = self._damage(text + self._rest[replaces:])
        if not self._language.is_known and not self._rest.strip():
            return after.unclosed <= self._before.unclosed
        is_no_worse = (
            after.unclosed <= self._before.unclosed
            and after.strays <= self._before.strays
            and after.strays.total() >= self._hidden_openers
            and not self._ends_unseen_block(text)
        )
        return self.allows(text) and (is_no_worse or self.window.explains(text, replaces))

    def settles(self, text: bytes, replaces: int = 0) -> bool:
        """Whether `text` fits and also closes what the cursor's own line has left open."""
        if not self._language.is_known:
            return True
        is_settled = self._damage(text + self._rest[replaces:]).unclosed <= self._tolerated
        return self.fits(text, replaces) and (is_settled or self.window.explains(text, replaces))

    def is_whole(self, text: bytes, replaces: int = 0) -> bool:
        """Whether nothing is left unbalanced, as far as one can tell in a window."""
        if self.window.explains(text, replaces):
            return True
        # If the lexer started in the wrong state, only the cursor's line can be blamed.
        if self.window.is_misread:
            return self.settles(text, replaces)
        after = self._damage(text + self._rest[replaces:])
        return not (after.unclosed or after.strays or self.window.is_cut(text, replaces))

    def _damage(self, to_line_end: bytes) -> _Damage:
        if to_line_end not in self._damages:
            self._damages[to_line_end] = self._assess(to_line_end)
        return self._damages[to_line_end]

    def _assess(self, to_line_end: bytes) -> _Damage:
        line = self.scan(to_line_end + b"\n")
        outer, below = self._scan_below(line.stack)
        unclosed = [*line.abandoned, *below.abandoned, *below.stack]
        strays = [closer for closer, _ in line.strays]
        strays += [closer for closer, _ in below.strays if not close_outer(outer, closer, unclosed)]
        left_open = (each for each in unclosed + outer if not each.region.may_stay_open)
        return _Damage(Counter(left_open), Counter(strays))

    def _scan_below(self, stack: Stack) -> tuple[list[Frame], Scan]:
        """Plain brackets do not change how text is read, so one scan serves all stacks of them."""
        plain = next(
            (depth for depth, frame in enumerate(stack) if frame.region.kind is not Kind.BRACKET),
            len(stack),
        )
        return list(stack[:plain]), _cached_suffix_scan(self._language, stack[plain:], self._below)

    def _count_hidden_openers(self) -> int:
        """Surplus closers indented less than the cursor's line end blocks above the window."""
        if not self.window.is_cut_above:
            return 0
        _, below = self._scan_below(self.scan(self._rest + b"\n").stack)
        surplus = below.strays[max(len(below.strays) - self._before.strays.total(), 0) :]
        indent = indent_of(self._line)
        return sum(indent_of(line_at(self._below, offset)) < indent for _, offset in surplus)

    def _owed(self) -> Counter[Frame]:
        """What the cursor's line opens, unless the next line looks like its contents or its end."""
        line = self.scan(self._rest + b"\n")
        owed = Counter(line.abandoned)
        following = first_filled_line(self._below)
        indent = indent_of(self._line)
        is_end = following.lstrip().startswith(CLOSERS) and indent_of(following) == indent
        opened = Counter(line.stack) - Counter(self._line_stack)
        # A body may follow a bracket, but a quote that closes nothing is astray.
        is_astray = not in_code(line.stack) and in_code(self.stack)
        if is_astray or (indent_of(following) <= indent and not is_end):
            owed += opened
        return owed

    def _ends_unseen_block(self, text: bytes) -> bool:
        """Whether `text` closes a block that goes on below it and ends beyond the window."""
        last = (self._line + text).rpartition(b"\n")[2]
        return (
            last.strip() == b"}"
            and bool(self._before.unclosed)
            and self._rest.strip() == b""
            and len(self.scan(text).stack) < len(self.stack)
            and indent_of(last) < indent_of(first_filled_line(self._below))
        )


_cached_suffix_scan = lru_cache(maxsize=16)(scan)
