"""Why a daemon died. It keeps a file while it runs, into which a fatal signal writes its name."""

import contextlib
import faulthandler
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from ghostfill.daemon.link.files import open_owner_only

_LOADING = "loading"
# The first line that faulthandler writes, on POSIX and on Windows.
_FAULT = re.compile(r"(?m)^(?:Fatal Python error|(Windows) fatal exception): (.+)")
_SIGNALS = {
    "Illegal instruction": "SIGILL (illegal instruction)",
    "Segmentation fault": "SIGSEGV (segmentation fault)",
    "Bus error": "SIGBUS (bus error)",
    "Aborted": "SIGABRT (aborted)",
}


class Crashes:
    def __init__(self, stem: Path) -> None:
        """Each daemon's file is `stem.PID.crash`."""
        self._stem = stem

    def latest(self, since: float = 0.0) -> str | None:
        """The cause of the last crash after the time `since`, as a message for the user."""
        found = []
        for path in self._files():
            with contextlib.suppress(OSError):
                if (written_at := path.stat().st_mtime) >= since and (cause := _cause_in(path)):
                    found.append((written_at, cause))
        return max(found)[1] if found else None

    @contextlib.contextmanager
    def recording(self, *, prints_cause: bool) -> Iterator[Callable[[str], None]]:
        """Yields a function that notes the model's state. A clean exit forgets earlier crashes."""
        path = self._stem.with_name(f"{self._stem.name}.{os.getpid()}.crash")
        with contextlib.ExitStack() as stack:
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                file = stack.enter_context(open(path, "wb", 0, opener=open_owner_only))
            except OSError:  # a read-only home must not stop the daemon
                yield lambda _: None
                return

            def note(state: str) -> None:
                with contextlib.suppress(OSError):
                    file.seek(0)
                    file.truncate(file.write(f"{state}\n".encode()))

            if prints_cause:
                stack.enter_context(_start_reporter(path))
            stack.callback(self._forget, path)
            stack.callback(file.close)
            stack.callback(faulthandler.disable)
            faulthandler.enable(file)
            yield note

    def _files(self) -> list[Path]:
        return list(self._stem.parent.glob(f"{self._stem.name}.*.crash"))

    def _forget(self, own: Path) -> None:
        for path in self._files():
            with contextlib.suppress(OSError):
                if path == own or not _is_running(path):
                    path.unlink()


def _cause_in(path: Path, *, has_ended: bool = False) -> str | None:
    text = path.read_text(errors="replace")
    fault, has_ended = _FAULT.search(text), has_ended or not _is_running(path)
    when = " while it opened its model" if text.startswith(_LOADING) else ""
    # Windows also reports exceptions that native code goes on to handle.
    if fault and (has_ended or not fault[1]):
        signal = _SIGNALS.get(fault[2], fault[2])
        return f"The daemon died of {signal}{when}. Its last steps are in {path}"
    if when and has_ended:
        return f"The daemon was killed{when}, as happens when memory runs out."
    return None


def _is_running(path: Path) -> bool:
    try:
        return psutil.Process(int(path.suffixes[-2][1:])).status() != psutil.STATUS_ZOMBIE
    except (psutil.Error, ValueError):
        return False


def _start_reporter(path: Path) -> subprocess.Popen[bytes]:
    """No Python code runs after a fatal signal, so another process prints the cause."""
    command = [sys.executable, "-P", "-m", __name__, str(path)]
    # In a session of its own, Ctrl+C does not reach it.
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


if __name__ == "__main__":
    # The pipe closes when the daemon ends. After a clean exit its file is gone.
    with contextlib.suppress(OSError, KeyboardInterrupt):
        sys.stdin.buffer.read()
        if message := _cause_in(Path(sys.argv[1]), has_ended=True):
            sys.exit(f"Error: {message}")
