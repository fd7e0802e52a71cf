"""The server's copy of a buffer, and the daemon's, equal the editor's after any edits."""

import random
import re

import pytest
from lsprotocol import types

from ghostfill.lsp.buffer import Buffer

ALPHABET = ["a", " ", "é", "東", "🦊", "\x0c", "\x85", "\u2028", "\n", "\r\n", "\r"]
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
    text = mirror = "".join(rng.choices(ALPHABET, k=30))
    buffer = Buffer("python", text, encoding)
    for _ in range(300):
        places = [at for at in range(len(text) + 1) if at == 0 or text[at - 1 : at + 1] != "\r\n"]
        first = rng.randrange(len(places))
        start, end = places[first], rng.choice(places[first : first + 6])
        inserted = "".join(rng.choices(ALPHABET, k=rng.randrange(6)))
        ends = [position_at(text, each, encoding) for each in (start, end)]
        assert buffer.offset(ends[0]) == start
        assert buffer.position(start) == ends[0]
        mirror = buffer.apply(change(*ends, inserted)).apply(mirror)
        text = text[:start] + inserted + text[end:]
        assert buffer.text == mirror == text


def test_a_position_past_the_end_is_the_end():
    buffer = Buffer("", "ab\r\ncd", "utf-16")
    assert [buffer.offset(types.Position(*each)) for each in ((0, 9), (7, 0))] == [2, 6]


def test_a_lone_surrogate_keeps_its_width():
    buffer = Buffer("", "\ud83eb", "utf-16")
    buffer.apply(change(types.Position(0, 1), types.Position(0, 2), "c"))
    assert buffer.text == "\ufffdc"
