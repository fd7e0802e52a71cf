"""The files whose lines are worth scoring. A large workspace has too many to score them all."""

import heapq
import math
import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from ghostfill.daemon.workspace.index import WORD, IndexedFile, module_key, name_key
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.surroundings import Surroundings

_NEAR_LINES, _DECAY_LINES = 60, 30
_MOST_WORDS, _MOST_DEFINED, _MOST_IMPORTED = 64, 24, 16
_MOST_EDITED = 8
_FOLDER_WEIGHT = 2.0


def related_files(
    indexer: Indexer, here: Surroundings, needed: Iterable[IndexedFile] = ()
) -> Iterator[IndexedFile]:
    """The `needed` and the edited ones, and then by the cursor's rare words and definitions."""
    index, near = indexer.index, _near_words(here)
    weights = {word: near[word] * idf for word, idf in index.idfs(near).items()}
    defined = heapq.nlargest(_MOST_DEFINED, weights, key=weights.__getitem__)
    names = [*map(bytes.decode, defined), *here.unused_imports[-_MOST_IMPORTED:]]
    keys = dict.fromkeys(map(name_key, names), 1.0)
    keys |= dict.fromkeys(map(module_key, here.imported_words[-_MOST_IMPORTED:]), 0.5)
    keys[module_key(os.path.basename(os.path.dirname(here.path)))] = _FOLDER_WEIGHT
    weights |= {key: keys[key] * idf for key, idf in index.idfs(keys).items()}
    edited = filter(None, map(index.file_at, indexer.edits.paths))
    first = dict.fromkeys([*needed, *islice(filter(here.is_usable, edited), _MOST_EDITED)])
    others = (each for each in index.ranked_by(weights) if each not in first)
    return chain(first, filter(here.is_usable, others))


def _near_words(here: Surroundings) -> dict[bytes, float]:
    above = here.prefix.rsplit(b"\n", _NEAR_LINES)[::-1][:_NEAR_LINES]
    below = here.suffix.split(b"\n", _NEAR_LINES)[: _NEAR_LINES // 2]
    # What stands below the cursor says less about what comes next.
    lines = sorted([*enumerate(above), *((2 * at + 5, each) for at, each in enumerate(below))])
    near: dict[bytes, float] = {}
    for distance, line in lines:
        for word in WORD.findall(line[:200]):
            near.setdefault(word, math.exp(-distance / _DECAY_LINES))
        if len(near) >= _MOST_WORDS:
            break
    return near
