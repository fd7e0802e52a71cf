"""The plug-in's options and commands, in real Neovim."""

from tests.editors import cases
from tests.editors.cases import wait_for
from tests.editors.neovim import PLUGIN
from tests.support.serving import completions_in


def with_options(options):
    return PLUGIN.replace("setup()", f"setup({options})")


def test_the_controls_reach_the_daemon(neovim):
    options = "{ max_lines = 1, suggest_in_comments = false, suggest_in_strings = false }"
    neovim.open(cases.LOADERS + cases.BLOCK_TYPED, with_options(options))
    neovim.press("<CR>")
    wait_for(neovim.ghost, cases.BLOCK_REST.partition("\n")[0])
    neovim.press("<M-\\>")
    wait_for(lambda: "invoked" in str(completions_in(neovim.home / "events")), True)
    assert "\n" not in neovim.ghost()
    for keys, silence in (("x = 'the", "in_string"), ("'  # the", "in_comment")):
        neovim.press(keys)
        wait_for(lambda: neovim.lua("require('ghostfill.status').latest.silence"), silence)


def test_each_mistake_is_named_once_however_many_projects_are_open(neovim, tmp_path):
    config = with_options("{ max_line = 1, keys = { acept = '<C-y>' }, length = 'longer' }")
    neovim.open("x = 1", config, attaches=False)
    for name in ("first", "second"):
        (tmp_path / name / ".git").mkdir(parents=True)
        neovim.nvim.command(f"edit {tmp_path / name / 'a.py'}")
    reported = "#vim.tbl_filter(function(c) return c.initialized end, vim.lsp.get_clients())"
    wait_for(lambda: neovim.lua(reported), 3)
    wait_for(lambda: neovim.lua("require('ghostfill').status()"), "ready")
    assert neovim.messages().count("unknown option keys.acept, max_line") == 1
    assert neovim.messages().count("length is ignored") == 1


def test_choosing_a_model(neovim, granite):
    neovim.open("x = 1")
    wait_for(lambda: neovim.lua("require('ghostfill').status()"), "ready")
    assert "granite-4.0-350m" in neovim.nvim.funcs.getcompletion("GhostfillModel gr", "cmdline")
    config = neovim.home / "config.toml"
    neovim.nvim.exec_lua("vim.ui.select = function(_, _, choose) choose('/no/such.gguf') end")
    neovim.nvim.command("GhostfillModel")
    wait_for(lambda: 'model = "/no/such.gguf"' in config.read_text(), True)
    neovim.nvim.command(f"cd {granite.parent} | GhostfillModel {granite.name}")
    wait_for(lambda: f'model = "{granite}"' in config.read_text(), True)
    wait_for(lambda: neovim.lua("require('ghostfill').statusline()"), "Ghostfill")


def test_a_new_buffer_needs_no_pause(neovim):
    no_pause = """
    local defer = vim.defer_fn
    vim.defer_fn = function(work, ms) return defer(ms == 200 and function() end or work, ms) end
    """
    neovim.open(cases.AREAS, no_pause + PLUGIN)
    neovim.press(cases.CALL_TYPED)
    wait_for(neovim.ghost, cases.CALL_REST + ")")
