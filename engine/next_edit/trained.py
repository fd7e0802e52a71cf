"""Candidates from a model that is trained to predict edits."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.request import Marked, Marker
from ghostfill.engine.next_edit.asking import rewrite
from ghostfill.engine.next_edit.formats import Format, Window
from ghostfill.engine.next_edit.layout import split_lines
from ghostfill.engine.next_edit.request import NextEditRequest
from ghostfill.grammars.edits.checks import undoes
from ghostfill.grammars.edits.model import Candidate, EditedFile, LineEdit, Lines, Source

_WINDOW_LINES = 10
_LONGEST_PROMPT = 12_000


@dataclass(frozen=True)
class TrainedModel:
    generator: Generator
    format: Format

    async def candidates(
        self, request: NextEditRequest, file: EditedFile, cursor: tuple[int, int]
    ) -> list[tuple[float, Candidate]]:
        """Each change that it makes, the nearest first, and then all of them as one."""
        line = cursor[0]
        # What follows the last line's ending is no line, unless the cursor is there.
        count = max(len(file.lines) - (not file.lines[-1]), line + 1)
        start, end = max(line - _WINDOW_LINES, 0), min(line + _WINDOW_LINES + 1, count)
        window = Window(file, " ".join(request.path.split()), start, end, cursor)
        parts = self.format.prompt(window)
        if not self._is_unambiguous(parts):
            return []
        draft = "\n".join((*window.lines, ""))
        reply = await rewrite(
            self.generator, request, Marked(tuple(parts)), draft, self.format.stop
        )
        text = reply and self.format.read(reply.text)
        if not (reply and text and text.strip()):
            return []
        edits = sorted(_edits(window, split_lines(text)), key=lambda each: abs(each.start - line))
        if len(edits) > 1:
            edits.append(_joined(file, edits))
        kept = (each for each in edits if not undoes(file, each))
        return [(reply.probability, Candidate(each, Source.NEXT_EDIT_MODEL)) for each in kept]

    def _is_unambiguous(self, parts: list[str]) -> bool:
        """Some markers are plain text to the model, so the user's text must not spell one."""
        markers = {each for each in parts if isinstance(each, Marker)} | {*self.format.stop}
        text = "".join(each for each in parts if not isinstance(each, Marker))
        return len(text) <= _LONGEST_PROMPT and not any(each in text for each in markers)


def _edits(window: Window, new: Lines) -> list[LineEdit]:
    # Models drop and add blank lines at the window's end.
    old, new = _without_blank_end(window.lines), _without_blank_end(new)
    return [
        LineEdit(window.start + start, window.start + end, new[low:high])
        for tag, start, end, low, high in SequenceMatcher(None, old, new, False).get_opcodes()
        # A reply that ends early does not ask for the rest to be deleted.
        if tag != "equal" and not (end == len(old) and end - start > high - low + 1)
    ]


def _without_blank_end(lines: Lines) -> Lines:
    return lines[: max((at + 1 for at, each in enumerate(lines) if each.strip()), default=0)]


def _joined(file: EditedFile, edits: list[LineEdit]) -> LineEdit:
    lines = file.lines
    for each in sorted(edits, key=lambda each: -each.start):
        lines = each.apply(lines)
    return LineEdit.between(file.lines, lines)
