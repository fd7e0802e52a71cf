"""Why a daemon died. It keeps a file while it runs, into which a fatal signal writes its name.

The file also says which threads use an optional part, such as the GPU. A part that a process died
in counts as failed until the user asks to try it again, or Ghostfill is upgraded.
"""

import contextlib
import faulthandler
import os
import re
import subprocess
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

import psutil

from ghostfill.daemon.link.files import open_owner_only, write_atomically

_LOADING = "loading"
# The first line that faulthandler writes. On Windows it also reports exceptions that native code
# goes on to handle, and only the codes from 0xc0000000 are errors of the processor.
_FAULT = re.compile(r"(?m)^(?:Fatal Python error|(Windows) fatal exception): (?!code 0x[^c])(.+)")
_FAULTING_THREAD = re.compile(r"(?m)^Current thread (0x[0-9a-f]+)")
_USE = re.compile(r"(?m)^Thread (0x[0-9a-f]+) is (opening|using) the (\w+)\.$")
_SIGNALS = {
    "Illegal instruction": "SIGILL (illegal instruction)",
    "code 0xc000001d": "an illegal instruction",
    "Segmentation fault": "SIGSEGV (segmentation fault)",
    "Bus error": "SIGBUS (bus error)",
    "Aborted": "SIGABRT (aborted)",
}
_INSTEAD = {"gpu": "the CPU", "kernels": "the CPU's plain kernels"}
# A process's start time is known only this well.
_CLOCK_ERROR_S = 2.0


@dataclass(frozen=True)
class _Crash:
    cause: str
    is_signal: bool
    parts: frozenset[str]

    def message(self, path: Path) -> str:
        instead = " and ".join(_INSTEAD[each] for each in sorted(self.parts))
        sequel = f" The next start uses {instead}." if instead else ""
        if self.is_signal:
            return f"Ghostfill {self.cause}.{sequel} Its last steps are in {path}"
        return f"Ghostfill {self.cause}, as happens when memory runs out.{sequel}"


class CrashFile:
    """What this process is doing. Without a file, the notes go nowhere."""

    def __init__(self, file: BinaryIO | None) -> None:
        self._file = file
        self._state = self._uses = ""
        self._lock = threading.Lock()

    def note_state(self, state: str) -> None:
        if state != self._state:
            self._state = state
            self._write(is_durable=False)

    def note_uses(self, parts: dict[int, str], opening: set[int]) -> None:
        uses = "".join(
            f"Thread {thread:#x} is {'opening' if thread in opening else 'using'} the {part}.\n"
            for thread, part in parts.items()
        )
        if uses != self._uses:
            self._uses = uses
            # A driver may take the machine down, and a later power cut must not look like that.
            self._write(is_durable=True)

    def _write(self, *, is_durable: bool) -> None:
        # A thread that outlives the recording finds the file closed.
        with contextlib.suppress(OSError, ValueError):
            if file := self._file:
                with self._lock:
                    file.seek(0)
                    file.truncate(file.write(f"{self._state}\n{self._uses}".encode()))
                if is_durable:
                    os.fsync(file.fileno())


