"""The automaton's state does not depend on how a text arrives, nor a piece's cost on its place."""

import random

import pytest

from ghostfill.grammars import state
from ghostfill.grammars.automaton import scan
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.endings.sources import EndingOptions
from ghostfill.grammars.endings.stops import Extent
from ghostfill.grammars.gap import read_gap
from ghostfill.grammars.language import all_languages, detect_language

DELIMITERS = r"""
    ( ) [ ] { } " ' ` \ // /* */ # ${ #{ f" r#" "# <<A A -- <a </a> /> > / = {{ }} ``` word
"""


@pytest.mark.parametrize("name", sorted(all_languages()))
def test_advancing_piece_by_piece_equals_one_scan(name):
    language, chance = all_languages()[name], random.Random(name)
    for line_ends in (0, 1, 4):
        pieces = chance.choices([*DELIMITERS.split(), " ", '"""', *["\n"] * line_ends], k=400)
        now = state.at_line_start(language, ())
        for piece in pieces:
            now = state.advance(now, piece.encode())
        whole = scan(language, (), "".join(pieces).encode())
        assert (now.scan, [each.at for each in now.scan.stack]) == (
            whole,
            [each.at for each in whole.stack],
        )


@pytest.mark.parametrize("separator", [b" ", b"\n  "])
def test_the_bytes_scanned_for_a_token_do_not_grow_with_the_text(monkeypatch, separator):
    gap = read_gap(detect_language("javascript", None), b"x = [", b"\n]\n", is_whole_file=True)
    constraint, sizes, chance = Constraint(gap, Extent.SCOPE, EndingOptions()), [], random.Random(1)

    def counted(language, stack, text, **options):
        sizes[-1] += len(text)
        return scan(language, stack, text, **options)

    monkeypatch.setattr(state, "scan", counted)
    for _ in range(300):
        sizes.append(0)
        for piece in (b"f", b'("', bytes(chance.choices(b"abcdef", k=6)), b'"),', separator):
            assert constraint.allows(piece)
            constraint.append(piece)
    assert constraint.stop is None
    assert sum(sizes[-50:]) <= 1.2 * sum(sizes[50:100])
