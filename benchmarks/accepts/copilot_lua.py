"""Real Neovim with copilot.lua, and the lines of `ghostfill setup copilot.lua`."""

import contextlib
import subprocess
import time
from collections.abc import Iterator

from benchmarks.accepts import neovim
from benchmarks.accepts.daemon import Setup
from benchmarks.accepts.editor import Key
from benchmarks.corpus import CACHE

PLUGIN = CACHE.parent / "plugins/copilot.lua"
# It asks 75 ms after a key by default, and applies an accept a moment after its key.
_ASKING_S, _APPLYING_S = 0.1, 0.01
_SET_UP = """
local plugin, lines = ...
vim.opt.runtimepath:prepend(plugin)
loadstring(lines)()
require('copilot.config').filetypes = { ['*'] = true }
Author.is_ready = function()
  return require('copilot.status').data.status == 'Normal'
end
Author.is_visible = function()
  return require('copilot.suggestion').is_visible()
end
Author.namespace = 'copilot.suggestion'
"""


class CopilotLua(neovim.Neovim):
    knows_closers = False

    def press(self, key: Key) -> None:
        if key != "tab":
            super().press(key)
            return
        self._send("<M-l>")
        time.sleep(_APPLYING_S)

    def ghost(self, *, waits_for_more: bool = False) -> str:
        time.sleep(_ASKING_S)
        return super().ghost()


@contextlib.contextmanager
def running(setup: Setup) -> Iterator[CopilotLua]:
    lines = subprocess.check_output([setup.program, "setup", "copilot.lua"], text=True)
    with neovim.started(setup) as nvim:
        nvim.exec_lua(_SET_UP, str(PLUGIN), lines)
        yield CopilotLua(nvim, setup.growth_s)
