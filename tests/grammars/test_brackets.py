"""Brackets and quotes stay balanced against the text on both sides of the cursor."""

import pytest

from tests.support.serving import ask, check

LANGUAGES = ["python", "javascript", "typescript", "go", "rust"]
TRIGGERS = ["automatic", "invoked"]
# A file for each language, with room for one expression.
FILES = {
    "python": "def f():\n    v = {}\n    return v\n",
    "javascript": "function f() {{\n  const v = {};\n  return v;\n}}\n",
    "typescript": "function f(): number {{\n  const v = {};\n  return v;\n}}\n",
    "go": "package p\n\nfunc f() int {{\n\tv := {}\n\treturn v\n}}\n",
    "rust": "fn f() -> u8 {{\n    let v = {};\n    v\n}}\n",
}

every_language = pytest.mark.parametrize("language", LANGUAGES)
both_triggers = pytest.mark.parametrize("trigger", TRIGGERS)


def check_expression(language, marked, *, expect, **options):
    file = FILES[language]
    check(language, file.format(marked), expect=file.format(expect), **options)


DOUBLED = {
    "python": (
        "def sort(arr, j):\n    if arr[j] > █\n        swap(arr, j)\n",
        ["arr[j + 1]] :", "arr[j + 1] :"],
    ),
    "javascript": (
        "function sort(arr, j) {\n  if (arr[j] > █\n    swap(arr, j);\n  }\n}\n",
        ["arr[j + 1]]) {", "arr[j + 1]) {"],
    ),
}


@both_triggers
@pytest.mark.parametrize("language", DOUBLED)
def test_a_doubled_bracket_is_never_sampled(language, trigger):
    marked, wishes = DOUBLED[language]
    outcome = ask(language, marked, model_says=wishes, trigger=trigger, temperature=0)
    assert "]]" not in outcome.record["generated"]
    assert outcome.record["rejected"][0].startswith("]]")
    assert outcome.text == wishes[1]


@pytest.mark.parametrize("language", DOUBLED)
def test_the_doubled_bracket_appears_without_the_constraint(language):
    marked, wishes = DOUBLED[language]
    assert (
        ask(language, marked, model_says=wishes, settings={"constraint": False}).text == wishes[0]
    )


@every_language
@both_triggers
@pytest.mark.parametrize(
    ("marked", "model_says", "expect"),
    [
        ("sum(█)", "a, b)", "sum(a, b)"),
        ("sum(█)", "a, b", "sum(a, b)"),
        ('open("█")', 'a.txt")', 'open("a.txt")'),
        ("sum(arr[█])", "g(i)])", "sum(arr[g(i)])"),
        ("sum(█)", "g(a), g(b))", "sum(g(a), g(b))"),
    ],
)
def test_auto_closed_text_is_not_doubled(language, trigger, marked, model_says, expect):
    check_expression(language, marked, model_says=model_says, expect=expect, trigger=trigger)


@every_language
def test_closing_and_reopening_is_legal(language):
    check_expression(language, "h(sum(█))", model_says="a), g(b", expect="h(sum(a), g(b))")


@every_language
def test_a_closer_of_the_wrong_kind_is_refused(language):
    check_expression(language, "█", model_says=["g(a]", "g(a)"], expect="g(a)")


@every_language
def test_the_model_may_not_end_inside_what_it_opened(language):
    check_expression(language, "█", model_says=['g("a', 'g("a")'], expect='g("a")')


@every_language
@both_triggers
@pytest.mark.parametrize("limit", range(1, 16))
def test_a_token_limit_never_leaves_a_pair_open(language, trigger, limit):
    file = FILES[language].format("█")
    text = ask(language, file, model_says='load(p["a"], q)', max_tokens=limit, trigger=trigger).text
    cuts = (
        "l",
        "lo",
        "loa",
        "load",
        "load()",
        "load(p)",
        "load(p[])",
        'load(p[""])',
        'load(p["a"])',
    )
    assert text in ("", *cuts, 'load(p["a"], q)')
    assert text or limit < 5


@both_triggers
@pytest.mark.parametrize(
    ("language", "before"),
    [
        ("python", "':-(' + "),
        ("python", '"""a\n(""" + '),
        ("python", "f'{a[0]:>(3} (' + "),
        ("python", "'\\'(' + "),
        ("javascript", "/[(]/.source + "),
        ("javascript", "`(${a[0]}[` + "),
        ("javascript", "a / (b) / /* ( */ "),
        ("javascript", "<p>(it's {a}</p> || "),
        ("typescript", "/[(]/.source + <number>"),
        ("go", "'(' + len(`[\\`) + "),
        ("rust", "'(' as u8 + "),
        ("rust", "g::<&'a T>() + "),
        ("rust", 'r#"("["#.len() + /* /* ( */ [ */ '),
    ],
)
def test_only_brackets_in_code_count(language, before, trigger):
    check_expression(
        language, before + "str(█)", model_says="n)", expect=before + "str(n)", trigger=trigger
    )


@every_language
def test_brackets_in_the_completions_own_strings_do_not_count(language):
    check_expression(language, "g(█)", model_says='":-)]")', expect='g(":-)]")')


def test_an_unknown_language_is_loosened_and_gets_no_invented_closers():
    outcome = ask("ocaml", "face = █\n", model_says="smile :-) a")
    assert (outcome.text, outcome.record["constraint"]) == ("smile :-) a", "loose")


def test_a_buffer_that_is_broken_elsewhere_gets_no_invented_closers():
    check("python", "a = g(1\n\nb = █\n", model_says="h(2)", expect="a = g(1\n\nb = h(2)\n")


def test_a_window_may_not_close_the_block_that_its_suffix_closes():
    window = "    const a = 1;\n    █\n  }\n}\n"
    expected = "    const a = 1;\n    g(a);\n  }\n}\n"
    check("javascript", window, model_says="g(a);\n  }\n}", expect=expected)
