"""The prompts of models that are trained to predict edits. They rewrite the cursor's lines."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from ghostfill.engine.core.request import Marker
from ghostfill.grammars.edits.model import EditedFile, Hunk, Lines

_CONTEXT_LINES = 10
_SWEEP_HUNKS, _ZETA_HUNKS = 3, 6
_FILE = Marker("<|file_sep|>")
_REGION_START, _REGION_END = "<|editable_region_start|>", "<|editable_region_end|>"
_ZETA_CURSOR, _ZETA_2_CURSOR = "<|user_cursor_is_here|>", "<|user_cursor|>"
_UPDATED = ">>>>>>> UPDATED"
# The model was trained on these very words.
_ZETA_TASK = (
    "You are a code completion assistant and your task is to analyze user edits and then rewrite "
    "an excerpt that the user provides, suggesting the appropriate edits within the excerpt, "
    "taking into account the cursor location."
)


class FormatName(StrEnum):
    SWEEP = "sweep"
    ZETA = "zeta"
    ZETA_2 = "zeta2"


@dataclass(frozen=True)
class Window:
    """The lines from `start` up to `end`, which the model may change."""

    file: EditedFile
    path: str
    start: int
    end: int
    cursor: tuple[int, int]

    @property
    def lines(self) -> Lines:
        return self.file.lines[self.start : self.end]

    @property
    def above(self) -> Lines:
        return self.file.lines[: self.start][-_CONTEXT_LINES:]

    @property
    def below(self) -> Lines:
        lines = self.file.lines
        return lines[self.end : len(lines) - (not lines[-1])][:_CONTEXT_LINES]

    def with_cursor(self, marker: str) -> list[str]:
        line, column = self.cursor
        before = _text(self.file.lines[self.start : line]) + self.file.lines[line][:column]
        return [before, Marker(marker), _text(self.lines)[len(before) :]]


@dataclass(frozen=True)
class Format:
    # Each `Marker` in it is a part of the format. The other parts may hold the user's text.
    prompt: Callable[[Window], list[str]]
    # From the reply to the window's new text. None means that there is nothing to change.
    read: Callable[[str], str | None]
    stop: tuple[str, ...]


def format_for(model: str) -> FormatName | None:
    """By the model's name."""
    name = "".join(filter(str.isalnum, model.lower()))
    return next((each for each in reversed(FormatName) if each in name), None)


def _text(lines: Lines, lead: str = "") -> str:
    return "".join(f"{lead}{each}\n" for each in lines)


def _unified(hunk: Hunk) -> str:
    header = f"@@ -{hunk.start + 1},{len(hunk.old)} +{hunk.start + 1},{len(hunk.new)} @@\n"
    return header + _text(hunk.old, "-") + _text(hunk.new, "+")


def _sweep(window: Window) -> list[str]:
    path, hunks, parts = window.path, window.file.hunks, list[str]()
    for each in reversed(hunks[:_SWEEP_HUNKS]):
        parts += [_FILE, f"{path}.diff\noriginal:\n{_text(each.old)}updated:\n{_text(each.new)}"]
    original = window.lines
    if hunks and window.start <= hunks[0].start <= hunks[0].end <= window.end:
        start, end = hunks[0].start - window.start, hunks[0].end - window.start
        original = original[:start] + hunks[0].old + original[end:]
    for name, lines in (("original", original), ("current", window.lines), ("updated", ())):
        parts += [_FILE, f"{name}/{path}\n{_text(lines)}"]
    return parts


def _zeta(window: Window) -> list[str]:
    hunks, path = reversed(window.file.hunks[:_ZETA_HUNKS]), window.path
    edits = "".join(f'User edited "{path}":\n```diff\n{_unified(each)}```\n\n' for each in hunks)
    top = [] if window.start > len(window.above) else [Marker("<|start_of_file|>"), "\n"]
    return [
        f"### Instruction:\n{_ZETA_TASK}\n\n### User Edits:\n\n{edits}",
        *(Marker("### User Excerpt:"), f"\n\n```{path}\n", *top, _text(window.above)),
        *(Marker(_REGION_START), "\n", *window.with_cursor(_ZETA_CURSOR), Marker(_REGION_END)),
        *(f"\n{_text(window.below)}```\n\n", Marker("### Response:"), "\n"),
    ]


def _read_zeta(reply: str) -> str | None:
    _, found, region = reply.partition(f"{_REGION_START}\n")
    return region.replace(_ZETA_CURSOR, "") if found else None


def _zeta_2(window: Window) -> list[str]:
    hunks, path, file = reversed(window.file.hunks[:_ZETA_HUNKS]), window.path, Marker("<filename>")
    edits = "".join(f"--- a/{path}\n+++ b/{path}\n{_unified(each)}\n" for each in hunks)
    return [
        *(Marker("<[fim-suffix]>"), _text(window.below) or "\n", Marker("<[fim-prefix]>")),
        *((file, f"edit_history\n{edits}") if edits else ()),
        *(file, f"{path}\n{_text(window.above)}", Marker("<<<<<<< CURRENT"), "\n"),
        *(*window.with_cursor(_ZETA_2_CURSOR), Marker("=======\n"), Marker("<[fim-middle]>")),
    ]


def _read_zeta_2(reply: str) -> str | None:
    return None if reply.lstrip().startswith("NO_EDITS") else reply.replace(_ZETA_2_CURSOR, "")


FORMATS = {
    FormatName.SWEEP: Format(_sweep, lambda reply: reply, (_FILE, "</s>")),
    FormatName.ZETA: Format(_zeta, _read_zeta, (_REGION_END,)),
    FormatName.ZETA_2: Format(_zeta_2, _read_zeta_2, (_UPDATED,)),
}
