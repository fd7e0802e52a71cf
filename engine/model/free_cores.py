"""How many cores other programs leave free, from moment to moment."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

import psutil

# The system counts in hundredths of a second, so a shorter reading would be noise.
_LEAST_READING_S = 0.2


class CpuTimes(NamedTuple):
    """Seconds so far, summed over the cores that this process may use."""

    cores: int
    total: float
    # Of that, the time in which a core was idle or ran this process.
    available: float


def read_cpu_times() -> CpuTimes:
    cpus = psutil.cpu_times(percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(cpus))
    # A container may number its cores otherwise than its affinity mask does.
    cpus = [cpus[each] for each in allowed if each < len(cpus)] or cpus
    idle = sum(each.idle + getattr(each, "iowait", 0) for each in cpus)
    used = sum(each.user + each.system + getattr(each, "nice", 0) for each in cpus)
    return CpuTimes(len(cpus), idle + used, idle + time.process_time())


class FreeCores:
    def __init__(
        self,
        read: Callable[[], CpuTimes] = read_cpu_times,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._read, self._clock = read, clock
        self._times, self._read_at = read(), clock()
        self._count = self._times.cores

    def count(self) -> int:
        """On average since the last reading."""
        if (now := self._clock()) - self._read_at >= _LEAST_READING_S:
            old, new = self._times, self._read()
            if new.cores == old.cores and new.total > old.total:
                share = (new.available - old.available) / (new.total - old.total)
                self._count = max(min(round(new.cores * share), new.cores), 0)
            self._times, self._read_at = new, now
        return self._count
