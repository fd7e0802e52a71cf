"""Each file's definitions, and a sketch of the words in it.

A sketch is a row of bits, one set for each word's hash. Looking a word up in every file is then
one column of a matrix, and a file costs the same small memory whatever is in it.
"""

import marshal
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.outline import Definition, outline
from ghostfill.grammars.parsing.trees import parse

WORD = re.compile(rb"[A-Za-z_]\w{2,60}")
MOST_FILES = 50_000
_SKETCH_BITS = 2**14
_FIRST_ROWS = 256


@dataclass(frozen=True, slots=True)
class File:
    path: str
    language: Language
    _outline: bytes

    def definitions(self) -> list[Definition]:
        return [Definition(*each) for each in marshal.loads(zlib.decompress(self._outline))]


class Index:
    def __init__(self) -> None:
        self.files: list[File | None] = []
        self.changes = 0
        self._rows: dict[str, int] = {}
        self._free_rows: list[int] = []
        # A file is a column here, so that one word's bits lie side by side.
        self._sketches = np.zeros((_SKETCH_BITS // 8, _FIRST_ROWS), np.uint8)
        self._fills = np.zeros(_FIRST_ROWS, np.float32)

    def __len__(self) -> int:
        return len(self._rows)

    def put(self, path: str, language: Language, source: bytes) -> None:
        self.drop(path)
        if len(self) >= MOST_FILES:
            return
        parsed = parse(language, source)
        definitions = outline(parsed) if parsed else []
        keys = {
            *WORD.findall(source),
            *(defining(name) for each in definitions for name in (each.name, each.owner)),
            *map(naming, module_names(path)),
        }
        bits = np.zeros(_SKETCH_BITS, np.bool_)
        bits[[bit for key in keys for bit in _bits(key)]] = True
        row = self._rows[path] = self._new_row()
        self._sketches[:, row] = np.packbits(bits, bitorder="little")
        self._fills[row] = bits.mean()
        packed = zlib.compress(marshal.dumps([tuple(each) for each in definitions]), 1)
        self.files[row] = File(path, language, packed)
        self.changes += 1

    def drop(self, path: str) -> None:
        if (row := self._rows.pop(path, None)) is not None:
            self.files[row] = None
            self.changes += 1
            self._sketches[:, row] = 0
            self._free_rows.append(row)

    def file_at(self, path: str) -> File | None:
        return self.files[self._rows[path]] if path in self._rows else None

    def having(self, key: bytes) -> Iterator[File]:
        """Now and then also a file that does not have it."""
        return self._at(np.flatnonzero(self._column(key)))

    def rarity(self, word: bytes) -> float:
        return float(np.log((len(self) + 2) / (self._column(word).sum() + 1)))

    def likest(self, weights: dict[bytes, float]) -> Iterator[File]:
        """The files that hold most of these words first. A long file holds any word by chance."""
        scores = np.zeros(len(self.files), np.float32)
        for word, weight in weights.items():
            scores += self._column(word) * np.float32(weight)
        scores *= 1 - self._fills[: len(scores)]
        return self._at(np.argsort(-scores)[: np.count_nonzero(scores)])

    def _at(self, rows: Iterable[int]) -> Iterator[File]:
        return filter(None, (self.files[row] for row in rows))

    def _column(self, key: bytes) -> NDArray[np.uint8]:
        first, second = (
            self._sketches[bit // 8, : len(self.files)] >> bit % 8 for bit in _bits(key)
        )
        return np.asarray(first & second & 1, np.uint8)

    def _new_row(self) -> int:
        if self._free_rows:
            return self._free_rows.pop()
        if len(self.files) == len(self._fills):
            more = len(self.files) // 2
            self._sketches = np.pad(self._sketches, ((0, 0), (0, more)))
            self._fills = np.pad(self._fills, (0, more))
        self.files.append(None)
        return len(self.files) - 1


def defining(name: str) -> bytes:
    return b"def " + name.encode()


def naming(module: str) -> bytes:
    return b"module " + module.encode(errors="replace")


def module_names(path: str) -> list[str]:
    """What an import may call a file: by its own name, or its folder's."""
    *folders, name = path.split("/")
    return [name.partition(".")[0], *folders[-1:]]


def _bits(key: bytes) -> tuple[int, int]:
    high, low = divmod(zlib.crc32(key), 2**16)
    return high % _SKETCH_BITS, low % _SKETCH_BITS
