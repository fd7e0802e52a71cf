"""This module finds code that resembles the lines around the cursor, as usage examples."""

import heapq
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

from ghostfill.daemon.workspace.index import WORD
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.surroundings import (
    WINDOW_BYTES_ABOVE,
    WINDOW_BYTES_BELOW,
    PathAndText,
    Surroundings,
)
from ghostfill.grammars.text.utf8 import line_end, line_start

_FILES = 20
_SNIPPETS = 6
# The weight of each line in the similarity score, by its offset from the cursor's line.
_LINE_WEIGHTS = {0: 2.0, -1: 1.0, -2: 0.7, -3: 0.5, -4: 0.3, 1: 0.9, 2: 0.5}
_SHOWN_ABOVE, _SHOWN_BELOW = 2, 1
_MIN_SCORE = 1.5
_IDF_OFFSET = 1.0
_TYPED_BYTES, _TYPED_SCORE = 16, 3.0
_UNUSED_IMPORTS, _UNUSED_WEIGHT = 4, 0.7
# Comments, imports, definitions, and lines without a word.
_NOT_USAGE = re.compile(rb"\s*(?:#|//|/?\*|(?:import|from|export|def|class|func|function)\b|\W*$)")
_LONGEST_LINE = 160
_EDIT_LINES = 4


@dataclass(frozen=True)
class _WeightedWords:
    # For each word, its line offsets from the cursor and the score of a match at each offset.
    words: dict[bytes, list[tuple[int, float]]]
    # The end of what is typed on the cursor's line.
    typed: bytes


def similar_code(indexer: Indexer, here: Surroundings) -> list[PathAndText]:
    query = _WeightedWords(_weigh_words(indexer, here), here.line.strip()[-_TYPED_BYTES:])
    totals = {word: max(points for _, points in each) for word, each in query.words.items()}
    files = islice(filter(here.is_usable, indexer.index.ranked_by(totals)), _FILES)
    sources = {file.path: indexer.source_of(file.path) or b"" for file in files}
    sources[here.path] = _text_outside_window(here)
    matches = (
        (score, path, text)
        for path, source in sources.items()
        for score, text in _matches(source, query)
    )
    distinct = {text: (score, path) for score, path, text in sorted(matches)}
    best = heapq.nlargest(_SNIPPETS, distinct, key=distinct.__getitem__)
    return [(distinct[text][1], text) for text in best]


def recent_edit(indexer: Indexer, here: Surroundings) -> list[PathAndText]:
    """Return the lines around the most recent edit in another file."""
    edited = filter(None, map(indexer.index.file_at, reversed(indexer.edits)))
    path = next((file.path for file in edited if here.is_usable(file)), None)
    if path is None:
        return []
    text = (indexer.source_of(path) or b"").decode(errors="ignore")
    at = text.count("\n", 0, indexer.edits[path])
    lines = text.split("\n")[max(at - _EDIT_LINES, 0) : at + _EDIT_LINES]
    return [(path, textwrap.dedent("\n".join(each[:_LONGEST_LINE] for each in lines)))]


def _weigh_words(indexer: Indexer, here: Surroundings) -> dict[bytes, list[tuple[int, float]]]:
    idf = cache(indexer.index.idf)
    below = [each for each in here.suffix[:WINDOW_BYTES_BELOW].split(b"\n")[1:] if each.strip()]
    lines = {0: here.line}
    lines |= {-at: each for at, each in enumerate(here.lines_above, 1)}
    lines |= dict(enumerate(below, 1))
    weighed: dict[bytes, list[tuple[int, float]]] = {}
    for distance, weight in _LINE_WEIGHTS.items():
        words = set(WORD.findall(lines.get(distance, b"")[:_LONGEST_LINE]))
        for word in words:
            points = weight * (idf(word) + _IDF_OFFSET) / (len(words) + 1) ** 0.5
            weighed.setdefault(word, []).append((distance, points))
    for word in (each.encode() for each in here.unused_imports[-_UNUSED_IMPORTS:]):
        weighed.setdefault(word, []).append((0, _UNUSED_WEIGHT * idf(word)))
    return weighed


def _matches(source: bytes, query: _WeightedWords) -> Iterator[tuple[float, str]]:
    """Yield the best-scoring lines of one file, each with its score and neighbouring lines."""
    lines = [each[:_LONGEST_LINE] for each in source.split(b"\n") if each.strip()]
    score = [0.0] * len(lines)
    for at, line in enumerate(lines):
        words = set(WORD.findall(line))
        if query.typed and query.typed in line:
            score[at] += _TYPED_SCORE
        for word in words & query.words.keys():
            for distance, points in query.words[word]:
                if 0 <= at - distance < len(lines):
                    score[at - distance] += points / len(words) ** 0.25
    score = [
        0.0 if _NOT_USAGE.match(line) else each for line, each in zip(lines, score, strict=True)
    ]
    taken: list[int] = []
    for at in heapq.nlargest(4 * _SNIPPETS, range(len(lines)), key=score.__getitem__):
        if score[at] >= _MIN_SCORE and all(abs(at - each) > _SHOWN_ABOVE + 1 for each in taken):
            taken.append(at)
            shown = b"\n".join(lines[max(at - _SHOWN_ABOVE, 0) : at + 1 + _SHOWN_BELOW])
            yield score[at], textwrap.dedent(shown.decode(errors="ignore"))


def _text_outside_window(here: Surroundings) -> bytes:
    top = line_start(here.above, max(len(here.above) - WINDOW_BYTES_ABOVE, 0))
    return here.above[:top] + here.suffix[line_end(here.suffix, WINDOW_BYTES_BELOW) :]
