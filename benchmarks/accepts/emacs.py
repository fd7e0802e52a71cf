"""Real Emacs in a terminal, with copilot.el and the lines of `ghostfill setup emacs`."""

import contextlib
import json
import os
import subprocess
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.accepts.daemon import Setup
from benchmarks.accepts.editor import Key
from benchmarks.corpus import CACHE

PROGRAMS, PLUGIN = CACHE.parent / "emacs/bin", CACHE.parent / "plugins/copilot.el"
_KEYS = {"enter": "\r", "backspace": "\x7f", "delete": "\x04", "tab": "\t"}
_PATIENCE_S = 90


class Emacs:
    knows_closers = False

    def __init__(self, terminal: int, socket: Path) -> None:
        self._terminal, self._socket = terminal, socket

    def value(self, form: str) -> object:
        command = [PROGRAMS / "emacsclient", "-s", self._socket, "-e", f"(author-reply '{form})"]
        subprocess.check_output(command, timeout=_PATIENCE_S)
        return json.loads(self._socket.with_suffix(".json").read_bytes())

    def until(self, form: str) -> object:
        deadline = time.monotonic() + _PATIENCE_S
        while (found := self.value(form)) is None:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{form}\n{self.value('(author-messages)')}")
            time.sleep(0.005)
        return found

    def send(self, keys: str, commands: int = 1) -> None:
        done = self.value("author-commands") + commands
        os.write(self._terminal, keys.encode())
        self.until(f"(>= author-commands {done})")

    def open(self, path: Path, cursor: int, *, has_pairs: bool) -> None:
        self.value(f"(author-open {json.dumps(str(path))} {'t' if has_pairs else 'nil'})")
        self.until('(equal (plist-get copilot--status :message) "")')
        self.move_to(cursor)

    def state(self) -> tuple[str, int]:
        text, cursor = self.value("(vector (buffer-string) (1- (point)))")
        return text, cursor

    def type(self, character: str) -> None:
        # Ctrl+Q inserts the next key as it is.
        self.send("\x11\t" if character == "\t" else character)

    def press(self, key: Key) -> None:
        if key == "undo":
            self.value("(author-restore)")
            return
        if key == "tab":
            self.value("(author-remember)")
        self.send(_KEYS[key])

    def move_to(self, offset: int) -> None:
        self.value(f"(progn (copilot-clear-overlay) (goto-char {offset + 1}))")

    def ghost(self, *, waits_for_more: bool = False) -> str:
        return self.until("(author-ghost)")


@contextlib.contextmanager
def running(setup: Setup, *, has_next_edits: bool = False) -> Iterator[Emacs]:
    variables = os.environ | setup.variables | {"HOME": str(setup.home), "TERM": "vt100"}
    variables |= {"LC_ALL": "C.UTF-8", "AUTHOR_SOCKET": str(socket := setup.home / "emacs/socket")}
    socket.parent.mkdir(mode=0o700, exist_ok=True)
    lines = subprocess.check_output([setup.program, "setup", "emacs"], env=variables)
    if not has_next_edits:
        lines += b"(remove-hook 'prog-mode-hook #'copilot-nes-mode)"
    (init := setup.home / "init.el").write_bytes(lines)
    own = Path(__file__).with_suffix(".el")
    command = [
        "setsid",
        "--ctty",
        PROGRAMS / "emacs",
        "-nw",
        "-Q",
        "-L",
        PLUGIN,
        "-l",
        init,
        "-l",
        own,
    ]
    terminal, its_end = os.openpty()
    with subprocess.Popen(
        command, env=variables, stdin=its_end, stdout=its_end, stderr=its_end
    ) as process:
        os.close(its_end)
        threading.Thread(target=_drain, args=(terminal,), daemon=True).start()
        try:
            while not socket.exists():
                if process.poll() is not None:
                    raise RuntimeError("Emacs did not start.")
                time.sleep(0.05)
            yield Emacs(terminal, socket)
        finally:
            process.terminate()
    socket.unlink(missing_ok=True)


def _drain(terminal: int) -> None:
    with contextlib.suppress(OSError):
        while os.read(terminal, 2**16):
            pass
    os.close(terminal)