class Crashes:
    def __init__(self, stem: Path) -> None:
        """Each process's file is `stem.PID.crash`, and each failed part's `stem.PART.failed`."""
        self._stem = stem

    def latest(self, since: float = 0.0) -> str | None:
        """The cause of the last crash after the time `since`, as a message for the user."""
        found = []
        for path in self._files("crash"):
            with contextlib.suppress(OSError):
                if (written_at := path.stat().st_mtime) >= since and (crash := _crash_in(path)):
                    found.append((written_at, crash.message(path)))
        return max(found)[1] if found else None

    def failed_parts(self) -> dict[str, str]:
        """Each part that is to stay off, with how a process ended in it. Ask before `recording`."""
        self._keep_failures()
        failed = {}
        for part in _INSTEAD:
            with contextlib.suppress(OSError, ValueError):
                release, cause, _ = self._file(part, "failed").read_text("utf-8").split("\n", 2)
                if release == _release():
                    failed[part] = cause
        return failed

    def forget_failures(self) -> None:
        for path in (*self._files("failed"), *self._ended()):
            path.unlink(missing_ok=True)

    @contextlib.contextmanager
    def recording(self, *, prints_cause: bool, forgets_earlier: bool) -> Iterator[CrashFile]:
        """`forgets_earlier` says whether a clean exit deletes the files of earlier crashes."""
        path = self._file(os.getpid(), "crash")
        with contextlib.ExitStack() as stack:
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                file = stack.enter_context(open(path, "wb", 0, opener=open_owner_only))
            except OSError:  # a read-only home must not stop the daemon
                yield CrashFile(None)
                return
            if prints_cause:
                stack.enter_context(_start_reporter(path))
            stack.callback(self._forget, path, and_earlier=forgets_earlier)
            stack.callback(file.close)
            stack.callback(faulthandler.disable)
            faulthandler.enable(file)
            yield CrashFile(file)

    def _file(self, name: int | str, suffix: str) -> Path:
        return self._stem.with_name(f"{self._stem.name}.{name}.{suffix}")

    def _files(self, suffix: str) -> list[Path]:
        return list(self._stem.parent.glob(f"{self._stem.name}.*.{suffix}"))

    def _ended(self) -> list[Path]:
        # In a container, each start may get the same process id.
        own = self._file(os.getpid(), "crash")
        return [each for each in self._files("crash") if each == own or not _is_running(each)]

    def _keep_failures(self) -> None:
        for path in self._ended():
            with contextlib.suppress(OSError):
                crash = _crash_in(path, has_ended=True)
                for part in crash.parts if crash else ():
                    kept = self._file(part, "failed")
                    if crash and not (kept.exists() and _is_newer(kept, path)):
                        heading = f"{_release()}\n{crash.cause}\n".encode()
                        write_atomically(kept, heading + path.read_bytes())

    def _forget(self, own: Path, *, and_earlier: bool) -> None:
        with contextlib.suppress(OSError):
            own.unlink()
        if and_earlier:
            self._keep_failures()
            for path in self._ended():
                with contextlib.suppress(OSError):
                    path.unlink()


def _crash_in(path: Path, *, has_ended: bool = False) -> _Crash | None:
    text = path.read_text(errors="replace")
    fault, has_ended = _FAULT.search(text), has_ended or not _is_running(path)
    uses = [(int(e[0], 16), e[1] == "opening", e[2]) for e in _USE.findall(text)]
    is_opening = text.startswith(_LOADING) or any(opens for _, opens, _ in uses)
    when = " while it opened its model" if is_opening else ""
    if fault and (has_ended or not fault[1]):
        # Python names no thread if it was one of llama.cpp's, or of a driver's.
        threads = {int(each, 16) for each in _FAULTING_THREAD.findall(text)}
        parts = {part for thread, _, part in uses if thread in threads or not threads}
        cause = f"died of {_SIGNALS.get(fault[2], fault[2])}{when}"
        return _Crash(cause, True, frozenset(parts & _INSTEAD.keys()))
    if is_opening and has_ended:
        # Without a signal, only a GPU that never finished opening is suspect.
        parts = {part for _, opens, part in uses if opens}
        return _Crash(f"was killed{when}", False, frozenset(parts & {"gpu"}))
    return None


def _is_running(path: Path) -> bool:
    try:
        process = psutil.Process(int(path.suffixes[-2][1:]))
        # After a restart of the machine, the id may be a younger process's.
        is_writer = process.create_time() < path.stat().st_mtime + _CLOCK_ERROR_S
        return is_writer and process.status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, ValueError, OSError):
        return False


def _is_newer(first: Path, second: Path) -> bool:
    return first.stat().st_mtime >= second.stat().st_mtime


def _release() -> str:
    return f"Ghostfill {version('ghostfill')}"


def _start_reporter(path: Path) -> subprocess.Popen[bytes]:
    """No Python code runs after a fatal signal, so another process prints the cause."""
    command = [sys.executable, "-P", "-m", __name__, str(path)]
    # In a session of its own, Ctrl+C does not reach it.
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


if __name__ == "__main__":
    # The pipe closes when the daemon ends. After a clean exit its file is gone.
    with contextlib.suppress(OSError, KeyboardInterrupt):
        sys.stdin.buffer.read()
        if found := _crash_in(own := Path(sys.argv[1]), has_ended=True):
            sys.exit(f"Error: {found.message(own)}")
