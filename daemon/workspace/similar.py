"""Code elsewhere that leads up to a line as the cursor's surroundings do. It shows names in use."""

import heapq
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from ghostfill.daemon.workspace.index import WORD
from ghostfill.daemon.workspace.mirror import Mirror
from ghostfill.daemon.workspace.surroundings import (
    IN_SIGHT_ABOVE,
    IN_SIGHT_BELOW,
    Piece,
    Surroundings,
)
from ghostfill.grammars.text import line_end, line_start

_FILES = 20
_PIECES = 6
# By distance from the cursor's line: how much each line's likeness counts.
_LINE_WEIGHTS = {0: 2.0, -1: 1.0, -2: 0.7, -3: 0.5, -4: 0.3, 1: 0.9, 2: 0.5}
_SHOWN_ABOVE, _SHOWN_BELOW = 2, 1
_LEAST_LIKENESS = 1.5
_COMMON_WORTH = 1.0
_TYPED_BYTES, _TYPED_WORTH = 16, 3.0
_UNUSED_IMPORTS, _UNUSED_WEIGHT = 4, 0.7
# Comments, imports, definitions, and lines without a word.
_NO_USE = re.compile(rb"\s*(?:#|//|/?\*|(?:import|from|export|def|class|func|function)\b|\W*$)")
_LONGEST_LINE = 160
_EDIT_LINES = 4


@dataclass(frozen=True)
class _Sought:
    # For each word, the distances at which it stands and what finding it there is worth.
    words: dict[bytes, list[tuple[int, float]]]
    # The end of what is typed on the cursor's line.
    typed: bytes


def similar_code(mirror: Mirror, here: Surroundings) -> list[Piece]:
    wanted = _Sought(_weigh_words(mirror, here), here.line.strip()[-_TYPED_BYTES:])
    totals = {word: max(worth for _, worth in each) for word, each in wanted.words.items()}
    files = islice(filter(here.is_kin, mirror.index.likest(totals)), _FILES)
    sources = {file.path: mirror.source_of(file.path) or b"" for file in files}
    sources[here.path] = _beyond_sight(here)
    matches = (
        (likeness, path, text)
        for path, source in sources.items()
        for likeness, text in _matches(source, wanted)
    )
    distinct = {text: (likeness, path) for likeness, path, text in sorted(matches)}
    best = heapq.nlargest(_PIECES, distinct, key=distinct.__getitem__)
    return [(distinct[text][1], text) for text in best]


def recent_edit(mirror: Mirror, here: Surroundings) -> list[Piece]:
    """The lines around the last edit in another file."""
    edited = filter(None, map(mirror.index.file_at, reversed(mirror.edits)))
    path = next((file.path for file in edited if here.is_kin(file)), None)
    if path is None:
        return []
    text = (mirror.source_of(path) or b"").decode(errors="ignore")
    at = text.count("\n", 0, mirror.edits[path])
    lines = text.split("\n")[max(at - _EDIT_LINES, 0) : at + _EDIT_LINES]
    return [(path, textwrap.dedent("\n".join(each[:_LONGEST_LINE] for each in lines)))]


def _weigh_words(mirror: Mirror, here: Surroundings) -> dict[bytes, list[tuple[int, float]]]:
    rarity = cache(mirror.index.rarity)
    below = [each for each in here.suffix[:IN_SIGHT_BELOW].split(b"\n")[1:] if each.strip()]
    lines = {0: here.line}
    lines |= {-at: each for at, each in enumerate(here.lines_above, 1)}
    lines |= dict(enumerate(below, 1))
    weighed: dict[bytes, list[tuple[int, float]]] = {}
    for distance, weight in _LINE_WEIGHTS.items():
        words = set(WORD.findall(lines.get(distance, b"")[:_LONGEST_LINE]))
        for word in words:
            worth = weight * (rarity(word) + _COMMON_WORTH) / (len(words) + 1) ** 0.5
            weighed.setdefault(word, []).append((distance, worth))
    for word in (each.encode() for each in here.unused_imports[-_UNUSED_IMPORTS:]):
        weighed.setdefault(word, []).append((0, _UNUSED_WEIGHT * rarity(word)))
    return weighed


def _matches(source: bytes, wanted: _Sought) -> Iterator[tuple[float, str]]:
    """The best places in one file, each with the lines around it."""
    lines = [each[:_LONGEST_LINE] for each in source.split(b"\n") if each.strip()]
    likeness = [0.0] * len(lines)
    for at, line in enumerate(lines):
        words = set(WORD.findall(line))
        if wanted.typed and wanted.typed in line:
            likeness[at] += _TYPED_WORTH
        for word in words & wanted.words.keys():
            for distance, worth in wanted.words[word]:
                if 0 <= at - distance < len(lines):
                    likeness[at - distance] += worth / len(words) ** 0.25
    likeness = [
        0.0 if _NO_USE.match(line) else each for line, each in zip(lines, likeness, strict=True)
    ]
    taken: list[int] = []
    for at in heapq.nlargest(4 * _PIECES, range(len(lines)), key=likeness.__getitem__):
        if likeness[at] >= _LEAST_LIKENESS and all(
            abs(at - each) > _SHOWN_ABOVE + 1 for each in taken
        ):
            taken.append(at)
            shown = b"\n".join(lines[max(at - _SHOWN_ABOVE, 0) : at + 1 + _SHOWN_BELOW])
            yield likeness[at], textwrap.dedent(shown.decode(errors="ignore"))


def _beyond_sight(here: Surroundings) -> bytes:
    top = line_start(here.above, max(len(here.above) - IN_SIGHT_ABOVE, 0))
    return here.above[:top] + here.suffix[line_end(here.suffix, IN_SIGHT_BELOW) :]
