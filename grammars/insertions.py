"""Reading the texts that might be inserted at one cursor, each with what follows it."""

from dataclasses import replace
from functools import lru_cache

from ghostfill.grammars.automaton import Frame, Scan, Stack, Step, scan, scan_lines
from ghostfill.grammars.language import Language, Markup
from ghostfill.grammars.pairing import Pairing, pair
from ghostfill.grammars.state import ScanState, advance, at_line_start
from ghostfill.grammars.text.utf8 import first_filled_line, line_end, line_start

# The automaton's state is cached at this interval, so no scan starts from the beginning.
_CHECKPOINT_BYTES = 256
# Without a grammar, a file is not narrowed to an excerpt, so only this much below is read.
_LOOSE_BYTES = 200_000


class Insertions:
    """Offsets count from the start of the cursor's line. A frame from above it has -1."""

    def __init__(self, language: Language, first: Stack, prefix: bytes, suffix: bytes) -> None:
        """`first` is the stack at the start of `prefix`."""
        self.language = language
        start, end = line_start(prefix, len(prefix)), line_end(suffix, 0)
        # The cursor's line, on each side of the cursor, and the lines below it.
        self.line, self.rest, self.below = prefix[start:], suffix[:end], suffix[end + 1 :]
        if not language.is_known:
            self.below = self.below[: line_end(self.below, _LOOSE_BYTES) + 1]
        self.next_line = first_filled_line(self.below)
        above, _ = scan_lines(language, first, prefix[:start])
        self.line_stack = tuple(replace(frame, at=-1) for frame in above)
        self.at_cursor = advance(at_line_start(language, self.line_stack), self.line)
        self.stack = self.at_cursor.scan.stack
        self._earlier = {(frame.at, frame.region) for frame in self.stack}
        self._states = {b"": self.at_cursor}
        self._pairings: dict[bytes, Pairing] = {}
        self.before = self.pairing(b"")

    def state(self, text: bytes) -> ScanState:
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

    def continued(self, state: ScanState, text: bytes, more: bytes) -> ScanState:
        """As `state(text + more)`, given the state after `text`. Later checks then find it."""
        if len(text) + len(more) >= _CHECKPOINT_BYTES:
            return advance(state, more)
        if (found := self._states.get(text + more)) is None:
            found = self._states[text + more] = advance(state, more)
        return found

    def scan(self, text: bytes) -> Scan:
        return self.state(text).scan

    def pairing(self, text: bytes, replaces: int = 0) -> Pairing:
        """Pair the whole buffer, with `text` in place of the next `replaces` bytes."""
        written = text + self.rest[replaces:]
        if written not in self._pairings:
            self._pairings[written] = pair(self.language, self.scan(written + b"\n"), self.below)
        return self._pairings[written]

    def faults_after(self, text: bytes, replaces: int = 0) -> int:
        return self.pairing(text, replaces).faults

    def opened_by(self, text: bytes) -> Stack:
        """Return the frames that `text` itself opens and leaves open."""
        return tuple(filter(self._is_own, self.scan(text).stack))

    def left_open(self, text: bytes, replaces: int = 0) -> Stack:
        """Return the frames that `text` opens, and that neither it nor the suffix closes."""
        end, unclosed = len(self.line) + len(text), self.pairing(text, replaces).unclosed
        # The line's earlier brackets may have lost their closers already.
        old = {frame.at for frame in self.at_cursor.scan.abandoned}
        return tuple(e for e in unclosed if e.at < end and e.at not in old and self._is_own(e))

    def lacks(self, closer: bytes) -> bool:
        """Return whether an opener around the cursor is missing this closer."""
        unclosed = (frame for frame in self.before.unclosed if frame in self.stack)
        return any(e.is_closed_by(closer) and not e.region.is_closer_optional for e in unclosed)

    def inside_delimiters(self, text: bytes) -> frozenset[int]:
        """Return the offsets in `text` that split a delimiter, or a tag from its name."""
        return _inside_delimiters(self.language, self.line_stack, self.line, text)

    def _is_own(self, frame: Frame) -> bool:
        """The text may also finish an opener that was typed, as `>` does an element's."""
        is_new = frame.at >= 0 and (frame.at, frame.region) not in self._earlier
        return is_new and not frame.region.may_stay_open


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
