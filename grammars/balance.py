"""Checking that an insertion keeps brackets, quotes and tags paired with the text around it.

Each opener that it writes needs a closer. The buffer may already be broken, or be only a window
(an excerpt) of its file, so for the other openers and closers the check is relative: no more of
them may be left without a partner than before.
"""

import re
from collections import Counter
from dataclasses import replace
from functools import cached_property, lru_cache

from ghostfill.grammars.automaton import Frame, Scan, Stack, Step, in_code, scan, scan_lines
from ghostfill.grammars.language import CLOSERS, Kind, Language, Markup
from ghostfill.grammars.pairing import Pairing, kinds_of, pair
from ghostfill.grammars.state import State, advance, at_line_start
from ghostfill.grammars.text import (
    first_filled_line,
    indent_of,
    line_at,
    line_end,
    line_start,
    next_non_blank,
)
from ghostfill.grammars.windows.layout import Edges
from ghostfill.grammars.windows.window import Window

# The state is kept after each so many bytes of an insertion, and after any shorter one.
_CHECKPOINT_BYTES = 256
# Without a grammar, a file is not narrowed to an excerpt, so only this much below is read.
_LOOSE_BYTES = 200_000
_QUOTE_OR_TAG_END = re.compile(rb"""["'`]| ?/?>""")
_CLOSING = re.compile(rb"[ \t]*+(?:[)\]}]|/>|</[\w.:-]{0,80}>)[)\]};,]*+")


