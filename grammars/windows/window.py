"""This module tells a window (an excerpt of a file, as most HTTP clients send) from a broken file.

A window has closers whose openers lie above it, and openers whose closers lie below. It may also
begin or end in the middle of a comment or a string.
"""

import re
from functools import cached_property, lru_cache

from ghostfill.grammars.automaton import Frame, Stack, scan
from ghostfill.grammars.language import CLOSERS, PAIRS, Language, RegionKind
from ghostfill.grammars.text.utf8 import first_filled_line, indent_of, line_at, line_end, line_start
from ghostfill.grammars.windows.layout import BracketLayout, Edges
from ghostfill.grammars.windows.skeleton import Skeleton

# Clients send 20 to 64 lines below the cursor. A shorter suffix is the real end of the file.
_LINES_BELOW = range(12, 200)
_LARGEST_BYTES = 100_000
_START_BYTES = 8192
_CODE_LINE = re.compile(rb"(?m)^([ \t]*)[^\s#]")
# Only a file's top has a copyright notice or an include guard.
_FILE_TOP = re.compile(rb"/[*/](?s:.{0,300}?)Copyright|#ifndef (\w+)\n#define \1(?: 1)?\n")
_GUARD_END = re.compile(rb"#endif\s*/[*/].*(?:\.h|_H)")
_JOINS = (b",", b":", b"=", b"&&", b"||")
_SHORT_QUOTES = (b"'", b'"', b"`")
_BEFORE_STRING = re.compile(rb"[\s(\[{,=.$]")
_AFTER_STRING = re.compile(rb"[\s)\]},;.|>]")


