"""Keeping the log within its age and size. Only whole files go, the oldest first."""

import re
import time
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

_NAME = re.compile(r"(\d{4}-\d\d-\d\d)(?:\.(\d+))?\.json")
# A busy day is cut into parts, so that making room never costs more than this share of the log.
_PART = 1 / 8


@dataclass(frozen=True)
class Policy:
    keeps_code: bool = True
    # Zero sets no limit.
    days: int = 90
    megabytes: float = 1000

    @property
    def part_bytes(self) -> float:
        return self.megabytes * 1e6 * _PART or float("inf")


def log_files(folder: Path) -> list[Path]:
    """Oldest first. A day's numbered parts come before the file that is being written."""
    named = ((_NAME.fullmatch(each.name), each) for each in folder.glob("*.json"))
    order = {path: (name[1], float(name[2] or "inf")) for name, path in named if name}
    return sorted(order, key=order.__getitem__)


def day_of(path: Path) -> str:
    return path.name[:10]


def set_aside(path: Path) -> None:
    path.rename(path.with_suffix(f".{time.time_ns() // 1000}.json"))


def prune(folder: Path, policy: Policy) -> None:
    """Leaves room for the part that is being written to fill up."""
    today = datetime.now(UTC).date()
    oldest = str(today - timedelta(policy.days) if policy.days else date.min)
    room = policy.megabytes * 1e6 - policy.part_bytes if policy.megabytes else float("inf")
    for path in reversed(log_files(folder)):
        if path.name != f"{today}.json":
            room -= path.stat().st_size
            if room < 0 or day_of(path) < oldest:
                path.unlink(missing_ok=True)
