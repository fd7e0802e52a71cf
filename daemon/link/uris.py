"""From an editor's URIs to paths."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

# VS Code escapes the colon of a drive, and Python then takes the drive for a folder.
_ESCAPED_DRIVE = re.compile(r"^(/[A-Za-z])%3[Aa]")


def path_of(uri: str) -> Path | None:
    """None unless it names a file on this machine."""
    try:
        parts = urlsplit(uri)
        is_share = os.name == "nt" and parts.netloc not in ("", "localhost")
        path = url2pathname(
            f"//{parts.netloc}{parts.path}" if is_share else _ESCAPED_DRIVE.sub(r"\1:", parts.path)
        )
    except (OSError, ValueError):  # Windows refuses a path with a second colon
        return None
    return Path(path) if parts.scheme == "file" and path.isprintable() else None


def name_of(uri: str) -> str:
    """For the privacy rules and the log: its path, or else what it has in place of one."""
    plain = uri.partition("#")[0].partition("?")[0]
    return str(path_of(plain) or unquote(plain).removeprefix("file://"))


def key_of(uri: str) -> str:
    """The same for any spelling of a file's URI. A notebook's cells each have their own."""
    return str(path) if "#" not in uri and "?" not in uri and (path := path_of(uri)) else uri
