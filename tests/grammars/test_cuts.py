"""Wherever a partial accept may stop, the text is balanced."""

import pytest

from tests.support.accepting import UNSURE, completion_for


def parts_of(language, marked, says):
    found = completion_for(language, marked, says).suggestion
    return [f"{found.text[: -each.remaining]}█{each.right}" for each in found.cuts]


@pytest.mark.parametrize(
    ("language", "marked", "says", "expected"),
    [
        (
            "python",
            "x = █\n",
            'load("a\\"")',
            ["load█", "load(█)", 'load("█")', 'load("a█")', 'load("a\\"█")', 'load("a\\""█)'],
        ),
        ("python", "if f(█):\n", "one):\n    g(", ["one█):", "one)█:", "one):█", "one):\n    g█"]),
        (
            "python",
            "def f():\n    █\n",
            '"""Go on."""',
            ['"""█"""', '"""Go█"""', '"""Go on█"""', '"""Go on.█"""'],
        ),
        (
            "lua",
            "█\n",
            "while a do\n  go()\nend",
            [
                "while█",
                "while a█",
                "while a do█\nend",
                "while a do\n  go█\nend",
                "while a do\n  go(█)\nend",
                "while a do\n  go()█\nend",
            ],
        ),
        (
            "xml",
            "█\n",
            "<to-do>first</to-do>",
            ["<to-do█></to-do>", "<to-do>█</to-do>", "<to-do>first█</to-do>"],
        ),
    ],
)
def test_each_part_has_its_closers_and_splits_no_delimiter(language, marked, says, expected):
    assert parts_of(language, marked, says + UNSURE * says.endswith("(")) == expected


def test_no_part_leaves_the_suffixs_closer_without_an_opener():
    parts = parts_of("python", "x = sum(█ + c)\n", "one) + max(two + c)\n")
    assert parts == ["one█", "one) + max(█"]


def test_a_blocks_first_line_is_closed():
    says = "): number {\n  let product = 1;\n}"
    parts = parts_of("typescript", "export function product(█)\n", says)
    assert "): number {█\n}" in parts


def test_punctuation_of_any_script_ends_a_word():
    assert parts_of("python", "# █\n", "东京\N{FULLWIDTH COMMA}大阪")[0] == "东京█"


def test_a_doctype_and_an_index_in_an_expansion_are_closed():
    assert parts_of("html", "<█\n", "!DOCTYPE html>")[0] == "!DOCTYPE█>"
    assert parts_of("shellscript", "a=${b█}\n", "[@]}")[0] == "[█]}"
