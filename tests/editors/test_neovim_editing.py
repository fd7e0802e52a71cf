"""Ghost text among the rest of Neovim's editing, and beside other plug-ins."""

from pathlib import Path

import pytest

from tests.conftest import CACHE
from tests.editors import cases
from tests.editors.cases import wait_for
from tests.editors.neovim import PLUGIN

CALL = f"{cases.CALL_TYPED}{cases.CALL_REST})"
GHOST = cases.CALL_REST + ")"


def start_call(neovim, config=PLUGIN, keys=""):
    neovim.open(cases.AREAS, config)
    neovim.press(keys + cases.CALL_TYPED)
    wait_for(neovim.ghost, GHOST)


@pytest.mark.parametrize("keys", ["<Tab>", "<M-Right><M-Right><Tab>"])
def test_dot_repeats_an_accept(neovim, keys):
    start_call(neovim, keys="<CR>")
    neovim.press(f"{keys} + 1<Esc>.")
    wait_for(neovim.saved, f"{cases.AREAS}\n{CALL} + 1\n{CALL} + 1")


def test_the_last_inserted_text_is_put_without_the_pastes_markers(neovim):
    start_call(neovim, keys="<CR>")
    neovim.press('<Tab><Esc>".p')
    wait_for(lambda: neovim.text().count(cases.CALL_REST), 2)
    assert neovim.text().isascii()


def test_dot_repeats_a_block_without_indenting_it_twice(neovim):
    neovim.open(cases.LOADERS + cases.BLOCK_TYPED + "\ndef other():")
    neovim.press("<Esc>ddo")
    wait_for(neovim.ghost, cases.BLOCK_REST)
    neovim.press("<Tab><Esc>:$put ='def other():'<CR>.")
    blocks = (f"{each}\n    {cases.BLOCK_REST}" for each in (cases.BLOCK_TYPED, "def other():"))
    wait_for(neovim.saved, cases.LOADERS + "\n".join(blocks))


@pytest.mark.parametrize("keys", ["<Tab>", "<M-Right><Tab>"])
def test_a_macro_holds_the_text_and_not_the_key(neovim, keys):
    start_call(neovim, keys="<Esc>qqo")
    neovim.press(f"{keys} + 1<Esc>q2@q")
    wait_for(neovim.saved, cases.AREAS + f"\n{CALL} + 1" * 3)


def test_typing_passes_over_a_suggestions_closer_also_when_repeated(neovim):
    neovim.open(cases.CART[:-1])
    neovim.press("<CR>" + cases.CART_TYPED)
    wait_for(neovim.ghost, cases.CART_REST)
    neovim.press("<Tab>a) or b)<Esc>.")
    wait_for(neovim.saved, cases.CART[:-1] + "\ncart.add_product(a) or b)" * 2)


def test_one_undo_takes_back_the_accept_alone(neovim):
    start_call(neovim)
    neovim.press("<Tab><Esc>u")
    wait_for(neovim.saved, f"{cases.AREAS}{cases.CALL_TYPED})")


def test_a_word_ends_at_chinese_punctuation(neovim):
    line = "# 计算总价，四舍五入"
    neovim.open("".join(f"{line}\ntotal_{each} = round(sum({each}))\n" for each in "abc") + "# 计")
    wait_for(lambda: (neovim.ghost() or "").partition("\n")[0], line[3:])
    neovim.press("<M-Right>")
    wait_for(lambda: neovim.nvim.current.line, "# 计算总价")


def test_the_hide_key_and_the_functions(neovim):
    start_call(neovim)
    assert neovim.lua("require('ghostfill').is_visible()") is True
    assert neovim.lua("require('ghostfill').statusline()") == "Ghostfill"
    neovim.press("<C-]>")
    wait_for(neovim.ghost, None)
    assert neovim.lua("require('ghostfill').is_visible()") is False
    neovim.press("t")
    wait_for(neovim.ghost, GHOST[1:])
    assert [neovim.lua("require('ghostfill').dismiss()") for _ in range(2)] == [True, False]
    neovim.press("<Tab><Cmd>GhostfillToggle<CR>")
    wait_for(lambda: neovim.nvim.current.line.replace(" ", ""), "third=area(t)")
    assert neovim.lua("require('ghostfill').statusline()") == "Ghostfill: paused"


@pytest.mark.parametrize("keys", ["<Esc>", "<C-c>", "<C-o>v", "<Insert>", "<Cmd>new<CR>"])
def test_it_goes_on_every_way_out(neovim, keys):
    start_call(neovim)
    buffer = neovim.nvim.current.buffer
    neovim.press(keys)
    wait_for(lambda: neovim.ghost(buffer), None)


