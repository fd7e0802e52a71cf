"""Writing files that only their owner can read, and that another process may have open."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

# Windows' ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION.
_IN_USE = (5, 32)
_TRIES, _PAUSE_S = 200, 0.01


def open_owner_only(path: str, flags: int) -> int:
    """An `opener` for `open`."""
    return os.open(path, flags, 0o600)


def write_atomically(path: Path, content: bytes, *, keeps_mode: bool = False) -> None:
    """After a crash or a power cut, the file holds either its old content or the new."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if keeps_mode and path.exists():
            shutil.copymode(path, draft)
        retry_while_in_use(lambda: os.replace(draft, path))
    finally:
        Path(draft).unlink(missing_ok=True)


def is_in_use(error: OSError) -> bool:
    """Windows cannot delete, rename or replace a file while any process has it open."""
    return getattr(error, "winerror", None) in _IN_USE


def retry_while_in_use(change: Callable[[], object]) -> None:
    """Outlasts a brief reader, such as a client that polls or a virus scanner."""
    for tries_left in reversed(range(_TRIES)):
        try:
            change()
            return
        except OSError as error:
            if not (tries_left and is_in_use(error)):
                raise
        time.sleep(_PAUSE_S)
