"""The log's files: listing them, rotating a full one, and deleting the oldest."""

import re
import time
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from ghostfill.daemon.config.retention import Retention

_NAME = re.compile(r"(\d{4}-\d\d-\d\d)(?:\.(\d+))?\.json")


def log_files(folder: Path) -> list[Path]:
    """Oldest first. A day's numbered parts come before the file that is being written."""
    named = ((_NAME.fullmatch(each.name), each) for each in folder.glob("*.json"))
    order = {path: (name[1], float(name[2] or "inf")) for name, path in named if name}
    return sorted(order, key=order.__getitem__)


def day_of(path: Path) -> str:
    return path.name[:10]


def rotate(path: Path) -> None:
    path.rename(path.with_suffix(f".{time.time_ns() // 1000}.json"))


def prune(folder: Path, retention: Retention) -> None:
    """Delete files that are too old or over the size cap, leaving room for the current file."""
    today = datetime.now(UTC).date()
    oldest = str(today - timedelta(retention.days) if retention.days else date.min)
    room = retention.megabytes * 1e6 - retention.part_bytes if retention.megabytes else float("inf")
    for path in reversed(log_files(folder)):
        if path.name != f"{today}.json":
            room -= path.stat().st_size
            if room < 0 or day_of(path) < oldest:
                path.unlink(missing_ok=True)
