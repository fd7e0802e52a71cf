"""Whitespace, line endings, characters and markers come through whole."""

import pytest

from ghostfill.grammars.automaton import scan_lines
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.endings.sources import EndingOptions
from ghostfill.grammars.endings.stops import Extent
from ghostfill.grammars.gap import read_gap
from ghostfill.grammars.language import detect_language
from tests.grammars.test_brackets import FILES, both_triggers, check_expression, every_language
from tests.support.serving import ask, check
from tests.support.vocabulary import small_vocabulary

BLOCKS = {
    "python": "for n in nums:\n{}█\n",
    "javascript": "for (const n of nums) {{\n{}█\n}}\n",
    "typescript": "for (const n of nums) {{\n{}█\n}}\n",
    "go": "package p\nfunc f() {{\n{}█\n}}\n",
    "rust": "fn f() {{\n{}█\n}}\n",
}


@every_language
@both_triggers
@pytest.mark.parametrize("indent", ["    ", "   ", "\t"])
@pytest.mark.parametrize("says", ["print(n)", " print(n)"])
def test_the_first_line_keeps_the_typed_indentation(language, trigger, indent, says):
    outcome = ask(language, BLOCKS[language].format(indent), model_says=says, trigger=trigger)
    assert outcome.text == "print(n)"


@every_language
def test_the_prompt_never_ends_inside_the_indentation(language):
    """The model writes the last space again, as part of the token ` print`."""
    record = ask(language, BLOCKS[language].format(" "), model_says="print(n)").record
    assert record["tokens"]["generated"] == len("(n)")


def test_a_leading_tab_is_kept():
    check("makefile", "build:\n█", model_says="\tcc main.c", expect="build:\n\tcc main.c")


@every_language
@both_triggers
def test_a_leading_space_is_kept(language, trigger):
    check_expression(language, "limit█", model_says=" + 10", expect="limit + 10", trigger=trigger)


@every_language
def test_crlf_gets_the_same_suggestion_in_its_own_line_endings(language):
    marked = BLOCKS[language].format("    ")
    says = "g(n)\n    h(n)" if language in ("python", "go") else "g(n);\n    h(n);"
    unix = ask(language, marked, model_says=says)
    windows = ask(language, marked.replace("\n", "\r\n"), model_says=says)
    assert unix.text == says
    assert windows.text == says.replace("\n", "\r\n")
    assert windows.record["prompt"] == unix.record["prompt"]


def test_the_model_cannot_write_a_carriage_return():
    check("python", "a = █\n", model_says=["1\r", "1"], expect="a = 1\n")


@every_language
@pytest.mark.parametrize("limit", range(1, 8))
def test_a_token_limit_never_splits_a_character(language, limit):
    marked = FILES[language].format('g("🦊", "█")')
    text = ask(language, marked, model_says='🦉東")', max_tokens=limit).text
    assert text in ("", "🦉", "🦉東")
    assert text == "🦉東" or limit < 7


@every_language
def test_healing_takes_back_part_of_a_character(language):
    check_expression(language, 'g("🦊 東█")', model_says='京")', expect='g("🦊 東京")')


@every_language
@pytest.mark.parametrize(
    "marker", ["<|endoftext|>", "<|fim_pad|>", "<|file_sep|>", "<|fim_prefix|>"]
)
def test_every_marker_ends_the_text(language, marker):
    check_expression(language, "█", model_says=f"g(1){marker} + x", expect="g(1)")


@every_language
def test_the_cursor_marker_is_removed_and_the_text_goes_on(language):
    check_expression(language, "█", model_says="g(<|cursor|>1)", expect="g(1)")


@every_language
def test_a_marker_in_the_users_file_stays_text(language):
    marked = '"<|fim_suffix|><|endoftext|>" + █'
    check_expression(language, marked, model_says="tail", expect=marked.replace("█", "tail"))


@every_language
def test_a_fence_ends_code(language):
    marked = BLOCKS[language].format("    ")
    assert ask(language, marked, model_says="g(n)\n```\nThis prints.").text == "g(n)"


def test_a_fence_is_text_in_markdown_and_in_strings():
    assert ask("markdown", "Run:\n█", model_says="```\nls\n```").text == "```\nls\n```"
    assert ask("python", 'a = """\n█\n"""\n', model_says="```\nls").text == "```\nls"


@every_language
def test_a_model_without_markers_says_so_and_completes_from_the_prefix(language, caplog):
    plain = small_vocabulary(markers=["<|endoftext|>"])
    outcome = ask(language, FILES[language].format("g(█)"), model_says="1)", vocabulary=plain)
    assert outcome.text == "1"
    assert outcome.record["prompt"].endswith("g(")
    assert "no fill-in-the-middle tokens" in caplog.text


def test_a_byte_that_starts_no_character_is_never_sampled():
    gap = read_gap(detect_language("python", None), b"a = '", b"'\n")
    constraint = Constraint(gap, Extent.LINE, EndingOptions())
    assert [constraint.allows(each) for each in (b"\xf0\x9f", b"\x9f")] == [True, False]


def test_absurd_nesting_keeps_only_its_innermost_brackets():
    stack, _ = scan_lines(detect_language("go", None), (), b"([{\n" * 100_000 + b"[\n")
    assert len(stack) < 1000
    assert stack[-1].is_closed_by(b"]")
