"""What a fetched file is, by its first bytes."""

import re
from pathlib import Path

_MARKUP = re.compile(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:[!?]|[a-z][a-z\d]{0,11}[\s>])")


def is_gguf(path: Path) -> bool:
    return _start_of(path).startswith(b"GGUF")


def is_web_page(path: Path) -> bool:
    return bool(_MARKUP.match(_start_of(path)))


def _start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(512)
    except OSError:
        return b""
