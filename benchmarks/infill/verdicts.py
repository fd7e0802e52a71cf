"""Judging a filled gap, by running its function's tests in a child process."""

import os
import signal
import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from enum import StrEnum

from benchmarks.infill.tasks import Task

_MEMORY_BYTES = 2**30
# Not 0, which code that leaves before the tests are over would give too.
_PASSED_STATUS = 77
_CHILD = f"""
import os, resource, sys
resource.setrlimit(resource.RLIMIT_AS, ({_MEMORY_BYTES}, {_MEMORY_BYTES}))
exec(sys.stdin.buffer.read(), {{"__name__": "task"}})
os._exit({_PASSED_STATUS})
"""


class Verdict(StrEnum):
    PASSED = "Passed"
    WRONG = "Wrong"
    BROKEN = "Broken syntax"
    EMPTY = "Empty"


def judge(task: Task, text: str, limit_s: float = 10) -> Verdict:
    """As in the published scoring the tests come first, so no text at all can pass too."""
    source = task.filled(text)
    compiles = _compiles(source)
    if compiles and _runs_through(f"{source}\n{task.test}\ncheck({task.entry_point})\n", limit_s):
        return Verdict.PASSED
    if not text.strip():
        return Verdict.EMPTY
    return Verdict.WRONG if compiles else Verdict.BROKEN


def _compiles(source: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "task", "exec")
    except (SyntaxError, ValueError):
        return False
    return True


def _runs_through(program: str, limit_s: float) -> bool:
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _CHILD],
            cwd=folder,
            env={},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as child,
    ):
        try:
            with suppress(subprocess.TimeoutExpired):
                child.communicate(program.encode(), timeout=limit_s)
        finally:
            if child.returncode is None:
                os.killpg(child.pid, signal.SIGKILL)
    return child.returncode == _PASSED_STATUS
