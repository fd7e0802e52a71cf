"""The counts and latencies of a group of completions."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostfill.daemon.events.schema import ABANDONED

# Latencies are counted in buckets this far apart, so a percentile is within 1%.
_BUCKET_RATIO = 1.02
_SHORTEST_MS = 0.1
_COUNTS = ("completions", "suggestions", "viewed", "accepted", "characters_saved", "constrained")


def latency_buckets(ms: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.rint(np.log(np.maximum(ms, _SHORTEST_MS)) / math.log(_BUCKET_RATIO)).astype(np.intp)


@dataclass(slots=True)
class Tally:
    completions: int = 0
    suggestions: int = 0
    viewed: int = 0
    accepted: int = 0
    characters_saved: int = 0
    constrained: int = 0
    silences: Counter[str] = field(default_factory=Counter)
    latencies: Counter[int] = field(default_factory=Counter)

    @classmethod
    def sum(cls, parts: Iterable["Tally"]) -> "Tally":
        total = cls()
        for part in parts:
            for name in _COUNTS:
                setattr(total, name, getattr(total, name) + getattr(part, name))
            total.silences.update(part.silences)
            total.latencies.update(part.latencies)
        return total

    def note(self, silence: str | None, times: int) -> None:
        if silence:
            self.silences[silence] += times
        self.completions += times * (silence not in ABANDONED)
        self.suggestions += times * (not silence)

    def report(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _COUNTS} | {
            "acceptance": round(self.accepted / self.viewed, 4) if self.viewed else None,
            "abandoned": sum(self.silences[each] for each in ABANDONED),
            "latency_ms": {f"p{share}": self._percentile(share) for share in (50, 90, 95, 99)},
            "silences": dict(self.silences.most_common()),
        }

    def _percentile(self, share: int) -> float | None:
        left = self.latencies.total() * share / 100
        for bucket in sorted(self.latencies):
            if (left := left - self.latencies[bucket]) <= 0:
                return round(_BUCKET_RATIO**bucket, 1)
        return None
