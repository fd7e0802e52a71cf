"""Record `docs/demo.svg` in real Neovim, with Granite 4.0 350M. Run `python -m scripts.demo`.

It needs `scripts/programs`. The suggestions are real, and the pauses are set for reading.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pynvim

from scripts.demo.screen import COLUMNS, ROWS, Frame, Screen, animation

ROOT = Path(__file__).resolve().parents[2]
_PROGRAM = Path(sys.executable).with_name("ghostfill")
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ghostfill"
_FILES = {
    "store.py": """\
def load_users(path):
    rows = read_rows(path)
    return [User(**row) for row in rows]


def load_items(path):
    rows = read_rows(path)
    return [Item(**row) for row in rows]

""",
    "prices.py": """\
def fmt(cents):
    return f"${cents / 100:.2f}"
""",
    "cart.py": """\
from prices import fmt


def show(cart):
    subtotal = fmt(cart.get("subtotal"))
    discount = fmt(cart.get("discount"))
""",
}
_SET_UP = """
local root, program = ...
vim.opt.runtimepath:prepend(root)
vim.cmd('set number noshowmode noruler noshowcmd laststatus=2 statusline=%t fillchars=eob:\\\\ ')
vim.cmd('set shortmess+=F cmdheight=0 | highlight ComplHint guifg=#8a8fa3 gui=italic')
vim.keymap.set('i', '(', '()<C-g>U<Left>')
vim.keymap.set('i', ')', function()
  local column = vim.fn.col('.')
  return vim.fn.getline('.'):sub(column, column) == ')' and '<C-g>U<Right>' or ')'
end, { expr = true })
require('ghostfill').setup({ cmd = { program, 'lsp' } })
"""
_PATIENCE_S = 40


class Recorder:
    def __init__(self, nvim: Any) -> None:
        self.nvim, self.caption = nvim, ""
        self.frames: list[Frame] = []
        self._screen = Screen()

    def shown(self) -> str:
        self.nvim.command(f"redraw! | call rpcnotify({self.nvim.channel_id}, 'drawn')")
        while (message := self.nvim.next_message()).name != "drawn":
            for name, *calls in message.args:
                for arguments in calls:
                    self._screen.apply(name, arguments)
        return "\n".join("".join(text for text, _ in line) for line in self._screen.cells)

    def hold(self, seconds: float, key: str = "") -> None:
        self.shown()
        self.frames.append(self._screen.frame(self.caption, key, seconds))

    def type(self, text: str) -> None:
        for character in text:
            self.nvim.input(character)
            time.sleep(0.15)
            self.hold(0.08)

    def until(self, is_done: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not is_done():
            if time.monotonic() > deadline:
                sys.exit(f"This scene did not go as planned:\n{self.shown()}")
            time.sleep(0.1)

    def tab_at(self, text: str, seconds: float = 1.3) -> None:
        self.until(lambda: text in self.shown())
        self.hold(seconds)
        self.hold(0.35, "Tab")
        self.nvim.input("<Tab>")
        time.sleep(0.3)

    def begin(self, caption: str, name: str, keys: str) -> None:
        self.caption = caption
        self.nvim.input(f"<Esc><Cmd>edit {name}<CR>{keys}")
        self.until(lambda: self.nvim.exec_lua("return require('ghostfill').status()") == "ready")
        time.sleep(3)
        self.hold(0.7)


def play(recorder: Recorder) -> None:
    recorder.begin("A block", "store.py", "Go<CR>")
    recorder.type("def load_orders(path):\r")
    recorder.tab_at("Order(**row) for row in rows]", 1.8)
    recorder.hold(1.2)

    recorder.begin("A closer that is not doubled", "cart.py", "Go")
    recorder.type("shipping = fmt(")
    recorder.tab_at('cart.get("shipping")) ', 1.8)
    recorder.until(lambda: recorder.nvim.current.buffer[6].endswith('(cart.get("shipping"))'))
    recorder.hold(1.4)

    recorder.begin("A rename, across files", "prices.py", "ggw")
    recorder.nvim.input("cw")
    recorder.type("format_price\x1b")
    recorder.tab_at("Tab to cart.py")
    while "fmt" in "".join(recorder.nvim.funcs.getbufline("cart.py", 1, "$")):
        recorder.tab_at("Tab", 0.5)
    recorder.hold(2.5)


def main() -> None:
    pull = [str(_PROGRAM), "models", "pull", "granite-4.0-350m"]
    model = subprocess.check_output(pull, text=True).strip()
    with tempfile.TemporaryDirectory() as folder:
        (project := Path(folder, "shop")).mkdir()
        subprocess.run(["git", "init", "--quiet", project], check=True)
        for name, text in _FILES.items():
            (project / name).write_text(text)
        os.environ.update(GHOSTFILL_HOME=folder, GHOSTFILL_MODEL=model, GHOSTFILL_PORT="0")
        command = [str(_CACHE / "editors/bin/nvim"), "--embed", "--clean", "-n"]
        nvim = pynvim.attach("child", argv=[*command, "--cmd", f"cd {project}"])
        try:
            nvim.ui_attach(COLUMNS, ROWS, rgb=True, ext_linegrid=True)
            nvim.exec_lua(_SET_UP, str(ROOT), str(_PROGRAM))
            play(recorder := Recorder(nvim))
        finally:
            with contextlib.suppress(EOFError):
                nvim.quit()
            subprocess.run([_PROGRAM, "stop"], check=False)
    (ROOT / "docs/demo.svg").write_text(animation(recorder.frames), "utf-8")


if __name__ == "__main__":
    main()
