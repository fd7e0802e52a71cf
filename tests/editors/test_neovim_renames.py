"""Next edits that lead into other files, in real Neovim beside TypeScript's own server."""

import time
from pathlib import Path

import pytest

from tests.daemon.workspace.test_choice import write
from tests.editors import cases
from tests.editors.cases import wait_for
from tests.editors.neovim import PLUGIN
from tests.support.git import git

_TSC = Path(__file__).parents[2] / "vscode-client/node_modules/.bin/tsc"
_WITH_SERVER = """
vim.lsp.config('tsc', { cmd = { %r, '--lsp', '--stdio' }, filetypes = { 'typescript' },
  root_markers = { '.git' } })
vim.lsp.enable('tsc')
"""


@pytest.fixture
def shop(neovim, installed, tmp_path):
    """The field has been renamed, without a pause on its name."""
    write(root := tmp_path / "shop", cases.SHOP)
    git(root, "init")
    neovim.nvim.command(f"cd {root}")
    neovim.file = root / "item.ts"
    config = PLUGIN + _WITH_SERVER % str(installed(_TSC))
    neovim.open(cases.SHOP["item.ts"][:-1], config, "item.ts", attaches=False)
    wait_for(lambda: neovim.lua("#vim.lsp.get_clients({ bufnr = 0 })"), 2)
    wait_for(lambda: neovim.lua("require('ghostfill').status()"), "ready")

    def rename():
        """The workspace may not be indexed yet."""
        neovim.press("u2G^cwcost<Esc>")
        wait_for(lambda: neovim.hint()[:3], "Tab")
        time.sleep(1)
        return neovim.hint()

    wait_for(rename, "Tab · 2 in other files")

    def saved():
        neovim.nvim.command("wall")
        return {name: (root / name).read_text() for name in cases.SHOP}

    neovim.all_saved = saved
    return neovim


def test_tab_follows_a_rename_through_three_files(shop):
    shop.press("<Tab><Tab>")
    wait_for(shop.hint, "→ Tab to cart.ts:3 · 1 in another file")
    shop.press("<Tab>")
    wait_for(shop.next_edit, [(3, "cost")])
    assert shop.text() == cases.SHOP["cart.ts"][:-1]
    shop.press("<Tab><Tab><Tab>")
    wait_for(shop.all_saved, cases.SHOP_RENAMED)


def test_one_command_takes_the_rest_as_one_undo_in_each_file(shop):
    shop.nvim.command("GhostfillFinishRename")
    assert shop.all_saved() == cases.SHOP_RENAMED
    shop.press("u")
    wait_for(shop.text, cases.SHOP["item.ts"][:-1].replace("price", "cost", 1))
    shop.press(":buffer cart.ts<CR>u")
    wait_for(shop.text, cases.SHOP["cart.ts"][:-1])


def test_a_buffer_that_cannot_be_changed_gets_no_edit(neovim):
    neovim.begin_rename()
    neovim.press("<Esc>")
    wait_for(neovim.next_edit, [(4, "amount")])
    neovim.press(":set nomodifiable<CR>4G<Tab>")
    wait_for(neovim.next_edit, [])
    assert neovim.text() == cases.price(renamed=1)


def test_the_cursor_is_put_where_a_new_argument_goes_and_what_is_typed_is_repeated(neovim):
    neovim.open("def label(name):\n    return name\n\n\nlabel('a')\nlabel('c')")
    wait_for(lambda: neovim.lua("require('ghostfill').status()"), "ready")
    neovim.press("<Esc>ggf)i, upper<Esc>")
    wait_for(neovim.next_edit, [(5, ", ")])
    neovim.press("<Tab><Tab>")
    wait_for(lambda: neovim.nvim.api.get_mode()["mode"], "i")
    neovim.press("True<Esc>")
    wait_for(neovim.next_edit, [(6, ", True")])
    assert neovim.nvim.current.line == "label('a', True)"
