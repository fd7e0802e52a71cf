"""Real Neovim, the real model, and no daemon until Neovim starts one."""

import pytest

from tests.editors import cases
from tests.editors.cases import accepts_in, wait_for
from tests.editors.neovim import PLUGIN

BARE = """
vim.lsp.config('ghostfill', { cmd = { 'ghostfill', 'lsp' } })
vim.lsp.enable('ghostfill')
vim.lsp.inline_completion.enable()
vim.keymap.set('i', '<Tab>', function()
  return vim.lsp.inline_completion.get() and '' or '<Tab>'
end, { expr = true })
"""


def test_inside_an_auto_closed_bracket(neovim):
    neovim.open(cases.AREAS)
    neovim.press(cases.CALL_TYPED)
    wait_for(neovim.ghost, cases.CALL_REST + ")")
    # The closer shows once, in the suggestion and after it.
    line = f"{cases.CALL_TYPED}{cases.CALL_REST})"
    wait_for(neovim.line_on_screen, line)
    neovim.press("<Tab>")
    wait_for(neovim.saved, cases.AREAS + line)
    wait_for(lambda: accepts_in(neovim.home), ["whole"])
    neovim.press("<CR>fourth = area(")
    wait_for(neovim.line_on_screen, "fourth = area(fourth_width, fourth_height)")
    neovim.press("<C-]>")
    wait_for(neovim.line_on_screen, "fourth = area()")


@pytest.mark.parametrize("config", [PLUGIN, BARE], ids=["plugin", "bare"])
def test_after_an_emoji(neovim, config):
    neovim.open(cases.ICONS, config)
    neovim.press(cases.ICON_TYPED)
    # Without the plug-in, further lines come with the first.
    wait_for(lambda: (neovim.ghost() or "").partition("\n")[0], cases.ICON_REST)
    shown = neovim.ghost()
    neovim.press("<Tab>")
    wait_for(neovim.saved, cases.ICONS + cases.ICON_TYPED + shown)
    wait_for(lambda: accepts_in(neovim.home), ["whole"])


@pytest.mark.parametrize(("keys", "accepts"), [("<Tab>", []), ("<M-Down><M-Down>", ["part"])])
def test_a_block_at_once_or_by_lines(neovim, keys, accepts):
    neovim.open(cases.LOADERS + cases.BLOCK_TYPED)
    neovim.press("<CR>")
    wait_for(neovim.ghost, cases.BLOCK_REST)
    neovim.press(keys)
    wait_for(neovim.saved, f"{cases.LOADERS}{cases.BLOCK_TYPED}\n    {cases.BLOCK_REST}")
    wait_for(lambda: accepts_in(neovim.home), [*accepts, "whole"])


def test_a_closed_block_leaves_the_cursor_inside(neovim):
    neovim.open(cases.ROUTES, name="routes.js")
    neovim.press(cases.ROUTE_TYPED)
    wait_for(neovim.ghost, cases.ROUTE_REST + "\n  \n}")
    neovim.press("<Tab>here")
    wait_for(neovim.saved, f"{cases.ROUTES}{cases.ROUTE_TYPED}{cases.ROUTE_REST}\n  here\n}})")


def test_an_import_is_added_and_undone_with_the_suggestion(neovim):
    neovim.open(cases.PARSER + cases.PARSER_TYPED)
    wait_for(neovim.ghost, cases.PARSER_REST)
    neovim.press("<Tab>")
    wait_for(lambda: "\n".join(neovim.nvim.current.buffer), cases.PARSER_DONE)
    neovim.press(" # here")
    wait_for(lambda: "\n".join(neovim.nvim.current.buffer), cases.PARSER_DONE + " # here")
    neovim.press("<Esc>u")
    wait_for(neovim.saved, cases.PARSER_DONE)
    neovim.press("u")
    wait_for(neovim.saved, cases.PARSER + cases.PARSER_TYPED)


OTHER_SERVER = """
local replies = {
  initialize = { capabilities = { completionProvider = {} } },
  ['textDocument/completion'] = { { label = 'load', kind = 2 }, { label = 'loads', kind = 1 } },
}
local function nothing() end
local function request(method, _, reply)
  vim.schedule(function() reply(nil, replies[method]) end)
  return true, 1
end
vim.lsp.start({ name = 'other', cmd = function()
  return { request = request, notify = nothing, is_closing = nothing, terminate = nothing }
end })
"""


