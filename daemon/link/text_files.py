"""Reading a text file that the user named."""

import os
import tomllib
from pathlib import Path
from typing import Any

from ghostfill.daemon.link.errors import UserError


def read_text(path: Path) -> str:
    """Read a UTF-8 file without translating its line endings."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8."
        ) from error
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text: it holds NUL bytes. Save it as UTF-8.")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    """A missing file is an empty table."""
    try:
        return tomllib.loads(read_text(path)) if os.path.lexists(path) else {}
    except tomllib.TOMLDecodeError as error:
        is_path = "\\" in str(error) or "hex value" in str(error)
        hint = ". Put a Windows path in 'single quotes'" if is_path else ""
        raise UserError(f"{path} is not valid TOML: {error}{hint}") from error
