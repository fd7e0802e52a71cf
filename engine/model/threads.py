"""How many threads to run: more than there are usable cores stalls llama.cpp."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

# Beyond this many threads, a small model is limited by memory bandwidth.
_MOST_THREADS = 8
_SYSCTL = "/usr/sbin/sysctl"


def usable_threads(root: Path = Path("/")) -> int:
    """The physical cores in the affinity mask, within every cgroup quota above this process."""
    return max(min(_physical_cores(root), _MOST_THREADS, *_quotas(root)), 1)


def _physical_cores(root: Path) -> int:
    if not hasattr(os, "sched_getaffinity"):
        return _apple_cores() or psutil.cpu_count(logical=False) or 1
    cpus = os.sched_getaffinity(0)
    topology = "sys/devices/system/cpu/cpu{}/topology/thread_siblings_list"
    cores = {_read(root / topology.format(cpu)) or cpu for cpu in cpus}
    # On a very small machine the second thread of a core still helps.
    return max(len(cores), min(len(cpus), 2))


def _apple_cores() -> int | None:
    """Performance cores only, since every step would wait for an efficiency core."""
    counts = map(_sysctl, ("hw.perflevel0.physicalcpu", "hw.physicalcpu"))
    return next((int(each) for each in counts if each.isdigit()), None)


def _sysctl(name: str) -> str:
    # On Windows, that path is a folder that any user may make.
    if sys.platform != "darwin":
        return ""
    try:
        run = subprocess.run([_SYSCTL, "-n", name], capture_output=True, text=True, check=False)
    except OSError:
        return ""
    return run.stdout.strip()


def _quotas(root: Path) -> Iterator[int]:
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        for each in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / each
            version_1 = [_read(folder / "cpu.cfs_quota_us"), _read(folder / "cpu.cfs_period_us")]
            quota, period = _read(folder / "cpu.max").split() or version_1
            if quota.isdigit() and period.isdigit():
                yield int(quota) // int(period)


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
