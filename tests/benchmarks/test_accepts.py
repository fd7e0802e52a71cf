"""The judge of accepts, and a quick seeded run of the author in real Neovim."""

import random

import pytest

from benchmarks.accepts import daemon, neovim, shapes
from benchmarks.accepts.__main__ import is_fault, retype
from benchmarks.accepts.blocks import block_of
from benchmarks.accepts.judge import fault_in, is_no_worse, parses
from benchmarks.accepts.lexing import Pair, lex, lexer_for
from tests.support.clients import CLIENTS

FILES = {
    "a.py": '''def show(items):
    """Print each item."""
    for at, item in enumerate(sorted(items, key=len)):
        print("item", at, [item, len(item)])
    return dict(count=len(items))
''',
    "a.jsx": """function Card({ title }) {
  log('shown', [title]);
  return (
    <div className="card">
      <input value={title} />
    </div>
  );
}
""",
    "a.vue": """<template>
  <p class="note"><b @click="open(1)">{{ label(1) }}</b></p>
</template>
<script setup>
function open(at) {
  emit('open', [at]);
}
</script>
""",
    "a.toml": '[package]\nname = "shop"\nbank = { path = "../bank", features = ["tax"] }\n',
}


@pytest.mark.parametrize(
    ("right", "rest", "needed", "fault"),
    [
        (")", "a)", ")", None),
        (");", "a);", ")", None),
        ("", "a)", ")", "missing"),
        ("]", 'a"]', '"]', "missing"),
        ("))", "a)", ")", "stray"),
        ("):", "a)", ")", "misplaced"),
        ('"/>', 'a">', '"', "misplaced"),
        ('\n"', 'a"', '"', "misplaced"),
    ],
)
def test_the_judge_of_true_text(right, rest, needed, fault):
    pairs = [Pair(0, 0, each) for each in needed]
    assert fault_in(("f(", right), rest, pairs, pairs, is_code=True) == fault


def test_a_pair_that_pygments_does_not_see_is_judged_by_a_count():
    faults = [fault_in((each, '"'), 'a"', [], [], is_code=True) for each in ('say "', 'say ""')]
    assert faults == [None, "stray"]


@pytest.mark.parametrize(
    ("name", "marked", "is_right"),
    [
        ("a.py", "f(g(█))\n", True),
        ("a.py", "f(g(█)\n", False),
        ("a.py", "f('a█)\ng('b')\n", False),
        ("a.py", "f(f'{a}(█')\n", True),
        ("a.js", "if (a) {\n}█\n}\n", False),
        ("a.html", "<a><br><b>█</b></a>\n", True),
        ("a.html", "<a><b>█</a>\n", False),
        ("a.xml", '<a b="█"/></a>\n', False),
    ],
)
def test_the_judge_of_a_wrong_guess(name, marked, is_right):
    left, right = marked.split("█")
    assert is_no_worse(lexer_for(name, marked), 0, (left, "", right), []) is is_right


def test_what_the_author_has_yet_to_close_is_no_fault():
    lexer = lexer_for("a.py", "")
    assert len(lex("f(g()\n", lexer).faults) == 1
    assert is_no_worse(lexer, 0, ("f(g(", ")", "\n"), [Pair(2, 9, ")")])


def test_a_languages_own_parser_sees_wrong_indentation():
    assert [parses("a.py", f"if a:\n{each}b\n") for each in ("", " ")] == [False, True]


def test_no_accept_breaks_the_text_in_any_clients_way():
    with daemon.running(daemon.HERE, is_real=False) as setup:
        for client in CLIENTS:
            chance, verdicts = random.Random(client), []
            with shapes.running(setup, client) as editor:
                for seed, name in enumerate(FILES):
                    verdicts += retype(editor, setup, block_of(name, FILES[name], chance), seed)
            assert [each for each in verdicts if is_fault(each)] == [], client
            assert any(each[:2] == ("accept", "right") for each in verdicts)


def test_no_accept_breaks_the_text(installed):
    installed("nvim")
    chance, verdicts = random.Random(1), []
    with daemon.running(daemon.HERE, is_real=False) as setup, neovim.running(setup) as editor:
        for seed, name in enumerate([*FILES] * 3):
            verdicts += retype(editor, setup, block_of(name, FILES[name], chance), seed)
    assert [each for each in verdicts if is_fault(each)] == []
    assert sum(each[:2] == ("accept", "right") for each in verdicts) >= 20
