"""Between offsets and lines."""

import random

import pytest

from ghostfill.engine.documents.edits import TextEdit
from ghostfill.engine.next_edit.history import hunks_of
from ghostfill.engine.next_edit.layout import Layout, split_lines
from ghostfill.grammars.edits.model import Hunk, LineEdit
from tests.support.next_edits import edited


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("a\nf(«x→y», «p→q»)\n", [Hunk(1, ("f(x, p)",), ("f(y, q)",))]),
        ("«→new\n»a\n«b\n→»c\n", [Hunk(2, ("b",), ()), Hunk(0, (), ("new",))]),
        ("«a→x»\r\n«b→y»\r\n", [Hunk(1, ("b",), ("y",)), Hunk(0, ("a",), ("x",))]),
        ("«a→a»\n", []),
        ("«a→" + "b\n" * 30 + "»\n", []),
    ],
)
def test_keystrokes_become_hunks_the_latest_first(marked, expected):
    assert list(hunks_of(edited(marked).snapshot())) == expected


def test_an_earlier_hunk_moves_with_lines_that_are_added_above_it():
    document = edited("a\nb\n«c→d»\n")
    document.apply(TextEdit(0, 0, "x\ny\n"))
    assert [each.start for each in hunks_of(document.snapshot())] == [0, 4]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_any_edit_of_lines_is_the_same_edit_of_the_text(ending):
    rng = random.Random(ending)

    def some_lines(least):
        return tuple(rng.choices(["", "a", "a b", " 🦊é"], k=rng.randrange(least, 5)))

    for _ in range(500):
        lines, mark = some_lines(2), rng.choice(["", "\ufeff"])
        start, end = sorted(rng.choices(range(len(lines) + 1), k=2))
        edit, text = LineEdit(start, end, some_lines(0)), mark + ending.join(lines)
        result = Layout(text).text_edit(edit).apply(text)
        assert result == mark + ending.join(edit.apply(lines))
        assert split_lines(result) == (edit.apply(lines) or ("",))
