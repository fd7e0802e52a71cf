"""A copy of an editor's buffer. pygls's own also splits lines at form feeds, unlike editors.

An editor's text is normalised here, so offsets and edits are in the normalised text.
"""

from collections.abc import Sequence

from lsprotocol import types

from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.lines import Text
from ghostfill.grammars.text.newlines import BYTE_ORDER_MARK, NEWLINE, normalised

# The codec for each position encoding, and the bytes in one of its units.
_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
# The daemon remembers only so many edits, so a change's earlier ones are sent as one.
_SEPARATE_EDITS = 16
_Change = types.TextDocumentContentChangeEvent
_Partial = types.TextDocumentContentChangePartial


class EditorBuffer:
    def __init__(self, language: str, text: str, encoding: str, version: int = 0) -> None:
        self.language = language
        self.version = version
        self._codec, self._unit = _UNITS[encoding]
        # The editor's own lines and their ends. The last line's end is empty.
        self._lines, self._ends = _split(text)
        self.text = self._as_text()
        # Where the editor last asked, or its last edit ended.
        self.cursor = 0

    def offset(self, position: types.Position) -> int:
        line, column = self._place(position)
        return self.text.offset(line, max(column - len(self._mark(line)), 0))

    def position(self, offset: int) -> types.Position:
        line, column = self.text.place(offset)
        before = self._mark(line) + self.text.lines[line][:column]
        return types.Position(line, len(before.encode(self._codec)) // self._unit)

    def edit(self, span: types.Range, new: str) -> Edit[str]:
        start, end = sorted(map(self.offset, (span.start, span.end)))
        return Edit(start, self.text.string[start:end], normalised(new))

    def range_of(self, edit: Edit[str]) -> types.Range:
        return types.Range(self.position(edit.start), self.position(edit.end))

    def text_edit(self, edit: Edit[str]) -> types.TextEdit:
        """With the buffer's own line ends."""
        newline = self._ends[self.text.place(edit.start)[0]] or self._ends[0] or "\n"
        return types.TextEdit(self.range_of(edit), edit.new.replace("\n", newline))

    def apply(self, changes: Sequence[_Change]) -> tuple[Edit[str], ...]:
        """Changes that change nothing are left out."""
        groups = changes[:-_SEPARATE_EDITS], *([each] for each in changes[-_SEPARATE_EDITS:])
        edits = map(self._as_one_edit, filter(None, groups))
        return tuple(each for each in edits if each.old or each.new)

    def _as_one_edit(self, changes: Sequence[_Change]) -> Edit[str]:
        old, first = self.text.string, changes[0]
        edit = self.edit(first.range, first.text) if isinstance(first, _Partial) else None
        for change in changes:
            self._splice(change)
        self.text = self._as_text()
        # Even a single change differs if it joins a CR and an LF, or removes a byte-order mark.
        is_exact = edit and edit.apply(old) == self.text.string
        edit = edit if edit and is_exact else self._difference(old)
        self.cursor = edit.new_end if edit.old or edit.new else self.cursor
        return edit

    def _difference(self, old: str) -> Edit[str]:
        """Where text repeats, an insertion fits several places. It is put at the cursor."""
        new, at = self.text.string, self.cursor
        edit = Edit(0, old, new).narrowed()
        typed = Edit(at, "", new[at : at + len(edit.new)])
        return typed if not edit.old and at < edit.start and typed.apply(old) == new else edit

    def _splice(self, change: _Change) -> None:
        if not isinstance(change, _Partial):
            self._lines, self._ends = _split(change.text)
            return
        (first, start), (last, end) = sorted(
            map(self._place, (change.range.start, change.range.end))
        )
        # The line above is split again too, since its CR may join an inserted LF.
        above, lines, ends = max(first - 1, 0), self._lines, self._ends
        head = (lines[above] + ends[above]) * (first > 0) + lines[first][:start]
        new_lines, new_ends = _split(head + change.text + lines[last][end:] + ends[last])
        count, span = len(new_lines) - bool(ends[last]), slice(above, last + 1)
        lines[span], ends[span] = new_lines[:count], new_ends[:count]

    def _as_text(self) -> Text:
        return Text((self._lines[0].removeprefix(BYTE_ORDER_MARK), *self._lines[1:]))

    def _mark(self, line: int) -> str:
        return BYTE_ORDER_MARK * (line == 0 and self._lines[0].startswith(BYTE_ORDER_MARK))

    def _place(self, position: types.Position) -> tuple[int, int]:
        """Return (line, code point), clamped to the text and rounded down to a whole character."""
        if position.line >= len(self._lines):
            return len(self._lines) - 1, len(self._lines[-1])
        units = self._lines[position.line].encode(self._codec)[: position.character * self._unit]
        return position.line, len(units.decode(self._codec, errors="ignore"))


def _split(text: str) -> tuple[list[str], list[str]]:
    return normalised(text).split("\n"), [*NEWLINE.findall(text), ""]
