"""Between a document's offsets and its lines, whatever its line endings are."""

import re
from bisect import bisect_right

from ghostfill.engine.documents.edits import TextEdit
from ghostfill.grammars.edits.model import LineEdit, Lines
from ghostfill.grammars.edits.tokens import shared_ends, tokenize

_LINE_BREAK = re.compile(r"\r\n|\r|\n")
_BYTE_ORDER_MARK = "\ufeff"


def split_lines(text: str) -> Lines:
    text = text.removeprefix(_BYTE_ORDER_MARK)
    return tuple(_LINE_BREAK.split(text) if "\r" in text else text.split("\n"))


class Layout:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = split_lines(text)
        first = int(text.startswith(_BYTE_ORDER_MARK))
        self._starts = [first, *(each.end() for each in _LINE_BREAK.finditer(text))]

    def offset(self, line: int, column: int = 0) -> int:
        return self._starts[line] + column if line < len(self.lines) else len(self.text)

    def place(self, offset: int) -> tuple[int, int]:
        line = max(bisect_right(self._starts, offset) - 1, 0)
        return line, min(max(offset - self._starts[line], 0), len(self.lines[line]))

    def line_edit(self, edit: TextEdit) -> LineEdit:
        (first, left), (last, right) = self.place(edit.start), self.place(edit.end)
        new = split_lines(self.lines[first][:left] + edit.text + self.lines[last][right:])
        return LineEdit.between(self.lines[first : last + 1], new, first)

    def text_edit(self, edit: LineEdit) -> TextEdit:
        """The smallest one that splits no token, so that an editor shows whole words."""
        first, sides = edit.start, (self.lines[edit.start : edit.end], edit.lines)
        if edit.end < len(self.lines):
            old, new = ("".join(f"{line}\n" for line in each) for each in sides)
        else:
            # The last line has no ending, so the one before it is added or removed.
            first = max(edit.start - 1, 0)
            old, new = ("\n".join(self.lines[first : edit.start] + each) for each in sides)
        head, tail = shared_ends(before := tokenize(old), after := tokenize(new))
        start, end = (self._after(first, "".join(before[:e])) for e in (head, len(before) - tail))
        text = "".join(after[head : len(after) - tail])
        return TextEdit(start, end, text.replace("\n", self._newline_near(first)))

    def _after(self, line: int, text: str) -> int:
        return self.offset(line + text.count("\n"), len(text.rpartition("\n")[2]))

    def _newline_near(self, line: int) -> str:
        found = _LINE_BREAK.search(self.text, self._starts[max(min(line, len(self.lines) - 2), 0)])
        return found[0] if found else "\n"
