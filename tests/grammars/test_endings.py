"""Where a completion ends, and what it may do to Python's indentation."""

import pytest

from tests.support.serving import ask, check


def test_the_model_may_not_end_on_a_header_without_its_body():
    marked = "def f(a):\n    █\n    return 1\n"
    outcome = ask("python", marked, model_says=["if a:", "if a:\n        g()"])
    assert (outcome.text, outcome.record["rejected"]) == ("if a:\n        g()", [""])


def test_a_text_with_no_good_end_is_tried_again_from_its_most_doubtful_token():
    wishes = [("a\n\ndef g():\n    pass", 0.6), ("b for", 0.4)]
    check(
        "python",
        "def f():\n    return sum(█ x in y)\n",
        model_says=[(text.replace("a\n", "a)\n"), weight) for text, weight in wishes],
        expect="def f():\n    return sum(b for x in y)\n",
    )


def test_of_two_texts_the_one_wins_after_which_the_suffix_is_no_surprise():
    marked = "total = 1\nprint(total + █ * 2)\n"
    wishes = [("amount", 0.6), ("bonus", 0.4), ("bonus * 2)\n", 0.001)]
    assert ask("python", marked, model_says=wishes).text == "bonus"
    assert ask("python", marked, model_says=wishes, trigger="automatic").text == "amount"


def test_text_that_makes_the_next_line_unreachable_is_tried_again():
    marked = "def f(a):\n    █\n    return b\n"
    assert ask("python", marked, model_says=[("return a", 0.6), ("b = a", 0.4)]).text == "b = a"


def test_text_joins_the_suffix_in_the_middle_of_a_word():
    marked = "total_price = 1\nx = █ice + 1\n"
    assert ask("python", marked, model_says="2 * total_price + 1").text == "2 * total_pr"


def test_missing_indentation_is_a_completion():
    marked = "def f():\n    g()\n  █return 1\n"
    assert ask("python", marked, model_says="  return 1").text == "  "


@pytest.mark.parametrize("trigger", ["automatic", "invoked"])
@pytest.mark.parametrize("says", ["g()\n      h()", "g()\n  h()", "if a:\n    h()"])
def test_no_suggestion_stands_at_the_wrong_depth(trigger, says):
    outcome = ask("python", "def f(a):\n    █\n    k()\n", model_says=says, trigger=trigger)
    assert outcome.text in ("", "g()", "if a:")


@pytest.mark.parametrize("indent", ["\t", "   "])
def test_a_block_keeps_the_files_indentation(indent):
    says = f"if a:\n{indent * 2}g()\n{indent}h()"
    assert ask("python", f"def f(a):\n{indent}█\n", model_says=says).text == says


def test_enter_inside_braces_gets_the_body_without_the_closer():
    marked = "function f(a) {\n  █\n}\n"
    says = "g(a);\n  h(a);\n}\n\nfunction k() {}"
    assert ask("javascript", marked, model_says=says, trigger="automatic").text == "g(a);\n  h(a);"


def test_typing_before_real_text_joins_it():
    marked = "total = g(█price, 2)\n"
    assert (
        ask("python", marked, model_says="count, price, 2)", trigger="automatic").text == "count, "
    )


def test_a_suggestion_closes_what_is_open_before_the_rest_of_the_line():
    marked = "const a = `sum: ${█`;\ng();\n"
    assert ask("javascript", marked, model_says="b + c", trigger="automatic").text == ""
    assert ask("javascript", marked, model_says="b}", trigger="automatic").text == "b}"


@pytest.mark.parametrize(("indent", "text"), [("    ", ""), ("  ", "}")])
def test_a_closer_is_suggested_only_at_its_own_depth(indent, text):
    marked = f"function f() {{\n  if (a) {{\n    g();\n{indent}█\n}}\n"
    assert ask("javascript", marked, model_says="}", trigger="automatic").text == text
