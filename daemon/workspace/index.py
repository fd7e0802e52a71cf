"""The index stores each file's definitions and a Bloom filter of its identifiers.

Each filter has a fixed size and sets two bits per key. The filters form one matrix, so testing a
key against every file is a single vectorised operation.
"""

import marshal
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ghostfill.engine.core.members import MEMBER
from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.trees import parse
from ghostfill.grammars.symbols.outline import Definition, outline

WORD = re.compile(rb"[A-Za-z_]\w{2,60}")
MOST_FILES = 50_000
_FILTER_BITS = 2**14
_INITIAL_SLOTS = 256


@dataclass(frozen=True, slots=True)
class IndexedFile:
    path: str
    language: Language
    _outline: bytes
    _members: bytes

    def members(self) -> list[bytes]:
        """The names that it defines, or uses after a dot."""
        return zlib.decompress(self._members).split()

    def definitions(self) -> list[Definition]:
        return [Definition(*each) for each in marshal.loads(zlib.decompress(self._outline))]


class Index:
    def __init__(self) -> None:
        self.files: list[IndexedFile | None] = []
        self.changes = 0
        # For each member's name, how many files have it.
        self.members = Counter[bytes]()
        self._slots: dict[str, int] = {}
        self._free_slots: list[int] = []
        # One column per file, so that a lookup reads two contiguous rows.
        self._filters = np.zeros((_FILTER_BITS // 8, _INITIAL_SLOTS), np.uint8)
        self._fill_ratios = np.zeros(_INITIAL_SLOTS, np.float32)

    def __len__(self) -> int:
        return len(self._slots)

    def put(self, path: str, language: Language, source: bytes) -> None:
        self.drop(path)
        if len(self) >= MOST_FILES:
            return
        parsed = parse(language, source)
        definitions = outline(parsed) if parsed else []
        keys = {
            *WORD.findall(source),
            *(name_key(name) for each in definitions for name in (each.name, each.owner)),
            *map(module_key, module_names(path)),
        }
        bits = np.zeros(_FILTER_BITS, np.bool_)
        bits[[bit for key in keys for bit in _bit_positions(key)]] = True
        slot = self._slots[path] = self._new_slot()
        self._filters[:, slot] = np.packbits(bits, bitorder="little")
        self._fill_ratios[slot] = bits.mean()
        packed = zlib.compress(marshal.dumps([tuple(each) for each in definitions]), 1)
        members = {*MEMBER.findall(source), *(each.name.encode() for each in definitions)}
        file = self.files[slot] = IndexedFile(
            path, language, packed, zlib.compress(b" ".join(members), 1)
        )
        self.members.update(file.members())
        self.changes += 1

    def drop(self, path: str) -> None:
        if (slot := self._slots.pop(path, None)) is not None:
            file, self.files[slot] = self.files[slot], None
            for name in file.members() if file else ():
                self.members[name] -= 1
                if not self.members[name]:
                    del self.members[name]
            self.changes += 1
            self._filters[:, slot] = 0
            self._free_slots.append(slot)

    def file_at(self, path: str) -> IndexedFile | None:
        return self.files[self._slots[path]] if path in self._slots else None

    def containing(self, key: bytes) -> Iterator[IndexedFile]:
        """Yield the files whose Bloom filter has `key`, including occasional false positives."""
        return self._files_in(np.flatnonzero(self._membership(key)))

    def idf(self, word: bytes) -> float:
        """Return the inverse document frequency of `word`, estimated from the filters."""
        return float(np.log((len(self) + 2) / (self._membership(word).sum() + 1)))

    def ranked_by(self, weights: dict[bytes, float]) -> Iterator[IndexedFile]:
        """Yield files by the total weight of the given words that they contain, highest first."""
        scores = np.zeros(len(self.files), np.float32)
        for word, weight in weights.items():
            scores += self._membership(word) * np.float32(weight)
        # Discount fuller filters, which give more false positives.
        scores *= 1 - self._fill_ratios[: len(scores)]
        return self._files_in(np.argsort(-scores)[: np.count_nonzero(scores)])

    def _files_in(self, slots: Iterable[int]) -> Iterator[IndexedFile]:
        return filter(None, (self.files[slot] for slot in slots))

    def _membership(self, key: bytes) -> NDArray[np.uint8]:
        first, second = (
            self._filters[bit // 8, : len(self.files)] >> bit % 8 for bit in _bit_positions(key)
        )
        return np.asarray(first & second & 1, np.uint8)

    def _new_slot(self) -> int:
        if self._free_slots:
            return self._free_slots.pop()
        if len(self.files) == len(self._fill_ratios):
            more = len(self.files) // 2
            self._filters = np.pad(self._filters, ((0, 0), (0, more)))
            self._fill_ratios = np.pad(self._fill_ratios, (0, more))
        self.files.append(None)
        return len(self.files) - 1


def name_key(name: str) -> bytes:
    return b"def " + name.encode()


def module_key(module: str) -> bytes:
    return b"module " + module.encode(errors="replace")


def module_names(path: str) -> list[str]:
    """Return the names that an import may use for a file: its stem and its folder's name."""
    *folders, name = path.split("/")
    return [name.partition(".")[0], *folders[-1:]]


def _bit_positions(key: bytes) -> tuple[int, int]:
    high, low = divmod(zlib.crc32(key), 2**16)
    return high % _FILTER_BITS, low % _FILTER_BITS
