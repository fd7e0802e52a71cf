"""This module checks that an insertion keeps brackets and quotes balanced with the text around it.

The buffer may already be broken, or be only a window (an excerpt) of its file. So the check is
relative: an insertion may add no unclosed opener and no unmatched closer.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from ghostfill.grammars.automaton import Frame, Scan, Stack, close_outer, in_code, scan, scan_lines
from ghostfill.grammars.language import CLOSERS, Kind, Language
from ghostfill.grammars.text import first_filled_line, indent_of, line_at, line_end, line_start
from ghostfill.grammars.windows.layout import Edges
from ghostfill.grammars.windows.window import Window

# Keeping every start of a longer text would take memory that grows with its square.
_REMEMBERED_BYTES = 500
# Without a grammar, a file is not narrowed to an excerpt, so only this much below is read.
_LOOSE_BYTES = 8000
_CLOSING = re.compile(rb"[ \t]*+(?:[)\]}]|/>|</[\w.:-]{0,80}>)[)\]};,]*+")


@dataclass(frozen=True)
class _Imbalance:
    unclosed: Counter[Frame]
    strays: Counter[bytes]
    # Those of the strays that are below the insertion's last line.
    strays_below: Counter[bytes]


class Balance:
    def __init__(self, language: Language, prefix: bytes, suffix: bytes, edges: Edges) -> None:
        self._language = language
        self._scans: dict[bytes, Scan] = {}
        self._imbalances: dict[bytes, _Imbalance] = {}
        start, end = line_start(prefix, len(prefix)), line_end(suffix, 0)
        self._line, self._rest = prefix[start:], suffix[:end]
        above, self._below = prefix[:start], suffix[end + 1 :]
        if not language.is_known:
            self._below = self._below[: line_end(self._below, _LOOSE_BYTES) + 1]
        if language.is_prose:  # no pair spans paragraphs
            above, self._below = above.rpartition(b"\n\n")[2], self._below.partition(b"\n\n")[0]
        self.window = Window(language, prefix, suffix, edges)
        self._line_stack, _ = scan_lines(language, self.window.first, above)
        at_cursor = self.scan(b"")
        self.stack = at_cursor.stack
        self._faults = at_cursor.faults
        self._before = self._imbalance(self._rest)
        self._hidden_openers = self._count_hidden_openers() if self._before.strays else 0
        self._tolerated = self._before.unclosed - self._must_close()

    @property
    def is_line_outside(self) -> bool:
        """This is true if the cursor's line is known to start outside all brackets and strings."""
        return not (self._line_stack or self.window.is_cut_above)

    def scan(self, text: bytes) -> Scan:
        """Return the automaton's state after inserting `text`.

        It rescans from the start of the cursor's line, since a delimiter may arrive in pieces.
        """
        if (found := self._scans.get(text)) is None:
            found = scan(self._language, self._line_stack, self._line + text)
            if len(text) <= _REMEMBERED_BYTES:
                self._scans[text] = found
        return found

    def opened_by(self, text: bytes) -> Stack:
        """Return the frames that `text` itself opens and leaves open."""
        # A frame from an earlier line has its offset in another text.
        earlier = set(map(id, self._line_stack))
        frames = (each for each in self.scan(text).stack if id(each) not in earlier)
        # The text may also finish an opener, such as the `<` of a tag.
        typed = {each.at for each in self.stack if id(each) not in earlier}
        return tuple(e for e in frames if e.at not in typed and not e.region.may_stay_open)

    def allows(self, text: bytes) -> bool:
        """Return whether an insertion may begin with `text`, which must add no scan faults."""
        return not self._language.is_known or self.scan(text).faults <= self._faults

    def fits(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether `text`, replacing `replaces` bytes, leaves the balance no worse."""
        after = self._imbalance(text + self._rest[replaces:])
        if self.repeats_closer(text, replaces):
            return False
        may_stand_alone = self._language.has_free_text and not self._rest.strip()
        is_no_worse = (
            after.unclosed <= self._before.unclosed
            and (may_stand_alone or after.strays <= self._before.strays)
            and after.strays.total() >= self._hidden_openers
        )
        return self.allows(text) and (is_no_worse or self.window.explains(text, replaces))

    def repeats_closer(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether `text` closes an earlier opener that the lines below close.

        Their indentation shows that even where the buffer is broken elsewhere, or is a window.
        """
        if not self._language.is_known:
            after = self._imbalance(text + self._rest[replaces:])
            if not after.strays_below <= self._before.strays_below:
                return True
        written = text + self._rest[replaces:]
        start = line_start(written, len(written.rstrip())) or -len(self._line)
        last = (self._line + written)[start + len(self._line) :]
        following = first_filled_line(self._below)
        # The next line is in the same block, or ends it.
        depth = indent_of(following) + bool(_CLOSING.match(following))
        if not _CLOSING.fullmatch(last.rstrip()) or indent_of(last) >= depth:
            return False
        above = written[: max(start, 0)]
        is_ours = start + indent_of(last) in range(len(text)) and not self.opened_by(above)
        return is_ours and len(self.scan(written).stack) < len(self.scan(above).stack)

    def faults_after(self, text: bytes, replaces: int = 0) -> int:
        after = self._imbalance(text + self._rest[replaces:])
        return after.unclosed.total() + after.strays.total()

    def settles(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether `text` fits and also closes what the cursor's line has left open."""
        if not self._language.is_known:
            return True
        is_settled = self._imbalance(text + self._rest[replaces:]).unclosed <= self._tolerated
        return self.fits(text, replaces) and (is_settled or self.window.explains(text, replaces))

    def is_whole(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether everything is balanced after the insertion, allowing for window edges."""
        if self.window.explains(text, replaces):
            return True
        # If the scan began in the wrong state, only the cursor's line can be checked.
        if self.window.is_misread:
            return self.settles(text, replaces)
        after = self._imbalance(text + self._rest[replaces:])
        return not (after.unclosed or after.strays or self.window.is_cut(text, replaces))

    def _imbalance(self, to_line_end: bytes) -> _Imbalance:
        if to_line_end not in self._imbalances:
            self._imbalances[to_line_end] = self._compute_imbalance(to_line_end)
        return self._imbalances[to_line_end]

    def _compute_imbalance(self, to_line_end: bytes) -> _Imbalance:
        line = self.scan(to_line_end + b"\n")
        outer, below = self._scan_below(line.stack)
        unclosed = [*line.abandoned, *below.abandoned, *below.stack]
        own = Counter(closer for closer, _ in line.strays)
        strays = Counter(each for each, _ in below.strays if not close_outer(outer, each, unclosed))
        left_open = (each for each in unclosed + outer if not each.region.may_stay_open)
        return _Imbalance(Counter(left_open), own + strays, strays)

    def _scan_below(self, stack: Stack) -> tuple[list[Frame], Scan]:
        """Scan the lines below without the outer brackets, so that more stacks share one scan."""
        plain = next(
            (depth for depth, frame in enumerate(stack) if frame.region.kind is not Kind.BRACKET),
            len(stack),
        )
        return list(stack[:plain]), _cached_suffix_scan(self._language, stack[plain:], self._below)

    def _count_hidden_openers(self) -> int:
        """Count blocks opened above the window, from unmatched closers left of the indentation."""
        if not self.window.is_cut_above:
            return 0
        _, below = self._scan_below(self.scan(self._rest + b"\n").stack)
        surplus = below.strays[max(len(below.strays) - self._before.strays.total(), 0) :]
        indent = indent_of(self._line)
        return sum(indent_of(line_at(self._below, offset)) < indent for _, offset in surplus)

    def _must_close(self) -> Counter[Frame]:
        """Return the frames opened on the cursor's line that the next line does not continue."""
        line = self.scan(self._rest + b"\n")
        required = Counter(line.abandoned)
        following = first_filled_line(self._below)
        indent = indent_of(self._line)
        is_end = following.lstrip().startswith(CLOSERS) and indent_of(following) == indent
        opened = Counter(line.stack) - Counter(self._line_stack)
        # An indented body may follow an open bracket, but not a newly opened quote.
        is_stray_quote = not in_code(line.stack) and in_code(self.stack)
        if is_stray_quote or (indent_of(following) <= indent and not is_end):
            required += opened
        return required


_cached_suffix_scan = lru_cache(maxsize=16)(scan)
