"""Between offsets and lines."""

import random

import pytest

from ghostfill.engine.next_edit.history import hunks_of
from ghostfill.engine.next_edit.predictor import in_characters
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.lines import Text, hunk_of
from tests.support.next_edits import edited


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("a\nf(«x→y», «p→q»)\n", [Edit(1, ("f(x, p)",), ("f(y, q)",))]),
        ("«→new\n»a\n«b\n→»c\n", [Edit(2, ("b",), ()), Edit(0, (), ("new",))]),
        ("«a→x»\n«b→y»\n", [Edit(1, ("b",), ("y",)), Edit(0, ("a",), ("x",))]),
        ("«a→a»\n", []),
        ("«a→" + "b\n" * 30 + "»\n", []),
    ],
)
def test_keystrokes_become_hunks_the_latest_first(marked, expected):
    assert list(hunks_of(edited(marked).snapshot())) == expected


def test_an_earlier_hunk_moves_with_lines_that_are_added_above_it():
    document = edited("a\nb\n«c→d»\n")
    document.apply(Edit(0, "", "x\ny\n"))
    assert [each.start for each in hunks_of(document.snapshot())] == [0, 4]


def test_any_edit_of_lines_is_the_same_edit_of_the_text():
    rng = random.Random(1)

    def some_lines(least):
        return tuple(rng.choices(["", "a", "a b", " 🦊é"], k=rng.randrange(least, 5)))

    for _ in range(1000):
        text = Text(some_lines(2))
        start, end = sorted(rng.choices(range(len(text.lines) + 1), k=2))
        hunk = text.hunk(start, end, *some_lines(0))
        edit, lines = in_characters(text, hunk), hunk.apply(text.lines) or ("",)
        assert edit.apply(text.string) == "\n".join(lines)
        assert hunk_of(text.string, edit).apply(text.lines) == lines