def test_it_yields_to_the_menu_and_comes_back(neovim):
    start_call(neovim, PLUGIN + "vim.o.completeopt = 'menuone,noselect'")
    neovim.press("<C-n>")
    wait_for(neovim.ghost, None)
    assert neovim.lua("require('ghostfill').accept()") is False
    neovim.press("<C-e>")
    wait_for(neovim.ghost, GHOST)


def test_tab_jumps_in_a_snippet(neovim):
    neovim.open(cases.AREAS)
    neovim.press("<Cmd>lua vim.snippet.expand('third = area($1) + $2')<CR>")
    wait_for(lambda: bool(neovim.ghost()), True)
    neovim.press("<Tab>")
    wait_for(lambda: neovim.nvim.current.window.cursor[1], len("third = area() + "))
    assert neovim.nvim.current.line == "third = area() + "


@pytest.mark.parametrize("command", ["call nvim_buf_set_name(0, '{}')", "saveas {}"])
def test_a_renamed_buffer(neovim, command):
    start_call(neovim)
    neovim.press("<Esc>")
    neovim.nvim.command(command.format(neovim.file.with_name("other.py")))
    neovim.press("$i")
    wait_for(neovim.ghost, GHOST)
    neovim.press("<Tab>")
    wait_for(lambda: neovim.nvim.current.line, CALL)


@pytest.mark.parametrize("commands", [["edit NOTES"], ["enew", "enew!"]])
def test_a_buffer_with_no_file_type(neovim, commands):
    neovim.open("")
    for command in commands:
        neovim.press(f"<Esc>:set hidden | {command}<CR>")
        neovim.press("i" + cases.ICONS.replace("\n", "<CR>") + cases.ICON_TYPED)
        wait_for(lambda: (neovim.ghost() or "").partition("\n")[0], cases.ICON_REST)


def test_a_commit_message(neovim, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    cases.repository_with_a_staged_file(folder)
    neovim.file = folder / ".git/COMMIT_EDITMSG"
    neovim.open("\n# Please enter the commit message.", name="COMMIT_EDITMSG")
    neovim.press("<Esc>ggi" + cases.COMMIT_TYPED)
    wait_for(neovim.ghost, cases.COMMIT_REST)


def test_the_help_has_every_function_command_and_key(neovim, tmp_path):
    neovim.open("")
    neovim.press("<Esc>:help ghostfill<CR>")
    wait_for(lambda: Path(neovim.nvim.current.buffer.name).name, "ghostfill.txt")
    text, folder = neovim.text(), Path(neovim.nvim.current.buffer.name).parent
    functions = set(neovim.lua("vim.tbl_keys(require('ghostfill'))"))
    tags = [f"*ghostfill.{each}()*" for each in functions]
    tags += [f"*:{each}*" for each in neovim.nvim.api.get_commands({}) if "Ghostfill" in each]
    assert [each for each in tags if each not in text] == []
    (tmp_path / "ghostfill.txt").write_text(text)
    neovim.nvim.command(f"helptags {tmp_path}")
    assert (tmp_path / "tags").read_text() == (folder / "tags").read_text()


SET_UPS = {
    "blink.cmp": """
        require('blink.cmp').setup({
          keymap = { preset = 'super-tab' }, fuzzy = { implementation = 'lua' },
        })""",
    "nvim-cmp": """
        local cmp = require('cmp')
        cmp.register_source('words', { complete = function(_, _, done)
          done({ { label = 'third' } })
        end })
        cmp.setup({
          sources = { { name = 'words' } },
          mapping = cmp.mapping.preset.insert({
            ['<Tab>'] = cmp.mapping.confirm({ select = true }),
          }),
        })""",
}


@pytest.mark.parametrize("menu", SET_UPS)
def test_beside_a_completion_plug_in_and_auto_pairs(neovim, menu):
    folders = [CACHE / "plugins" / each for each in (menu, "nvim-autopairs")]
    if not all(each.exists() for each in folders):
        pytest.skip(f"clone {menu} and nvim-autopairs into {CACHE / 'plugins'}")
    for folder in folders:
        neovim.nvim.command(f"set runtimepath+={folder} | runtime! plugin/*cmp.lua")
    config = PLUGIN.replace("vim.keymap.set", "--") + "require('nvim-autopairs').setup()"
    start_call(neovim, config + SET_UPS[menu])
    for typed in ("thi", "rd_width, thi"):
        neovim.press(typed)
        wait_for(lambda: neovim.lua("require('ghostfill.menus').is_open()"), True)
        wait_for(neovim.ghost, None)
        if typed == "thi":
            neovim.press("<Tab>")
            wait_for(lambda: neovim.nvim.current.line, "third = area(third)")
            neovim.press("<BS><BS>")
    neovim.press("<C-e>")
    wait_for(neovim.ghost, "rd_height)")
    neovim.press("<Tab>")
    wait_for(lambda: neovim.nvim.current.line, CALL)
