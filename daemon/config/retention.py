"""What the events log keeps, and for how long."""

from dataclasses import dataclass
from typing import Literal

# Whole text less its secrets, code with its literals masked, or no text.
LogCode = bool | Literal["masked"]

# A busy day's file is split, so that deleting one file never costs more than this share of the log.
_PART = 1 / 8


@dataclass(frozen=True)
class Retention:
    code: LogCode = "masked"
    # Zero sets no limit.
    days: int = 90
    megabytes: float = 1000

    @property
    def part_bytes(self) -> float:
        return self.megabytes * 1e6 * _PART or float("inf")