class Window:
    def __init__(self, language: Language, prefix: bytes, suffix: bytes, edges: Edges) -> None:
        self._language = language
        self._prefix, self._suffix = prefix, suffix
        is_small = len(prefix) + len(suffix) <= _LARGEST_BYTES and not language.has_free_text
        self.may_be_cut_above = is_small and edges.above and not _FILE_TOP.match(prefix)
        self._may_be_cut_below = is_small and edges.below and suffix.count(b"\n") in _LINES_BELOW
        self._edges = edges
        opening = (prefix[:_START_BYTES] + suffix[:_START_BYTES])[:_START_BYTES]
        # The automaton's initial stack: not empty if the text starts in a string or comment.
        self.first = _stack_at_start(language, opening) if edges.above else ()
        self._explanations: dict[tuple[bytes, int], bool] = {}

    @cached_property
    def is_cut_above(self) -> bool:
        if not self.may_be_cut_above:
            return False
        line = first_filled_line(self._prefix)
        if self.first or (line[:1].isspace() and not line.startswith(b" /*")):
            return True
        code, continuation = self._above.code, self._language.continuation
        if (first := _CODE_LINE.search(code)) is None:
            return False
        if first[1] or (continuation and continuation.match(code, first.start())):
            return True
        return any(
            line_at(code, at).lstrip().startswith(each) for each, at in self._above.scan.strays
        )

    @cached_property
    def is_misread(self) -> bool:
        """This is true if scan faults above the cursor suggest that the text starts in a string."""
        if not self.may_be_cut_above:
            return False
        above = self._above
        lines = (line_at(self._prefix, at).strip() for _, at in above.scan.strays)
        is_odd = any(
            not line.startswith(CLOSERS) and not line.endswith((*CLOSERS, b";", b",", b"{", b":"))
            for line in lines
        )
        return bool(above.scan.abandoned) or is_odd or _has_inverted_strings(above, self._prefix, 0)

    def may_cut_free_text(self, *, has_strays: bool) -> bool:
        """Return whether this may be a window of markup or prose, which `explains` cannot read."""
        is_cut_below = self._edges.below and self._suffix.count(b"\n") in _LINES_BELOW
        is_cut_below = is_cut_below and _ends_abruptly(self._suffix)
        is_inside = has_strays or self.first or indent_of(first_filled_line(self._prefix)) > 0
        is_cut_above = self._edges.above and bool(is_inside)
        return self._language.has_free_text and (is_cut_below or is_cut_above)

    def may_hide_directive(self, *, is_below: bool) -> bool:
        """A whole C file starts with a comment, as a rule, and a header ends with `#endif`."""
        if is_below:
            last = line_at(self._suffix, len(self._suffix.rstrip()))
            return self._may_be_cut_below and not last.startswith(b"#endif")
        return self.may_be_cut_above and not self._prefix.startswith((b"/*", b"//"))

    def holds_all_directives(self, *, is_below: bool) -> bool:
        """Whether it is certain that an unpaired directive has no partner outside the text."""
        ends_file = _GUARD_END.match(line_at(self._suffix, len(self._suffix.rstrip())))
        may_go_on = is_below and self._may_be_cut_below and not ends_file
        return not (self.may_be_cut_above or may_go_on)

    def readable_prefix(self) -> bytes | None:
        """Return the prefix for a parser, with any comment or string that it starts in blanked.

        Return None if the cursor is still inside that comment or string.
        """
        prelude = self._language.prelude
        is_past_start = prelude and self.may_be_cut_above and b"\n" in self._prefix
        is_bare = is_past_start and prelude[:2] not in self._prefix and not self._above.is_template
        lead = prelude if is_bare else b""
        if not self.first:
            return lead + self._prefix
        closed: list[tuple[Frame, int]] = []
        scan(self._language, self.first, self._prefix, closed)
        end = next((end for frame, end in closed if frame is self.first[0]), None)
        return None if end is None else lead + b"\n" * end + self._prefix[end:]

    def is_cut(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether the buffer, with `text` inserted, looks like a window."""
        if self.is_cut_above or (self._may_be_cut_below and _ends_abruptly(self._suffix)):
            return True
        if not self.explains(text, replaces):
            return False
        found = _skeleton(self._language, self.first, self._with(text, replaces)).scan
        return bool(found.strays) or not all(each.region.may_stay_open for each in found.stack)

    def explains(self, text: bytes, replaces: int = 0) -> bool:
        """Return whether the window's edges explain every imbalance once `text` is inserted."""
        if not (self.may_be_cut_above or self._may_be_cut_below):
            return False
        if (text, replaces) not in self._explanations:
            self._explanations[text, replaces] = self._explain(text, replaces)
        return self._explanations[text, replaces]

    @cached_property
    def _above(self) -> Skeleton:
        # Include the cursor's line only if it is the first, to get the starting indentation.
        end = line_start(self._prefix, len(self._prefix))
        above = self._prefix[:end] if self._prefix[:end].strip() else self._prefix
        return _skeleton(self._language, self.first, above)

    def _with(self, text: bytes, replaces: int) -> bytes:
        return self._prefix + text + self._suffix[replaces:] + b"\n"

    def _explain(self, text: bytes, replaces: int) -> bool:
        source = self._with(text, replaces)
        start, end = len(self._prefix), len(self._prefix) + len(text)
        skeleton = _skeleton(self._language, self.first, source)
        found = skeleton.scan
        last = line_end(source, end)
        is_in_text = any(frame.at < last < stop for frame, stop in skeleton.strings)
        own = [each for each in found.abandoned if each.at < last or is_in_text]
        if len(own) > len(scan(self._language, self.first, self._prefix).abandoned):
            return False
        # Only a bracket can have been opened above the window.
        if any(at >= start and (at < end or each not in CLOSERS) for each, at in found.strays):
            return False
        # Nor can it close while a block that started in the window, such as a `case`, is open.
        blocks = [each.at for each in found.stack if each.region.may_stay_open]
        if any(at >= max(start, each) for each in blocks for _, at in found.strays):
            return False
        if _has_inverted_strings(skeleton, source, line_start(source, start)):
            return False
        if not all(self._may_end_below(skeleton, source, end, each) for each in found.stack):
            return False
        if not skeleton.lines:
            return True
        layout = BracketLayout(
            skeleton, start, end, Edges(self.is_cut_above, self._may_be_cut_below)
        )
        return not (layout.has_missing_brace() or layout.has_mismatched_bracket())

    def _may_end_below(self, skeleton: Skeleton, source: bytes, end: int, frame: Frame) -> bool:
        """Return whether an open frame may close below the window. Brackets are checked later."""
        if frame.region.may_stay_open:
            return True
        if not self._may_be_cut_below:
            return False
        top = line_start(source, len(self._prefix))
        if frame.region.kind is RegionKind.BRACKET or frame.region.is_flush or frame.at < top:
            return True
        if frame.at >= end:
            # A string left open by the insertion is closed by the next string's opening quote.
            last = line_end(source, end)
            is_flipped = any(
                top <= each.at < end and stop > last for each, stop in skeleton.strings
            )
            is_docstring = source[: frame.at].rstrip().endswith(b":")
            return frame.region.kind is RegionKind.COMMENT or is_docstring or not is_flipped
        line, below = line_at(source, frame.at), source[line_end(source, frame.at) :].split(b"\n")
        if frame.region.kind is RegionKind.COMMENT:
            is_starred = all(each.lstrip()[:1] in b"*" for each in below)
            return is_starred or line.strip() == b"/*" or frame.at < len(self._prefix)
        if (frame.close or b"").lstrip(b"\\") in (b"'", b'"'):
            return False
        is_body = all(indent_of(each) > indent_of(line) for each in below if each.strip())
        return is_body or frame.at < len(self._prefix) or frame.region.starts_below


def _ends_abruptly(suffix: bytes) -> bool:
    last = line_at(suffix, len(suffix.rstrip()))
    if last[:1].isspace() or last.rstrip().endswith((*_JOINS, b"\\", *PAIRS)):
        return True
    return not suffix.endswith(b"\n") and not last.startswith((*CLOSERS, b"end", b"fi"))


def _has_inverted_strings(skeleton: Skeleton, source: bytes, start: int) -> bool:
    """Detect an unpaired quote, which makes the code between later strings scan as a string."""
    for frame, end in skeleton.strings:
        is_short = (frame.close or b"").lstrip(b"\\") in _SHORT_QUOTES
        if is_short and frame.at >= start and source.find(b"\n", frame.at, end) >= 0:
            opens_well = _BEFORE_STRING.match(source, max(frame.at - 1, 0))
            ends_well = end >= len(skeleton.code) or _AFTER_STRING.match(source, end)
            if not (opens_well and ends_well):
                return True
    return False


@lru_cache(maxsize=16)
def _stack_at_start(language: Language, start: bytes) -> Stack:
    for name in language.code:
        region = language.regions[name]
        if region.window_start and region.window_start.match(start):
            return (Frame(region, region.close),)
    return ()


_skeleton = lru_cache(maxsize=8)(Skeleton)
