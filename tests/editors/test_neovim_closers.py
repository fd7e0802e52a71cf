"""Closers and partial accepts in real Neovim, with a model that says what each test tells it."""

import itertools
import json

import pytest

from benchmarks.accepts import daemon, neovim
from tests.editors.cases import wait_for

NUMBERS = itertools.count()


class Writer:
    """`marked` is the file, and the model says `says` at its cursor. After `…` it is unsure."""

    def __init__(self, setup, editor):
        self.setup, self.editor, self.nvim = setup, editor, editor.nvim

    def open(self, name, marked, says="", *, has_pairs=False):
        prefix, suffix = marked.split("█")
        unsure = [len((prefix + says[: says.index("…")]).encode())] if "…" in says else []
        script = [prefix + says.replace("…", ""), len(prefix), unsure]
        (self.setup.home / "script.json").write_text(json.dumps(script))
        (path := self.setup.home / f"{next(NUMBERS)}{name}").write_text(prefix + suffix)
        self.editor.open(path, len(prefix), has_pairs=has_pairs)

    def press(self, keys):
        self.nvim.input(keys)
        text, cursor = self.editor.state()
        return f"{text[:cursor]}█{text[cursor:]}"

    def shows(self, ghost):
        wait_for(self.editor.ghost, ghost)

    def accept(self, *marked):
        for each in marked:
            text, closers = each.replace("█", ""), each.partition("█")[2]
            self.nvim.exec_lua("require('ghostfill.typing').insert(...)", text, "", closers)
            self.press("")


@pytest.fixture(scope="module")
def writer(installed):
    installed("nvim")
    with daemon.running(daemon.HERE, is_real=False) as setup, neovim.running(setup) as editor:
        yield Writer(setup, editor)


@pytest.mark.parametrize(
    ("name", "accepts", "keys", "expected"),
    [
        ("a.py", ["print(█)"], "len(xs)", "print(len(xs)█)"),
        ("a.py", ["print(█)"], "len(xs))", "print(len(xs))█"),
        ("a.py", ['g(h("█"))'], 'a"), "b", k(c))', 'g(h("a"), "b", k(c))█'),
        ("a.py", ['g("█")'], r'a\"b")', r'g("a\"b")█'),
        ("a.py", ["g(█)", "h(█)"], "a), b)", "g(h(a), b)█"),
        ("a.py", ['"""█"""'], 'A "b".<CR>More.<CR>"""', '"""A "b".\nMore.\n"""█'),
        ("a.py", ["g(\n\t█\n)"], "a)", "g(\n\ta)█"),
        ("a.py", ["g(\n\t█\n)"], "# 1)", "g(\n\t# 1)█\n)"),
        ("a.js", ["for (;;) {\n\t█\n}"], "go();<CR><BS>}", "for (;;) {\n\tgo();\n}█"),
        ("a.js", ["run(() => {\n\t█\n});"], "a = {};<CR><BS>});", "run(() => {\n\ta = {};\n});█"),
        (
            "a.jsx",
            ['<b id="█"></b>'],
            'a" on={() => 1}><lt>b><lt>/b><lt>/b>',
            '<b id="a" on={() => 1}><b></b></b>█',
        ),
        ("a.jsx", ['<b id="█"></b>'], 'a" />', '<b id="a" />█'),
        ("a.html", ['<a b="{% url█%}">'], " c %}", '<a b="{% url c %}█">'),
        ("a.lua", ["do\n\t█\nend"], "do<CR>end<CR><BS>end", "do\n\tdo\n\tend\nend█"),
        ("a.lua", ["do\n\t█\nend"], "<BS>endless", "do\nendless█\nend"),
    ],
)
def test_typing_passes_over_each_closer_once_at_any_depth(writer, name, accepts, keys, expected):
    writer.open(name, "█\n")
    writer.accept(*accepts)
    assert writer.press(keys) == expected + "\n"


def test_tab_steps_past_closers_one_by_one_but_indents_a_blank_line(writer):
    writer.open("a.js", "█\n")
    writer.accept("if (a) {\n█\n}")
    assert writer.press("<Tab>") == "if (a) {\n\t█\n}\n"
    writer.accept('log("█");')
    steps = [
        writer.press(each).partition("log")[2] for each in ("a<Tab>", "<Tab>", "<Tab>", "<Tab>")
    ]
    assert steps == ['("a"█);\n}\n', '("a");█\n}\n', '("a");\n}█\n', '("a");\n}\t█\n']


def test_tab_alone_finishes_a_function(writer):
    body = "for (const item of items) {\n\t\tcount += item.count;…\n\t}\n\treturn count;"
    writer.open("a.js", "function total(items) {\n\t█\n}\n", body + "\n}\n")
    writer.shows("for (const item of items) {\n\t\tcount += item.count;\n\t}")
    assert writer.press("<Tab>").endswith("item.count;█\n\t}\n}\n")
    assert writer.press("<Tab>").endswith("item.count;\n\t}█\n}\n")
    writer.shows("\n\treturn count;")
    assert writer.press("<Tab>").endswith("\t}\n\treturn count;█\n}\n")


def test_accepting_by_line_and_word_stays_balanced_and_keeps_the_rest(writer):
    says = "): number {\n\tlet a = first(1);\n}"
    writer.open("a.ts", "export function product(█)\n", says)
    writer.shows(says[1:])
    assert writer.press("<M-Down>").endswith("product(): number {█\n}\n")
    writer.shows("\n\tlet a = first(1);")
    assert writer.press("<M-Right>" * 5).endswith("\tlet a = first(█)\n}\n")
    assert writer.press("<Tab>").endswith("{\n\tlet a = first(1);█\n}\n")


def test_a_growing_suggestion_does_not_take_the_headers_closers(writer):
    writer.open(
        "a.py", "def show(items):\n    for item in sorted(█):\n", "items):\n        print(…item)"
    )
    wait_for(lambda: "print" in writer.editor.ghost(), True)
    assert writer.press("<Tab>").endswith("sorted(items):\n        print(█)\n")


@pytest.mark.parametrize(("options", "indent"), [("noexpandtab", "\t"), ("expandtab sw=4", "    ")])
def test_the_editors_indentation_is_followed(writer, options, indent):
    writer.open("a.js", "if (read█)\n", "y && set) {\n  go();\n}")
    writer.press(f"<Cmd>setlocal {options}<CR><C-]>y")
    writer.shows(f" && set) {{\n{indent}go();\n}}")
