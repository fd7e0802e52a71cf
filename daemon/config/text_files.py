"""Reading a text file that the user named."""

from pathlib import Path

from ghostfill.daemon.config.errors import UserError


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