def test_another_servers_members_steer_the_suggestion(neovim):
    neovim.open(cases.PARSER + "json")
    neovim.nvim.exec_lua(OTHER_SERVER)
    wait_for(lambda: neovim.nvim.exec_lua("return #vim.lsp.get_clients({ bufnr = 0 })"), 2)
    wait_for(neovim.ghost, ".loads(text)")
    neovim.press(".")
    wait_for(neovim.ghost, "load(text)")


REAL_SERVER = """
local command, file = ...
-- Pyright answers nothing until it has been sent some settings.
local settings = { python = { analysis = { diagnosticMode = 'openFilesOnly' } } }
vim.lsp.start({ cmd = command, root_dir = vim.fs.dirname(file), settings = settings })
local ghostfill = vim.lsp.get_clients({ name = 'ghostfill' })[1]
local notify = ghostfill.notify
ghostfill.notify = function(self, method, params)
  listed = method == 'ghostfill/members' and params.names or listed
  return notify(self, method, params)
end
"""
PYTHON_TALLY = "import collections\n\ntally = collections.Counter('ab')\nprint(tally"
GO_TALLY = 'package main\n\nimport "sync"\n\nvar tally sync.WaitGroup\nvar wait = tally'


@pytest.mark.parametrize(
    ("command", "name", "text", "member"),
    [
        (["pyright-langserver", "--stdio"], "main.py", PYTHON_TALLY, "most_common"),
        (["gopls"], "main.go", GO_TALLY, "Wait"),
    ],
    ids=["pyright", "gopls"],
)
def test_a_real_server_calls_its_members_incomplete_and_they_are_used(
    neovim, installed, tmp_path, command, name, text, member
):
    program = installed(command[0])
    (tmp_path / "go.mod").write_text("module example.invalid/a\n")
    # One needs Node.js, which lies beside Neovim, and the other Go.
    path = f"{installed('nvim').parent}:{program.parent}:{neovim.lua('vim.env.PATH')}"
    variables = {"PATH": path, "GOPROXY": "off"}
    neovim.nvim.exec_lua("for k, v in pairs(...) do vim.env[k] = v end", variables)
    neovim.open(text, name=name)
    neovim.nvim.exec_lua(REAL_SERVER, [str(program), *command[1:]], str(neovim.file))
    wait_for(lambda: neovim.lua("#vim.lsp.get_clients({ bufnr = 0 })"), 2)
    neovim.press(".")
    wait_for(lambda: member in (neovim.lua("listed") or ()), True)


def test_a_word(neovim):
    neovim.open(cases.AREAS)
    neovim.press(cases.CALL_TYPED)
    wait_for(neovim.ghost, cases.CALL_REST + ")")
    neovim.press("<M-Right>")
    wait_for(neovim.ghost, ", third_height)")
    wait_for(neovim.saved, f"{cases.AREAS}{cases.CALL_TYPED}third_width)")
    wait_for(lambda: accepts_in(neovim.home), ["part"])


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ("th<Tab> + 1", "third = area(third_width, third_height) + 1"),
        ("x<Tab>", "third = area(x  )"),
    ],
)
def test_accepting_right_after_a_key(neovim, keys, line):
    neovim.open(cases.AREAS)
    neovim.press(cases.CALL_TYPED)
    wait_for(neovim.ghost, cases.CALL_REST + ")")
    neovim.press(keys)
    wait_for(neovim.saved, cases.AREAS + line)


def test_tab_keeps_its_earlier_meaning(neovim):
    neovim.nvim.command("inoremap <expr> <Tab> 'mi' . 'ne'")
    neovim.open("")
    neovim.press("<Tab>")
    wait_for(neovim.saved, "mine")


def test_cycling_shows_another_suggestion(neovim):
    neovim.open("import os\nimport ")
    neovim.press("<M-]>")
    wait_for(lambda: neovim.nvim.exec_lua(COUNT_SHOWN), True)
    first = neovim.ghost()
    neovim.press("<M-]>")
    wait_for(lambda: neovim.ghost() != first, True)
    second = neovim.ghost()
    neovim.press("<Tab>")
    wait_for(neovim.saved, "import os\nimport " + second)


