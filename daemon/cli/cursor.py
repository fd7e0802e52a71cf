"""Reading `FILE:LINE:COLUMN`."""

import os
import re
from pathlib import Path

from ghostfill.daemon.config.errors import UserError
from ghostfill.daemon.config.text_files import read_text

_PLACE = re.compile(r"(.+):(\d{1,9}):(\d{1,9})", re.DOTALL)
_LINE_END = re.compile(r"\r\n|\r|\n")


def split_at(place: str, workspace: Path | None = None) -> tuple[Path, str, str]:
    """The file, its text before the cursor, and its text after. Both numbers count from 1."""
    match = _PLACE.fullmatch(place)
    if match is None:
        raise UserError(f"Expected FILE:LINE:COLUMN, such as main.py:10:5, but got {place!r}.")
    path, line, column = Path(os.path.expanduser(match[1])), int(match[2]), int(match[3])
    if workspace and not os.path.exists(path):
        path = workspace / path
    text = read_text(path)
    ends = list(_LINE_END.finditer(text))
    if not 1 <= line <= len(ends) + 1:
        raise UserError(f"{path} has no line {line}: its lines run from 1 to {len(ends) + 1}.")
    start = ends[line - 2].end() if line > 1 else 0
    length = (ends[line - 1].start() if line <= len(ends) else len(text)) - start
    if not 1 <= column <= length + 1:
        raise UserError(
            f"Line {line} of {path} has no column {column}: its columns run from 1 to {length + 1}."
        )
    return path, text[: start + column - 1], text[start + column - 1 :]
