"""Later lines are indented as the file is, or else as the editor's settings say."""

import pytest

from tests.support.accepting import UNSURE, suggest
from tests.support.serving import ask

BODY = "if (rows) {{\n{0}{0}sort(rows);\n{0}}}\n{0}return rows;"


@pytest.mark.parametrize("trigger", ["automatic", "invoked"])
@pytest.mark.parametrize(
    ("files", "models"), [("\t", "    "), ("\t", "  "), ("    ", "\t"), ("  ", "\t")]
)
def test_tabs_or_spaces_follow_the_file_and_not_the_editor(files, models, trigger):
    marked = f"function b(rows) {{\n{files}█\n}}\n"
    result = suggest("javascript", marked, BODY.format(models), trigger=trigger, indent="   ")
    assert result == marked.replace("█", BODY.format(files) + "█")


def test_the_width_follows_the_file():
    marked = "<script>\n  let a = 1;\n  █\n</script>\n"
    says = "function inc() {\n      if (a) {\n          a++;\n      }\n  }"
    expected = "function inc() {\n    if (a) {\n      a++;\n    }\n  }█"
    assert suggest("svelte", marked, says) == marked.replace("█", expected)


@pytest.mark.parametrize("indent", ["\t", "    "])
@pytest.mark.parametrize(("says", "body"), [("go();\n}", "go();\n}█"), (UNSURE, "█\n}")])
def test_a_file_with_no_indented_line_follows_the_editor(indent, says, body):
    result = suggest("javascript", "if (ready█)\n", f" && set) {{\n  {says}", indent=indent)
    assert result == f"if (ready && set) {{\n{indent}{body}\n"


@pytest.mark.parametrize(
    ("language", "marked", "says"),
    [
        ("javascript", "if (a) {\n\tb();\n}\n█\n", "text = `\n    kept\n`;"),
        ("c", "void f() {\n  █\n}\n", "call(first,\n       second);"),
        ("makefile", "A = a \\\n    b\n█\n", "all:\n\tcc main.c"),
        ("yaml", "a:\n  b: 1\n█\n", "c:\n  - d:\n      e: 1"),
    ],
)
def test_strings_alignment_and_meaningful_tabs_stay(language, marked, says):
    result = suggest(language, marked, says, trigger="invoked", indent="  ")
    assert result == marked.replace("█", says + "█")


def test_lines_that_are_final_as_they_come_are_indented_too():
    marked = "function b(rows) {\n\t█\n}\n"
    result = suggest(
        "javascript", marked, BODY.format("    "), trigger="invoked", commits_lines=True
    )
    assert result == marked.replace("█", BODY.format("\t") + "█")


def test_over_http():
    outcome = ask("python", "def f(a):\n    █\n    k()\n", model_says="g()\n\th()")
    assert outcome.text == "g()\n    h()"
