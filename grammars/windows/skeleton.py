"""A skeleton is text with its strings and comments masked, leaving only the code's structure."""

from bisect import bisect_right
from typing import NamedTuple

from ghostfill.grammars.automaton import Frame, Stack, scan
from ghostfill.grammars.language import Language, RegionKind
from ghostfill.grammars.text.utf8 import indent_of, line_end


class Line(NamedTuple):
    start: int
    indent: int
    code: bytes
    # The offset of the innermost bracket open at the line's start, if the text contains it.
    inside: int | None


class Skeleton:
    """A skeleton keeps the text's offsets. Strings are masked with `"`, newlines included."""

    def __init__(self, language: Language, first: Stack, text: bytes) -> None:
        self.language = language
        closed: list[tuple[Frame, int]] = []
        self.scan = scan(language, first, text, closed)
        spans = [*closed, *((frame, len(text)) for frame in self.scan.stack)]
        self.strings = [each for each in spans if each[0].region.kind is RegionKind.STRING]
        # In a template, such as PHP in HTML, indentation follows the markup and not the code.
        self.is_template = any(frame.region.may_stay_open for frame, _ in self.strings)
        self.code = _blanked(text, spans)
        # Maps each opener's offset to its closer's, or to the end of the text if it is unclosed.
        self.pairs = {
            frame.at: end - (end < len(text))
            for frame, end in spans
            if frame.region.kind is RegionKind.BRACKET and self.code[frame.at] == text[frame.at]
        }
        self.lines = self._read_lines(text)
        self._starts = [line.start for line in self.lines]

    def line_of(self, offset: int) -> int:
        """Return the index in `lines` of the line that contains `offset`."""
        return max(bisect_right(self._starts, offset) - 1, 0)

    def _read_lines(self, text: bytes) -> list[Line]:
        """Return the code lines, except directives and labels, whose indentation means nothing."""
        lines, start, around = [], 0, []
        coming = sorted(self.pairs, reverse=True)
        is_continued = False
        for line in self.code.split(b"\n"):
            while coming and coming[-1] < start:
                around.append(coming.pop())
            while around and self.pairs[around[-1]] < start:
                around.pop()
            if (code := line.strip()) and not (is_continued or _has_arbitrary_indent(code)):
                # GNU's style, for one, writes eight spaces as a tab.
                indent = indent_of(text[start : start + len(line)].expandtabs(8))
                lines.append(Line(start, indent, code, around[-1] if around else None))
            is_continued = code.endswith(b"\\") and (is_continued or code.startswith(b"#"))
            start += len(line) + 1
        return lines


def _blanked(text: bytes, spans: list[tuple[Frame, int]]) -> bytes:
    code = bytearray(text)
    for frame, end in spans:
        start = line_end(text, frame.at) if frame.region.starts_below else frame.at
        if frame.region.kind is RegionKind.STRING:
            code[start:end] = b'"' * (end - start)
        elif frame.region.kind is RegionKind.COMMENT:
            code[start:end] = b"\n".join(b" " * len(each) for each in text[start:end].split(b"\n"))
    return bytes(code)


def _has_arbitrary_indent(code: bytes) -> bool:
    is_label = code.endswith(b":") and b" " not in code and code[:1].isalpha()
    is_case = code.startswith(b"case ") and not code.endswith(b"{")
    return is_label or is_case or code.startswith(b"#")