class Balance:
    def __init__(self, language: Language, prefix: bytes, suffix: bytes, edges: Edges) -> None:
        self._language = language
        start, end = line_start(prefix, len(prefix)), line_end(suffix, 0)
        self._line, self._rest = prefix[start:], suffix[:end]
        self._below = suffix[end + 1 :]
        if not language.is_known:
            self._below = self._below[: line_end(self._below, _LOOSE_BYTES) + 1]
        self._next_line = first_filled_line(self._below)
        self.window = Window(language, prefix, suffix, edges)
        above, _ = scan_lines(language, self.window.first, prefix[:start])
        # Offsets count from the start of the cursor's line.
        self._line_stack = tuple(replace(frame, at=-1) for frame in above)
        self.at_cursor = advance(at_line_start(language, self._line_stack), self._line)
        self.stack = self.at_cursor.scan.stack
        self._earlier = {(frame.at, frame.region) for frame in self.stack}
        self._states = {b"": self.at_cursor}
        self._pairings: dict[bytes, Pairing] = {}
        self._before = self._pairing(b"", 0)
        self._unclosed, self._strays = kinds_of(self._before.unclosed), self._before.strays
        self._hidden_openers = self._count_hidden_openers()
        self._tolerated = self._unclosed - self._must_close()

    @property
    def is_line_outside(self) -> bool:
        """This is true if the cursor's line is known to start outside all brackets and strings."""
        return not (self._line_stack or self.window.is_cut_above)

    def state(self, text: bytes) -> State:
        """Return the automaton's state after inserting `text`."""
        states = self._states
        if (found := states.get(text)) is not None:
            return found
        at = len(text) - len(text) % _CHECKPOINT_BYTES
        while (found := states.get(text[:at])) is None:
            at -= _CHECKPOINT_BYTES
        for end in range(at + _CHECKPOINT_BYTES, len(text) + 1, _CHECKPOINT_BYTES):
            found = states[text[:end]] = advance(found, text[at:end])
            at = end
        found = advance(found, text[at:])
        return states.setdefault(text, found) if len(text) < _CHECKPOINT_BYTES else found

    def scan(self, text: bytes) -> Scan:
        return self.state(text).scan

    def opened_by(self, text: bytes) -> Stack:
        """Return the frames that `text` itself opens and leaves open."""
        return tuple(filter(self._is_own, self.scan(text).stack))

    def inside_delimiters(self, text: bytes) -> frozenset[int]:
        """Return the offsets in `text` that split a delimiter, or a tag from its name."""
        return _inside_delimiters(self._language, self._line_stack, self._line, text)

    def allows(self, state: State) -> bool:
        """Return whether an insertion may begin with the text that has led to `state`."""
        return not self._language.is_known or state.scan.faults <= self.at_cursor.scan.faults

    def fits(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether `text`, replacing `replaces` bytes, leaves the balance no worse."""
        after = self._pairing(text, replaces)
        if self._ends_block_early(text, replaces) or self._turns_closer_into_text(text, replaces):
            return False
        if self._is_in_closed_comment and after.line.stack[-1:] != self.stack[-1:]:
            return False
        is_no_worse = (
            not kinds_of(self.left_open(text, replaces))
            and kinds_of(after.unclosed) <= self._unclosed
            and self._real_strays(after, text) <= self._strays
            and after.strays.total() >= self._hidden_openers
        )
        return self.allows(self.state(text)) and (
            is_no_worse
            or self.window.explains(text, replaces)
            or self._fits_window_of_free_text(text, replaces)
        )

    def left_open(self, text: bytes, replaces: int = 0) -> Stack:
        """Return the frames that `text` opens, and that neither it nor the suffix closes."""
        end, unclosed = len(self._line) + len(text), self._pairing(text, replaces).unclosed
        # The line's earlier strings may have been cut short already.
        old = self.at_cursor.scan.abandoned
        own = (frame for frame in unclosed if frame.at < end and self._is_own(frame))
        return tuple(frame for frame in own if all(frame.at != each.at for each in old))

    def lacks(self, closer: bytes) -> bool:
        """Return whether an opener around the cursor is missing this closer."""
        unclosed = (frame for frame in self._before.unclosed if frame in self.stack)
        return any(e.is_closed_by(closer) and not e.region.is_closer_optional for e in unclosed)

    def faults_after(self, text: bytes, replaces: int = 0) -> int:
        return self._pairing(text, replaces).faults

    def settles(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether `text` fits and also closes what the cursor's line has left open."""
        if not self._language.is_known:
            return True
        is_settled = kinds_of(self._pairing(text, replaces).unclosed) <= self._tolerated
        return self.fits(text, replaces) and (is_settled or self.window.explains(text, replaces))

    def is_whole(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether everything is balanced after the insertion, allowing for window edges."""
        if self.window.explains(text, replaces):
            return True
        # If the scan began in the wrong state, only the cursor's line can be checked.
        if self.window.is_misread:
            return self.settles(text, replaces)
        return not (self.faults_after(text, replaces) or self.window.is_cut(text, replaces))

    def _is_own(self, frame: Frame) -> bool:
        """The text may also finish an opener that was typed, as `>` does an element's."""
        is_new = frame.at >= 0 and (frame.at, frame.region) not in self._earlier
        return is_new and not frame.region.may_stay_open

    def _pairing(self, text: bytes, replaces: int) -> Pairing:
        written = text + self._rest[replaces:]
        if written not in self._pairings:
            self._pairings[written] = pair(self._language, self.scan(written + b"\n"), self._below)
        return self._pairings[written]

    def _real_strays(self, after: Pairing, text: bytes) -> Counter[bytes]:
        """In free text a closer may stand alone, unless `text` has doubled it."""
        if not self._language.has_free_text:
            return after.strays
        # A stray in the suffix is to blame on a text that has closed an earlier bracket like it.
        scanned = self.scan(text)
        closed = Counter(self.stack) - Counter(scanned.stack + scanned.abandoned)
        end, following = len(self._line) + len(text), self._rest.strip() or self._next_line.strip()

        def is_alone(closer: bytes, is_own: bool) -> bool:
            if is_own:
                return not following.startswith(closer)
            return not any(frame.is_closed_by(closer) for frame in closed)

        near = (c for c, at in after.line.strays if at in after.line.free and is_alone(c, at < end))
        free = set(after.free_below)
        below = (c for c, at in after.strays_below if at in free and is_alone(c, False))
        return after.strays - Counter([*near, *below])

    def _fits_window_of_free_text(self, text: bytes, replaces: int) -> bool:
        """Its indentation tells too little to pair what lies farther than the next line."""
        if not self.window.may_cut_free_text(has_strays=bool(self._strays)):
            return False
        after, first = (
            self._pairing(text, replaces),
            line_end(self._below, next_non_blank(self._below)),
        )
        end = len(self._line) + len(text)
        was_near, is_near = (
            Counter(c for c, at in each.line.strays if at >= since)
            + Counter(c for c, at in each.strays_below if at < first)
            for each, since in ((self._before, len(self._line)), (after, end))
        )
        following = self._rest.strip() or self._next_line.strip()
        is_doubled = any(
            following.startswith(c) for c, at in after.line.strays if len(self._line) <= at < end
        )
        left_open = (e for e in self.left_open(text, replaces) if not e.region.is_closer_optional)
        may_end_below = all(
            e not in after.line.abandoned and e.region.kind is not Kind.STRING for e in left_open
        )
        return may_end_below and not (is_doubled and self._rest.strip()) and is_near <= was_near

    def _ends_block_early(self, text: bytes, replaces: int) -> bool:
        """Return whether `text` ends a block that goes on below, by the indentation there.

        Counting cannot tell that in a buffer that is broken elsewhere, in a window, or in `#else`.
        """
        is_count_sure = not (self.window.may_be_cut_above or self._language.has_preprocessor)
        if is_count_sure and not self.faults_after(text, replaces):
            return False
        written = (text + self._rest[replaces:]).rstrip()
        above, line_break, last = written.rpartition(b"\n")
        last = last if line_break else self._line + last
        following = self._next_line
        # The next line is in the same block, or ends it.
        depth = indent_of(following) + bool(_CLOSING.match(following))
        if not _CLOSING.fullmatch(last) or indent_of(last) >= depth or self.opened_by(above):
            return False
        is_written = 0 <= len(written) - len(last.lstrip()) < len(text)
        return is_written and len(self.scan(written).stack) < len(self.scan(above).stack)

    def _turns_closer_into_text(self, text: bytes, replaces: int) -> bool:
        """Free text can hide a doubled closer from the count, as in `<a href="b">c"></a>`."""
        closer = _QUOTE_OR_TAG_END.match(self._rest, replaces)
        if not (closer and self._language.has_free_text) or self._before.faults:
            return False
        was_text, is_text = (
            self.scan(lead + closer[0]).stack == self.scan(lead).stack
            for lead in (self._rest[:replaces], text)
        )
        return is_text and not was_text

    @cached_property
    def _is_in_closed_comment(self) -> bool:
        """Whether the lines below go on with the cursor's comment, and end it."""
        frame = self.stack[-1] if self.stack else None
        if not (frame and frame.region.kind is Kind.COMMENT and frame.region.open and frame.close):
            return False
        end = (
            re.search(frame.close, self._below)
            if self._before.line.stack[-1:] == (frame,)
            else None
        )
        return bool(end and not frame.region.open.search(self._below, 0, end.start()))

    def _count_hidden_openers(self) -> int:
        """Count blocks opened above the window, from unmatched closers left of the indentation."""
        if not (self._strays and self.window.is_cut_above):
            return 0
        indent = indent_of(self._line)
        return sum(
            indent_of(line_at(self._below, at)) < indent for _, at in self._before.strays_below
        )

    def _must_close(self) -> Counter[Frame]:
        """Return the frames opened on the cursor's line that the next line does not continue."""
        line = self._before.line
        required = kinds_of(line.abandoned)
        following = self._next_line
        indent = indent_of(self._line)
        is_end = following.lstrip().startswith(CLOSERS) and indent_of(following) == indent
        # An indented body may follow an open bracket, but not a newly opened quote.
        is_stray_quote = not in_code(line.stack) and in_code(self.stack)
        if is_stray_quote or (indent_of(following) <= indent and not is_end):
            required += kinds_of(line.stack) - kinds_of(self._line_stack)
        return required


@lru_cache(maxsize=4)
def _inside_delimiters(
    language: Language, stack: Stack, line: bytes, text: bytes
) -> frozenset[int]:
    steps: list[Step] = []
    scan(language, stack, line + text, steps=steps)
    spans = [(step.start, step.end) for step in steps]
    tags = (e.frame for e in steps if e.frame and e.frame.region.markup is Markup.TAG)
    spans += [(tag.at, tag.at + 1 + len(tag.name)) for tag in tags if tag.at >= len(line) - 1]
    return frozenset(at - len(line) for start, end in spans for at in range(start + 1, end))
