import pytest

from benchmarks.next_edit.cases import Case, Order, moments
from benchmarks.next_edit.scenarios import chrf, read_scenarios
from ghostfill.engine.next_edit.history import hunks_of
from ghostfill.grammars.text.edit import Edit

ARCHIVE = """\
A description: of the case.
file: a.py
row: 2
col: 99
cursor-positions: 1:1
-- buffer.txt --
new = 1
print(old)
-- history --
<|file|> a.py
<|old|>
far = 1
<|new|>
away = 1
<|file|> a.py
<|old|>
old = 1
<|new|>
new = 1
-- steps --
request-completion manual
"""


def test_a_scenario_becomes_a_document_with_its_history():
    first, second = read_scenarios(ARCHIVE)
    assert (first.cursor, second.cursor, first.expected) == (18, 1, None)
    snapshot = first.document().snapshot()
    assert snapshot.text == "new = 1\nprint(old)\n\naway = 1"
    assert [(e.start, e.old) for e in hunks_of(snapshot)] == [(0, ("old = 1",)), (3, ("far = 1",))]


def test_chrf_counts_recall_double():
    assert (chrf("", ""), chrf("abc", "abc"), chrf("", "abc")) == (1, 1, 0)
    assert chrf("a", "ab") == pytest.approx(5 / 9 / 2)
    assert chrf("ab", "a") == pytest.approx(5 / 6 / 2)


def test_only_an_edit_that_the_commit_makes_at_that_place_is_right():
    edits = Edit(1, ("x",), ("y",)), Edit(3, ("x",), ("y",))
    case = Case("a.py", tuple("axbxcx"), edits, tuple("aybycx"))
    first, last = moments(case, Order.DOWNWARDS)
    assert (first.is_finished, last.is_finished) == (False, True)
    tried = [Edit(3, ("x",), ("y",)), Edit(5, ("x",), ("y",)), Edit(3, ("x",), ("z",))]
    assert [first.is_right(each) for each in tried] == [True, False, False]
