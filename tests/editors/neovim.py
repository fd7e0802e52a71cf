"""Real Neovim, without a screen."""

import contextlib
import os
from pathlib import Path

import pynvim

from tests.editors.cases import price, wait_for
from tests.support.process import GHOSTFILL

PLUGIN = """
vim.opt.runtimepath:prepend(...)
vim.keymap.set('i', '(', '()<C-g>U<Left>')
require('ghostfill').setup()
"""


class Neovim:
    def __init__(self, nvim, file):
        self.nvim, self.file = nvim, file
        self.press = nvim.input

    def open(self, text, config=PLUGIN, name="main.py", *, attaches=True):
        self.file = self.file.with_name(name)
        self.file.write_text(text + "\n")
        # In this order, the empty first buffer gets no server of its own.
        self.nvim.command(f"edit {self.file}")
        self.nvim.exec_lua(config, str(Path(__file__).parents[2]))
        if attaches:
            self.start_typing()

    def start_typing(self):
        wait_for(lambda: self.nvim.exec_lua("return #vim.lsp.get_clients({ bufnr = 0 })"), 1)
        self.press("GA")

    def lua(self, expression):
        return self.nvim.exec_lua(f"return {expression}")

    def messages(self):
        return self.nvim.command_output("messages")

    def begin_rename(self):
        self.open(price(renamed=0))
        # The history starts when the daemon has the file.
        wait_for(lambda: self.nvim.exec_lua("return require('ghostfill').status()"), "ready")
        self.press("<Esc>2G^cwamount")

    def ghost(self, buffer=0):
        namespace = self.nvim.api.get_namespaces()["nvim.lsp.inline_completion"]
        for *_, mark in self.nvim.api.buf_get_extmarks(buffer, namespace, 0, -1, {"details": True}):
            return "\n".join(
                line[0][0] for line in [mark["virt_text"], *mark.get("virt_lines", [])]
            )
        return None

    def line_on_screen(self):
        self.nvim.command("redraw")
        cells = "map(range(1, &columns), 'screenstring(winline(), v:val)')"
        return "".join(self.nvim.eval(cells)).rstrip()

    def next_edit(self):
        """The new text that the plug-in draws, with its line from 1."""
        return self._drawn("GhostfillAdd")

    def hint(self):
        return "".join(text for _, text in self._drawn("GhostfillHint"))

    def _drawn(self, highlight):
        namespace = self.nvim.api.get_namespaces()["ghostfill.next_edit"]
        marks = self.nvim.api.buf_get_extmarks(0, namespace, 0, -1, {"details": True})
        texts = ((row + 1, *e["virt_text"][0]) for _, row, _, e in marks if "virt_text" in e)
        return [(line, text) for line, text, group in texts if group == highlight]

    def text(self):
        return "\n".join(self.nvim.current.buffer)

    def saved(self):
        self.press("<Cmd>write<CR>")
        self.nvim.eval("0")
        return self.file.read_text().removesuffix("\n")


@contextlib.contextmanager
def running_neovim(installed, root, monkeypatch, *, has_program=True):
    command = [str(installed("nvim")), "--embed", "--headless", "--clean", "-n"]
    for kind in ("CONFIG", "DATA", "STATE", "CACHE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(root / kind))
    others = [each for each in os.get_exec_path() if not Path(each, "ghostfill").exists()]
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(Path(GHOSTFILL).parent)] * has_program + others)
    )
    monkeypatch.setenv("HOME", str(root))
    nvim = pynvim.attach("child", argv=command)
    try:
        yield Neovim(nvim, root / "main.py")
        assert not (error := nvim.vvars["errmsg"]), error
    finally:
        with contextlib.suppress(EOFError):
            nvim.command("qa!")
        nvim.close()