@pytest.mark.parametrize("mode", ["", "<Esc>"], ids=["insert", "normal"])
def test_tab_alone_finishes_a_rename_and_one_undo_takes_one_edit_back(neovim, mode):
    neovim.begin_rename()
    neovim.press(mode)
    wait_for(neovim.next_edit, [(4, "amount")])
    assert neovim.hint() == "Tab · 2 more"
    neovim.press("<Tab>")
    wait_for(lambda: neovim.nvim.current.window.cursor, (4, 8))
    assert neovim.text() == cases.price(renamed=1)
    neovim.press("<Tab><Tab><Tab>")
    wait_for(neovim.next_edit, [(66, "amount")])
    assert neovim.hint() == "↓ Tab to line 66"
    neovim.press("<Tab><Tab>")
    wait_for(neovim.saved, cases.price(renamed=4))
    neovim.press("<Esc>u")
    wait_for(neovim.saved, cases.price(renamed=3))


def test_before_a_lines_code_tab_indents_although_a_next_edit_shows(neovim):
    neovim.begin_rename()
    wait_for(neovim.next_edit, [(4, "amount")])
    neovim.press("<Esc>4GI<Tab>")
    wait_for(lambda: neovim.nvim.current.line, " " * 12 + "total += item.price")


def test_escape_dismisses_a_next_edit(neovim):
    neovim.begin_rename()
    neovim.press("<Esc>")
    wait_for(neovim.next_edit, [(4, "amount")])
    neovim.press("<Esc>")
    wait_for(neovim.next_edit, [])
    wait_for(lambda: cases.next_edit_outcomes_in(neovim.home)[-1:], ["dismissed"])


def test_next_edits_can_be_switched_off(neovim):
    neovim.begin_rename()
    wait_for(neovim.next_edit, [(4, "amount")])
    neovim.press("<Esc>:GhostfillToggleNextEdit<CR>")
    wait_for(neovim.next_edit, [])


COUNT_SHOWN = """
local namespace = vim.api.nvim_get_namespaces()['nvim.lsp.inline_completion']
local marks = vim.api.nvim_buf_get_extmarks(0, namespace, 0, -1, { details = true })
return vim.inspect(marks):find('%(1/%d%)') ~= nil
"""


def test_checkhealth_runs_a_completion(neovim):
    neovim.open(cases.ICONS)
    neovim.press(cases.ICON_TYPED)
    wait_for(neovim.ghost, cases.ICON_REST)
    neovim.press("<Esc>")
    neovim.nvim.command("checkhealth ghostfill")
    wait_for(lambda: "on cpu answered in" in "\n".join(neovim.nvim.current.buffer), True)


def test_checkhealth_explains_the_last_silence(neovim):
    neovim.open("KEY=", name=".env")
    wait_for(lambda: neovim.lua("require('ghostfill.status').latest.silence"), "secret_file")
    neovim.press("<Esc>")
    neovim.nvim.command("checkhealth ghostfill")
    wait_for(lambda: "change `secret_files`" in neovim.text(), True)


def test_the_lines_on_screen_are_reported(neovim):
    neovim.open(cases.LOADERS)
    neovim.press("<Esc>")
    wait_for(lambda: neovim.nvim.exec_lua("return require('ghostfill').status()"), "ready")
    spy = """
    vim.api.nvim_buf_set_lines(0, 0, -1, false, vim.fn['repeat']({ 'a = 1' }, 200))
    local client = vim.lsp.get_clients({ bufnr = 0 })[1]
    local notify = client.notify
    function client:notify(method, params)
      if method == 'ghostfill/screen' then
        vim.g.shown = { params.firstLine, params.lastLine }
      end
      return notify(self, method, params)
    end
    """
    neovim.nvim.exec_lua(spy)
    neovim.press("101Gzt")
    last = 99 + neovim.nvim.current.window.height
    wait_for(lambda: neovim.nvim.vars.get("shown"), [100, last])


def test_in_normal_mode_the_end_of_the_cursors_line_is_reported(neovim):
    neovim.open(cases.LOADERS)
    neovim.press("<Esc>")
    wait_for(lambda: neovim.nvim.exec_lua("return require('ghostfill').status()"), "ready")
    spy = """
    local client = vim.lsp.get_clients({ bufnr = 0 })[1]
    local notify = client.notify
    function client:notify(method, params)
      vim.g.reported = method == 'ghostfill/cursor' and params.position or vim.g.reported
      return notify(self, method, params)
    end
    """
    neovim.nvim.exec_lua(spy)
    neovim.press("2G^")
    wait_for(lambda: neovim.nvim.vars.get("reported"), {"line": 1, "character": 21})
