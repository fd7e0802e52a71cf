"""The log's files: listing and locking them, rotating a full one, and deleting the oldest."""

import contextlib
import os
import re
import sys
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import IO

import filelock

from ghostfill.daemon.config.retention import Retention
from ghostfill.daemon.link.files import is_in_use, open_owner_only

_NAME = re.compile(r"(\d{4}-\d\d-\d\d)(?:\.(\d+))?\.json")


def log_files(folder: Path) -> list[Path]:
    """Oldest first. A day's numbered parts come before the file that is being written."""
    named = ((_NAME.fullmatch(each.name), each) for each in folder.glob("*.json"))
    order = {path: (name[1], float(name[2] or "inf")) for name, path in named if name}
    return sorted(order, key=order.__getitem__)


def day_of(path: Path) -> str:
    return path.name[:10]


@contextlib.contextmanager
def open_locked(path: Path, mode: str) -> Iterator[IO[bytes]]:
    """Opens the file again if it was rotated, scrubbed or deleted while we waited for its lock."""
    if sys.platform == "win32":
        # Its locks would shut readers out, so another file is locked instead.
        lock = filelock.FileLock(path.with_name(".lock"))
        with lock, open(path, mode, opener=open_owner_only) as file:
            yield file
    else:
        import fcntl

        while True:
            with open(path, mode, opener=open_owner_only) as file:
                # Some network disks have no locks.
                with contextlib.suppress(OSError):
                    fcntl.flock(file, fcntl.LOCK_EX)
                if path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    yield file
                    return


def allow_renaming(locked: IO[bytes]) -> None:
    """Windows cannot rename or replace an open file. There, closing it keeps the lock."""
    if sys.platform == "win32":
        locked.close()


def rotate(path: Path, locked: IO[bytes]) -> None:
    """On Windows, a file that is being read stays."""
    allow_renaming(locked)
    try:
        path.rename(path.with_suffix(f".{time.time_ns() // 1000}.json"))
    except OSError as error:
        if not is_in_use(error):
            raise


def prune(folder: Path, retention: Retention) -> bool:
    """Delete files that are too old or over the size cap, leaving room for the current file.

    Returns False if one had to stay because it is being read.
    """
    today = datetime.now(UTC).date()
    oldest = str(today - timedelta(retention.days) if retention.days else date.min)
    room = retention.megabytes * 1e6 - retention.part_bytes if retention.megabytes else float("inf")
    is_done = True
    for path in reversed(log_files(folder)):
        try:
            if path.name != f"{today}.json":
                room -= path.stat().st_size
                if room < 0 or day_of(path) < oldest:
                    path.unlink()
        except FileNotFoundError:
            pass  # another daemon is doing the same
        except OSError as error:
            if not is_in_use(error):
                raise
            is_done = False
    return is_done
