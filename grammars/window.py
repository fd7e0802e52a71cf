"""Telling a window of a file from a broken file. Most HTTP clients send only a window.

A window has closers whose openers lie above it, and openers whose closers lie below. Indentation
tells those from faults: such a bracket stands left of all the lines on its far side.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ghostfill.grammars.automaton import Frame, Stack, in_code, scan
from ghostfill.grammars.language import CLOSERS, PAIRS, Kind, Language
from ghostfill.grammars.text import first_filled_line, indent_of, line_at, line_end, line_start

# Clients send 20 to 64 lines below the cursor. A shorter suffix is the real end of the file.
_LINES_BELOW = range(12, 200)
_LARGEST_BYTES = 100_000
# Blocks whose contents are usually not indented.
_FLAT_BLOCK = re.compile(rb'(?m)^(?:(?:inline )?namespace\b|extern ").*\{')
_FLAT_BLOCK_END = re.compile(rb"(?m)^} */[/*]")
_JOINS = (b",", b":", b"=", b"&&", b"||")
_COMMENT_LINES = (b"#", b"/", b"*", b"--")


@dataclass(frozen=True)
class Edges:
    """Which ends of the text may not be those of the file."""

    may_be_cut_above: bool
    may_be_cut_below: bool


class Window:
    def __init__(
        self, language: Language, first: Stack, prefix: bytes, suffix: bytes, edges: Edges
    ) -> None:
        """`first` is the state in which the text starts."""
        self._language, self._first = language, first
        self._prefix, self._suffix = prefix, suffix
        is_small = len(prefix) + len(suffix) <= _LARGEST_BYTES and language.is_known
        self._may_be_cut_above = is_small and edges.may_be_cut_above
        self.may_be_cut_below = (
            is_small and edges.may_be_cut_below and suffix.count(b"\n") in _LINES_BELOW
        )

    @cached_property
    def is_cut_above(self) -> bool:
        if not self._may_be_cut_above:
            return False
        line = first_filled_line(self._prefix)
        if self._first or (indent_of(line) > 0 and not line.startswith(b" /*")):
            return True
        continuation = self._language.continuation
        if continuation and line[:1].isalpha() and continuation.match(line):
            return True
        above = self._prefix[: line_start(self._prefix, len(self._prefix))]
        strays = scan(self._language, (), above).strays
        return any(line_at(above, at).lstrip().startswith(closer) for closer, at in strays)

    def is_cut(self, text: bytes, replaces: int = 0) -> bool:
        """Whether the buffer, with `text` inserted, looks like a window."""
        if self.is_cut_above or not self.may_be_cut_below:
            return self.is_cut_above
        last = line_at(self._suffix, len(self._suffix.rstrip()))
        if indent_of(last) > 0 or last.rstrip().endswith((*_JOINS, b"\\", *PAIRS)):
            return True
        if not self._suffix.endswith(b"\n") and not last.startswith((*CLOSERS, b"end", b"fi")):
            return True
        source = self._prefix + text + self._suffix[replaces:] + b"\n"
        return bool(scan(self._language, self._first, source).stack) and self.explains(
            text, replaces
        )

    def explains(self, text: bytes, replaces: int = 0) -> bool:
        """Whether, with `text` inserted, the window's edges account for all that is unbalanced."""
        if not (self._may_be_cut_above or self.may_be_cut_below):
            return False
        source = self._prefix + text + self._suffix[replaces:] + b"\n"
        start, end = len(self._prefix), len(self._prefix) + len(text)
        found = scan(self._language, self._first, source)
        known = scan(self._language, self._first, self._prefix).abandoned
        return (
            len(found.abandoned) == len(known)
            and all(
                at < start or (at >= end and self._is_opened_above(source, at))
                for _, at in found.strays
            )
            and all(self._is_closed_below(source, end, frame) for frame in found.stack)
        )

    def _is_opened_above(self, source: bytes, at: int) -> bool:
        top = line_start(source, at)
        if self._prefix.count(b"\n") >= _LINES_BELOW.start and _FLAT_BLOCK_END.match(source, top):
            return _open_flat_blocks(source) < 0
        indent = indent_of(line_at(source, at))
        # Where closers share a line, or end a continued one, the lines above may be level with it.
        slack = 0 if source[top:at].isspace() or top == at else 1
        return self.is_cut_above and all(each + slack > indent for each in _indents(source[:top]))

    def _is_closed_below(self, source: bytes, end: int, frame: Frame) -> bool:
        if frame.region.may_stay_open:
            return True
        if not self.may_be_cut_below:
            return False
        line, below = line_at(source, frame.at), source[line_end(source, frame.at) :]
        # A short quote that the insertion leaves open turns every later string inside out.
        if (frame.close or b"").lstrip(b"\\") in (b"'", b'"'):
            return False
        if frame.region.kind is Kind.COMMENT:
            is_starred = all(each.lstrip()[:1] in b"*" for each in below.split(b"\n"))
            return is_starred or line.strip() == b"/*" or not len(self._prefix) <= frame.at < end
        if frame.at >= end:
            is_docstring = source[: frame.at].rstrip().endswith(b":")
            return (
                frame.region.holds_code
                or is_docstring
                or in_code(self._stack_at(source, end))
                or (self._stack_at(source, end) == self._stack_at(source, len(self._prefix)))
            )
        if _FLAT_BLOCK.match(line):
            return _open_flat_blocks(source) > 0
        if not frame.region.holds_code and frame.at < len(self._prefix):
            return True
        if frame.is_closed_by(b"}"):
            # A header may span lines, so it is the body that tells where the closer would stand.
            body = next(_indents(below), indent_of(line) + 1)
            closers = (each for each in below.split(b"\n") if each.lstrip().startswith(b"}"))
            is_typed = frame.at >= line_start(self._prefix, len(self._prefix))
            return body > indent_of(line) * is_typed and all(
                indent_of(each) >= body for each in closers
            )
        code = line.strip()
        has_body = code.endswith((*PAIRS, b",", b">", b"=")) or code.startswith(tuple(PAIRS))
        if frame.region.kind is Kind.BRACKET and not has_body:
            return False
        return all(each > indent_of(line) for each in _indents(below))

    def _stack_at(self, source: bytes, offset: int) -> Stack:
        return scan(self._language, self._first, source[:offset]).stack


def _open_flat_blocks(source: bytes) -> int:
    """Going by the custom of naming such a block in a comment at its end."""
    return len(_FLAT_BLOCK.findall(source)) - len(_FLAT_BLOCK_END.findall(source))


def _indents(text: bytes) -> Iterator[int]:
    """Of each line of code. Comments, directives and labels may stand anywhere."""
    for line in text.split(b"\n"):
        code = line.strip()
        is_label = code.endswith(b":") and (b" " not in code or code.startswith(b"case "))
        if code and not code.startswith(_COMMENT_LINES) and not is_label:
            yield indent_of(line)
