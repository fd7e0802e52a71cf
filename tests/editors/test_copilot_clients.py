"""Real Emacs with copilot.el, and real Neovim with copilot.lua, on the real model."""

import sys

import pytest

from benchmarks.accepts import copilot_lua, daemon, emacs
from tests.editors import cases
from tests.editors.cases import accepts_in, next_edit_outcomes_in, wait_for

NESTED = """\
fox_label = show("🦊 é", upper(name_of(fox)))
owl_label = show("🦉 é", upper(name_of(owl)))
bat_label = show("🦇 é", upper(name_of(bat)))
"""
TYPED, WHOLE = 'cat_label = show("🐱 é", ', 'cat_label = show("🐱 é", upper(name_of(cat)))\n'


@pytest.fixture
def setup(shared_home):
    return daemon.Setup(daemon.HERE, shared_home, is_real=True)


def need(plugin, program=None):
    if sys.platform != "linux" or not plugin.exists() or (program and not program.exists()):
        pytest.skip(f"CONTRIBUTING.md says how to get {plugin.name}")


@pytest.mark.parametrize("driver", [emacs, copilot_lua])
def test_nested_brackets_on_a_line_outside_ascii(installed, setup, tmp_path, driver):
    need(driver.PLUGIN, emacs.PROGRAMS if driver is emacs else installed("nvim"))
    earlier = len(accepts_in(setup.home))
    (path := tmp_path / "main.py").write_text(NESTED + "\n")
    (tmp_path / ".ghostfill.toml").write_text("max_lines = 1")
    with driver.running(setup) as editor:
        editor.open(path, len(NESTED), has_pairs=True)
        for character in TYPED:
            editor.type(character)
        assert editor.state()[0] == f"{NESTED}{TYPED})\n"
        wait_for(lambda: editor.ghost().startswith("upper(name_of(cat))"), True)
        if driver is copilot_lua:
            # As when the user cycles through the alternatives.
            editor.nvim.exec_lua("require('copilot.suggestion').update_preview()")
        editor.press("tab")
        wait_for(lambda: editor.state()[0], NESTED + WHOLE)
        wait_for(lambda: accepts_in(setup.home)[earlier:], ["whole"])


def test_emacs_takes_a_next_edit(setup, tmp_path):
    need(emacs.PLUGIN, emacs.PROGRAMS)
    (path := tmp_path / "main.py").write_text(text := cases.price(renamed=0))
    with emacs.running(setup, has_next_edits=True) as editor:
        editor.open(path, text.index("total"), has_pairs=False)
        editor.send("\x04" * 5 + "amount", 11)
        for renamed in (2, 3, 4):
            editor.until("copilot-nes--edit")
            # From afar, the first Tab only goes there.
            for _ in range(2):
                if editor.state()[0] != cases.price(renamed):
                    editor.send("\t")
            assert editor.state()[0] == cases.price(renamed)
        wait_for(lambda: next_edit_outcomes_in(setup.home)[-3:], ["accepted"] * 3)
