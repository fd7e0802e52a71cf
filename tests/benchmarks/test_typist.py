import pytest

from benchmarks.typist import report
from benchmarks.typist.balance import unbalances
from benchmarks.typist.editor import Line, pairs_in
from benchmarks.typist.keys import PAUSE_MS, retype, to_accept
from benchmarks.typist.passages import Passage


def typed(lines, answers, waited_ms=10):
    """The tally and each buffer that was asked about. `answers` has suggestions by buffer."""
    asked = []

    def ask(prefix, suffix):
        asked.append(f"{prefix}█{suffix}")
        return answers.get(asked[-1], ""), waited_ms

    return retype(Passage("python", "a.py", "", lines, ""), ask, lambda _: None), asked


@pytest.mark.parametrize(
    ("language", "text", "keys", "expected"),
    [
        ("python", '  f(a["x"])', 5, '  f(a["█"])'),
        ("python", '  f(a["x"])', 7, '  f(a["x"█])'),
        ("python", 'f("(\\"", 1)', 6, 'f("(\\"█")'),
        ("rust", "f(x: &'a str)", 7, "f(x: &'█)"),
    ],
)
def test_the_editor_indents_closes_and_types_over(language, text, keys, expected):
    line = Line(language, text)
    for _ in range(keys):
        line.press()
    assert f"{line.left}█{line.right}" == expected


@pytest.mark.parametrize("text", ["if (a) {", "a)", "f(a]", "x = 'a"])
def test_a_line_must_close_what_it_opens(text):
    assert pairs_in("javascript", text) is None


@pytest.mark.parametrize(
    ("suggestion", "expected"),
    [
        ("total + 1\nwrong", "total + 1"),
        ("total +", "total +"),
        ("total + 2", "total"),
        ("total + 1)", "total"),
        ("tot", ""),
        ("totals", ""),
        ("\ntotal", ""),
    ],
)
def test_one_key_takes_a_right_line_or_a_right_word(suggestion, expected):
    assert to_accept(suggestion, "total + 1") == expected


@pytest.mark.parametrize(
    ("language", "left", "suggestion", "right", "expected"),
    [
        ("python", "sum(", "a) / len(a", ")", False),
        ("python", "sum(", "a)", ")", True),
        ("python", "f(", "a[0)", ")", True),
        ("python", "f(", "')'", ")", False),
        ("python", "x = ", "1  # :)", "", False),
        ("python", "x = ", "'a", "", True),
        ("python", "x = f(g(", "a", ")", False),
        ("javascript", 'x = "', 'a"', '"', True),
        ("go", "x := ", '"a', "", True),
        ("go", "if a ", "{\n\tb()\n}", "", False),
        ("go", "x := ", "a()\n}", "", False),
        ("go", "x := ", "a() // (", "", False),
        ("rust", "let x: ", "&'a str", "", False),
        ("rust", "let x = ", '"a', "", True),
    ],
)
def test_balance(language, left, suggestion, right, expected):
    assert unbalances(language, left, suggestion, right) is expected


def test_right_lines_cost_a_key_each_and_enter_one_more():
    tally, _ = typed(("  a = f(1)", "  b = 2"), {"  █": "a = f(1)", "  a = f(1)\n  █": "b = 2"})
    assert (tally.keys, tally.keys_unaided, tally.accepts) == (3, 14, [8, 5])


def test_typing_along_a_suggestion_asks_for_nothing():
    tally, asked = typed(("x = valid",), {"█": "x = value"})
    assert asked == ["█", "x = vali█"]
    assert tally.accepts == [1, 2]


def test_a_closer_that_is_there_already_is_not_accepted_again():
    tally, _ = typed(("f(one)",), {"f(█)": "one)"})
    assert tally.accepts == [3]
    assert [each.unbalances for each in tally.requests] == [False, False, True]


def test_the_first_text_includes_the_keys_before_it():
    tally, _ = typed(("abcd",), {"ab█": "x"})
    assert tally.first_text_ms == 3 * 10 + 2 * PAUSE_MS


def test_the_table_sets_the_figures_beside_the_peers():
    ours, _ = typed(("abcdefghij",), {"a█": "bcdefghij"}, waited_ms=10)
    peers, _ = typed(("abcdefghij",), {"█": "x(", "abcde█": "fghij"}, waited_ms=50)
    columns = {"Ours": report.figures([ours], 2**20), "Peer": report.figures([peers], 2**21)}
    rows = report.table(columns).splitlines()
    assert rows[2] == "| Later requests that showed text, p50 | 10 ms | 50 ms | 5.0 |"
    assert "| Keys saved | 80% | 40% | 2.00 |" in rows
    assert "| Suggestions whose first word is wrong | 0% | 50% |  |" in rows
    assert "| Suggestions that unbalance the line | 0 of 1 | 1 of 2 |  |" in rows
    assert "50 ms, Peer" in report.chart(columns)
