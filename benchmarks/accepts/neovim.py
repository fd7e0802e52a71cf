"""Real Neovim without a screen, as the author's editor."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

import pynvim

from benchmarks.accepts.daemon import Setup
from benchmarks.accepts.editor import Key
from benchmarks.corpus import CACHE

_KEYS = {
    "enter": "<CR>",
    "backspace": "<BS>",
    "delete": "<Del>",
    "tab": "<Tab>",
    "line": "<M-Down>",
    "word": "<M-Right>",
    "undo": "<C-o><Cmd>silent undo<CR>",
}
# The plug-in asks 10 ms after a key.
_ASKING_S = 0.015
_SET_UP = """
local checkout, program = ...
vim.opt.runtimepath:prepend(checkout)
require('ghostfill').setup({ cmd = { program, 'lsp' }, next_edit = false })
"""


class Neovim:
    knows_closers = True

    def __init__(self, nvim: pynvim.Nvim, growth_s: float) -> None:
        self.nvim, self._growth_s = nvim, growth_s

    def open(self, path: Path, cursor: int, *, has_pairs: bool) -> None:
        self._send("<Esc>")
        if not self.nvim.lua.Author.open(str(path), has_pairs):
            raise TimeoutError("Ghostfill did not get ready in Neovim.")
        self._send("i")
        self.move_to(cursor)

    def state(self) -> tuple[str, int]:
        text, offset = self.nvim.lua.Author.state()
        return text, len(text.encode()[:offset].decode())

    def type(self, character: str) -> None:
        self._send({"<": "<lt>", "\t": "<C-v><Tab>"}.get(character, character))

    def press(self, key: Key) -> None:
        self._send(_KEYS[key])

    def move_to(self, offset: int) -> None:
        lines = self.state()[0][:offset].split("\n")
        self._send(f"<Cmd>call cursor({len(lines)}, {len(lines[-1].encode()) + 1})<CR>")

    def ghost(self, *, waits_for_more: bool = False) -> str:
        time.sleep(self._growth_s if waits_for_more else _ASKING_S)
        while self.nvim.lua.Author.is_waiting():
            time.sleep(0.003)
        return self.nvim.lua.Author.ghost()

    def _send(self, keys: str) -> None:
        self.nvim.input(keys)
        # Neovim answers only once it has read the keys.
        if error := self.nvim.vvars["errmsg"]:
            raise RuntimeError(error)


@contextlib.contextmanager
def running(setup: Setup) -> Iterator[Neovim]:
    with started(setup) as nvim:
        nvim.exec_lua(_SET_UP, str(setup.checkout), str(setup.program))
        yield Neovim(nvim, setup.growth_s)


@contextlib.contextmanager
def started(setup: Setup) -> Iterator[pynvim.Nvim]:
    folders = {f"XDG_{each}_HOME": setup.home / each for each in ("CONFIG", "DATA", "STATE")}
    variables = [f"{name}={value}" for name, value in (folders | setup.variables).items()]
    program = os.fspath(CACHE.parent / "editors/bin/nvim")
    command = ["env", *variables, program, "--embed", "--headless", "--clean", "-n"]
    nvim = pynvim.attach("child", argv=command)
    try:
        nvim.exec_lua(Path(__file__).with_suffix(".lua").read_text())
        yield nvim
    finally:
        with contextlib.suppress(EOFError):
            nvim.command("qa!")
        nvim.close()
