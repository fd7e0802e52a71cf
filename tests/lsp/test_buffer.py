"""The server's copy of a buffer, and the daemon's, equal the editor's after any edits."""

import random
import re

import pytest
from lsprotocol import types

from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.newlines import normalised_file
from ghostfill.lsp.buffer import EditorBuffer

ALPHABET = ["a", " ", "é", "東", "🦊", "\x0c", "\x85", "\u2028", "\n", "\r\n", "\r", "\ufeff"]
WIDTHS = {
    "utf-8": lambda text: len(text.encode()),
    "utf-16": lambda text: sum(1 + (ord(each) > 0xFFFF) for each in text),
    "utf-32": len,
}


def position_at(text, offset, encoding):
    lines = re.split(r"\r\n|\r|\n", text[:offset])
    return types.Position(len(lines) - 1, WIDTHS[encoding](lines[-1]))


def change(start, end, text):
    return types.TextDocumentContentChangePartial(types.Range(start, end), text)


@pytest.mark.parametrize("encoding", WIDTHS)
@pytest.mark.parametrize("seed", range(10))
def test_random_edits_keep_all_copies_equal(encoding, seed):
    rng = random.Random(seed)
    text = "".join(rng.choices(ALPHABET, k=30))
    buffer, mirror = EditorBuffer("python", text, encoding), normalised_file(text)
    for _ in range(300):
        places = [at for at in range(len(text) + 1) if at == 0 or text[at - 1 : at + 1] != "\r\n"]
        first = rng.randrange(len(places))
        start, end = places[first], rng.choice(places[first : first + 6])
        inserted = "".join(rng.choices(ALPHABET, k=rng.randrange(6)))
        ends = [position_at(text, each, encoding) for each in (start, end)]
        assert buffer.offset(ends[0]) == len(normalised_file(text[:start]))
        assert start == 0 or buffer.position(buffer.offset(ends[0])) == ends[0]
        for edit in buffer.apply([change(*ends, inserted)]):
            assert mirror[edit.start : edit.end] == edit.old
            mirror = edit.apply(mirror)
        text = text[:start] + inserted + text[end:]
        assert buffer.text.string == mirror == normalised_file(text)


def test_a_resent_file_gives_the_edit_at_the_cursor_or_none():
    buffer, resent = EditorBuffer("", "  a\n  b\n", "utf-16"), "  a\n  \n  b\n"
    buffer.cursor, whole = 3, types.TextDocumentContentChangeWholeDocument(resent)
    assert [buffer.apply([whole]) for _ in range(2)] == [(Edit(3, "", "\n  "),), ()]


def test_the_early_edits_of_a_long_change_are_sent_as_one():
    buffer = EditorBuffer("", mirror := "a = 0\n" * 500, "utf-16")
    places = ((types.Position(at, 4), types.Position(at, 5)) for at in range(500))
    edits = buffer.apply([change(*each, "1") for each in places])
    for each in edits:
        mirror = each.apply(mirror)
    assert (mirror, [each.new for each in edits[1:]]) == ("a = 1\n" * 500, ["1"] * 16)


def test_an_edit_for_the_editor_has_its_line_ends_and_follows_its_byte_order_mark():
    found = EditorBuffer("", "\ufeffa\r\n", "utf-8").text_edit(Edit(0, "", "import b\n"))
    assert (found.range.start, found.new_text) == (types.Position(0, 3), "import b\r\n")


def test_a_position_past_the_end_is_the_end():
    buffer = EditorBuffer("", "ab\r\ncd", "utf-16")
    assert [buffer.offset(types.Position(*each)) for each in ((0, 9), (7, 0))] == [2, 5]


def test_a_lone_surrogate_keeps_its_width():
    buffer = EditorBuffer("", "\ud83eb", "utf-16")
    buffer.apply([change(types.Position(0, 1), types.Position(0, 2), "c")])
    assert buffer.text.string == "\ufffdc"
