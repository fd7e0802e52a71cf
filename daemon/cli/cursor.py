"""Reading `FILE:LINE:COLUMN`."""

import os
import re
from pathlib import Path

from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.text_files import read_text
from ghostfill.grammars.text.newlines import NEWLINE

_PLACE = re.compile(r"(.+):(\d{1,9}):(\d{1,9})", re.DOTALL)


def split_at(place: str, workspace: Path | None = None) -> tuple[Path, str, str]:
    """The file, its text before the cursor, and its text after. Both numbers count from 1."""
    match = _PLACE.fullmatch(place)
    if match is None:
        raise UserError(f"Expected FILE:LINE:COLUMN, such as main.py:10:5, but got {place!r}.")
    path, line, column = Path(os.path.expanduser(match[1])), int(match[2]), int(match[3])
    if workspace and not os.path.exists(path):
        path = workspace / path
    # Each line is followed by its own line end, which the completion will copy.
    parts = NEWLINE.split(read_text(path))
    if not 1 <= line <= (count := len(parts) // 2 + 1):
        raise UserError(f"{path} has no line {line}: its lines run from 1 to {count}.")
    above, own, below = parts[: 2 * line - 2], parts[2 * line - 2], parts[2 * line - 1 :]
    if not 1 <= column <= (last := len(own) + 1):
        raise UserError(
            f"Line {line} of {path} has no column {column}: its columns run from 1 to {last}."
        )
    return path, "".join(above) + own[: column - 1], own[column - 1 :] + "".join(below)
