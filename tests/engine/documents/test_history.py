"""A document's history of edits."""

import random
from collections import deque

import pytest

from ghostfill.engine.documents.document import Document
from ghostfill.engine.documents.edit_log import EditLog
from ghostfill.grammars.text.edit import Edit


def edited(text, *edits):
    document = Document(text)
    for start, end, new in edits:
        document.apply(Edit(start, document.text[start:end], new))
    return document


def test_keystrokes_in_one_place_are_one_change():
    document = edited(
        "a = old\nb = 2\n", (4, 7, ""), (4, 4, "n"), (5, 5, "ex"), (6, 7, "w"), (12, 13, "3")
    )
    assert document.snapshot().edits == (Edit(4, "old", "new"), Edit(12, "2", "3"))


def test_typing_and_deleting_it_again_is_no_change():
    assert edited("ab", (1, 1, "x"), (1, 2, "")).snapshot().edits == ()


def test_a_whole_text_from_the_editor_counts_as_its_difference():
    text = "a = 1\n" * 1000
    document = edited(text + "b", (0, len(text) + 1, text + "c"))
    assert document.snapshot().edits == (Edit(len(text), "b", "c"),)


def test_a_snapshot_stays_as_it_was():
    document = edited("a", (1, 1, "b"))
    snapshot = document.snapshot()
    document.apply(Edit(2, "", "c"))
    assert (snapshot.text, snapshot.edits) == ("ab", (Edit(1, "", "b"),))


@pytest.mark.parametrize("seed", range(10))
def test_undoing_the_history_gives_an_earlier_text_and_it_stays_bounded(seed):
    rng, document = random.Random(seed), Document("abcdefgh\n" * 20)
    texts = {document.text}
    for _ in range(300):
        start = rng.randint(0, len(document.text))
        end = min(start + rng.choice([0, 0, 1, 3]), len(document.text))
        inserted = "".join(rng.choices("abé\n", k=rng.choices([0, 1, 4, 3000], [30, 50, 19, 1])[0]))
        document.apply(Edit(start, document.text[start:end], inserted))
        texts.add(text := document.text)
        changes = document.snapshot().edits
        for change in reversed(changes):
            assert text[change.start : change.new_end] == change.new
            text = change.inverse().apply(text)
            assert text in texts
        assert len(changes) <= 16
        assert all(len(each.new) <= 2000 for each in changes)


def test_one_log_orders_the_edits_of_all_its_documents():
    log = EditLog()
    first, second = Document("a", log), Document("b", log)
    for document, edit in ((first, "x"), (second, "y"), (first, "z")):
        document.apply(Edit(len(document.text), "", edit))
    assert log.entries == deque(
        [(2, second.id, Edit(1, "", "y")), (3, first.id, Edit(1, "", "xz"))]
    )
    first.apply(Edit(0, "", "private"), is_recorded=False)
    assert (first.snapshot().edits, len(second.snapshot().edits), first.version) == ((), 1, 4)
