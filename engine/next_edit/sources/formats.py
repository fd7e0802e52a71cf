"""The prompts of models that are trained to predict edits. They rewrite the cursor's lines."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from ghostfill.engine.core.request import Marker
from ghostfill.engine.next_edit.edited_file import EditedFile
from ghostfill.grammars.text.edit import Hunk, Lines

_CONTEXT_LINES = 10
_SWEEP_HUNKS, _ZETA_HUNKS = 3, 6
_FILE = Marker("<|file_sep|>")
_REGION_START, _REGION_END = "<|editable_region_start|>", "<|editable_region_end|>"
_ZETA_CURSOR, _ZETA_2_CURSOR = "<|user_cursor_is_here|>", "<|user_cursor|>"
_UPDATED = ">>>>>>> UPDATED"
# A number before `b` is a size.
_ZETA_VERSION = re.compile(r"zeta[-_. ]?v?(\d+(?:[-_.]\d+)?)(?![\d.]*b)")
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
class EditableRegion:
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
    prompt: Callable[[EditableRegion], list[str]]
    # From the reply to the region's new text. None means that there is nothing to change.
    read: Callable[[str], str | None]
    stop: tuple[str, ...]


def format_for(model: str) -> FormatName | None:
    """The format that the model's name implies, if any. Raises ValueError for one that we lack."""
    zeta = _ZETA_VERSION.search(model.lower())
    if zeta and not re.fullmatch(r"[12](?:.0)?", zeta[1]):
        raise ValueError(
            f"Zeta {zeta[1]} has a prompt format that Ghostfill lacks. Use Zeta 1, Zeta 2 or Sweep"
        )
    if zeta and zeta[1].startswith("2"):
        return FormatName.ZETA_2
    return next((e for e in (FormatName.ZETA, FormatName.SWEEP) if e in model.lower()), None)


def _text(lines: Lines, lead: str = "") -> str:
    return "".join(f"{lead}{each}\n" for each in lines)


def _unified(hunk: Hunk) -> str:
    header = f"@@ -{hunk.start + 1},{len(hunk.old)} +{hunk.start + 1},{len(hunk.new)} @@\n"
    return header + _text(hunk.old, "-") + _text(hunk.new, "+")


def _sweep(region: EditableRegion) -> list[str]:
    path, hunks, parts = region.path, region.file.hunks, list[str]()
    for each in reversed(hunks[:_SWEEP_HUNKS]):
        parts += [_FILE, f"{path}.diff\noriginal:\n{_text(each.old)}updated:\n{_text(each.new)}"]
    original = region.lines
    if hunks and region.start <= hunks[0].start <= hunks[0].new_end <= region.end:
        start, end = hunks[0].start - region.start, hunks[0].new_end - region.start
        original = original[:start] + hunks[0].old + original[end:]
    for name, lines in (("original", original), ("current", region.lines), ("updated", ())):
        parts += [_FILE, f"{name}/{path}\n{_text(lines)}"]
    return parts


def _zeta(region: EditableRegion) -> list[str]:
    hunks, path = reversed(region.file.hunks[:_ZETA_HUNKS]), region.path
    edits = "".join(f'User edited "{path}":\n```diff\n{_unified(each)}```\n\n' for each in hunks)
    top = [] if region.start > len(region.above) else [Marker("<|start_of_file|>"), "\n"]
    return [
        f"### Instruction:\n{_ZETA_TASK}\n\n### User Edits:\n\n{edits}",
        *(Marker("### User Excerpt:"), f"\n\n```{path}\n", *top, _text(region.above)),
        *(Marker(_REGION_START), "\n", *region.with_cursor(_ZETA_CURSOR), Marker(_REGION_END)),
        *(f"\n{_text(region.below)}```\n\n", Marker("### Response:"), "\n"),
    ]


def _read_zeta(reply: str) -> str | None:
    _, found, text = reply.partition(f"{_REGION_START}\n")
    return text.replace(_ZETA_CURSOR, "") if found else None


def _zeta_2(region: EditableRegion) -> list[str]:
    hunks, path, file = reversed(region.file.hunks[:_ZETA_HUNKS]), region.path, Marker("<filename>")
    edits = "".join(f"--- a/{path}\n+++ b/{path}\n{_unified(each)}\n" for each in hunks)
    return [
        *(Marker("<[fim-suffix]>"), _text(region.below) or "\n", Marker("<[fim-prefix]>")),
        *((file, f"edit_history\n{edits}") if edits else ()),
        *(file, f"{path}\n{_text(region.above)}", Marker("<<<<<<< CURRENT"), "\n"),
        *(*region.with_cursor(_ZETA_2_CURSOR), Marker("=======\n"), Marker("<[fim-middle]>")),
    ]


def _read_zeta_2(reply: str) -> str | None:
    return None if reply.lstrip().startswith("NO_EDITS") else reply.replace(_ZETA_2_CURSOR, "")


FORMATS = {
    FormatName.SWEEP: Format(_sweep, lambda reply: reply, (_FILE, "</s>")),
    FormatName.ZETA: Format(_zeta, _read_zeta, (_REGION_END,)),
    FormatName.ZETA_2: Format(_zeta_2, _read_zeta_2, (_UPDATED,)),
}
