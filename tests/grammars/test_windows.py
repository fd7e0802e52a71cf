"""A window of a file: its edges excuse the brackets that they cut off, and no others."""

import pytest

from tests.support.serving import ask

BELOW = "    k();\n" * 15
# A gap in a window that is cut at both ends, a text that only counts right, and the right one.
GAPS = {
    "a block without its opener": (
        "javascript",
        "    a();\n  }\n  f() {\n    if (a)█\n      g();\n    }\n" + BELOW,
        " h();",
        " {",
    ),
    "a block without its closer": (
        "java",
        "    a();\n    if (a) {\n      █\n" + BELOW,
        "g();",
        "g();\n    }",
    ),
    "a call without its opener": (
        "javascript",
        "    a();\n    b();\n    g█a, b);\n" + BELOW,
        "h",
        "h(",
    ),
    "a body whose closer is out of sight": (
        "rust",
        "    a();\n}\n\nfn f█\n" + BELOW,
        "()",
        "() {",
    ),
    "a condition that runs into its block": (
        "c",
        "  a();\n  if (g█ {\n" + BELOW,
        "(a)",
        "(a))",
    ),
    "a quote that turns later strings inside out": (
        "ruby",
        "    a\n    b = 'x█\n" + "    k 'y'\n" * 15 + "    # it's\n",
        "y",
        "y'",
    ),
    "PHP below its opening tag": (
        "php",
        "    a();\n    if ($a█\n      g();\n    }\n" + BELOW,
        ") h();",
        ") {",
    ),
    "code below the end of a comment": (
        "java",
        "   * It's (odd.\n   */\n  int f()█\n    g();\n  }\n" + BELOW,
        ";",
        " {",
    ),
}


@pytest.mark.parametrize("gap", GAPS)
def test_indentation_tells_a_fault_from_an_edge(gap):
    language, marked, wrong, right = GAPS[gap]
    assert ask(language, marked, model_says=right).text == right
    assert ask(language, marked, model_says=wrong).text != wrong


@pytest.mark.parametrize("below", ["", '\ndef h():\n    """Help."""\n'])
@pytest.mark.parametrize("trigger", ["automatic", "invoked"])
def test_a_docstring_is_not_left_open_above_code(below, trigger):
    marked = "def f():\n    █\n" + BELOW + below + "    k()\n"
    text = ask("python", marked, model_says='"""Find', trigger=trigger, max_tokens=6).text
    assert text == '"""Fin"""' * (trigger == "invoked")


def test_odd_formatting_around_the_gap_is_no_fault():
    marked = "  }\n  f() {\n    if (a) {\n    g(█);\n    }\n" + BELOW
    assert ask("javascript", marked, model_says="a)").text == "a"


def test_a_bracket_is_never_sampled_between_the_attributes_of_a_tag():
    outcome = ask("javascript", "let a = <p id=█ />;\n", model_says=["(b)", "{b}"])
    assert (outcome.text, outcome.record["rejected"][0][0]) == ("{b}", "(")


def test_a_window_may_open_a_block_that_ends_out_of_sight():
    marked = "  }\n  █\n" + "    g();\n" * 19
    assert ask("javascript", marked, model_says="if (a) {").text == "if (a) {"


def test_a_window_may_start_inside_a_docstring():
    marked = '    It\'s long (and odd.\n    """\n    a = g(█)\n'
    assert ask("python", marked, model_says=["1]", "1)"]).text == "1"


def test_a_long_suffix_is_no_excuse_for_an_open_brace():
    marked = "def f():\n    a = █\n" + "    g()\n" * 19
    assert ask("python", marked, model_says="{b", trigger="automatic").text == ""


@pytest.mark.parametrize(
    ("language", "marked", "says"),
    [
        ("javascript", "let a = 1█;\n" + "g();\n" * 15 + "h();", " +"),
        ("javascript", "let a = █;\n" + "g();\n" * 15 + "h();", "1 +"),
        ("lua", "local a = 1\n█\n" + "g()\n" * 15 + "h()", "if a then"),
        (
            "python",
            "def f():\n    if █\n"
            + "        g()\n" * 15
            + "    else:\n        h()\n    k()\n    k()\n",
            "a:\n        g()\n    with b:",
        ),
    ],
)
def test_a_whole_file_that_might_be_a_window_is_still_checked(language, marked, says):
    assert ask(language, marked, model_says=says).text != says
