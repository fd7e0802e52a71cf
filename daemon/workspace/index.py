"""The index stores each file's definitions, its lines, and a Bloom filter of its identifiers.

Each filter has a fixed size and sets two bits per key. The filters form one matrix, so testing a
key against every file is a single vectorised operation.
"""

import marshal
import math
import re
import zlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from ghostfill.daemon.workspace.lines import Lines
from ghostfill.engine.core.members import MEMBER
from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.trees import parse
from ghostfill.grammars.symbols.outline import Definition, outline

WORD = re.compile(rb"[A-Za-z_]\w{2,60}")
MOST_FILES = 50_000
_FILTER_BITS = 2**14
_INITIAL_SLOTS = 256
# This holds about 150 MB of source. Past it, a file's lines are read again when they are needed.
_LINES_BYTES = 64 * 2**20


@dataclass(frozen=True, slots=True, eq=False)
class IndexedFile:
    path: str
    language: Language
    checksum: int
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
        self._changes_of = Counter[str]()
        self._lines = LRUCache[str, Lines](_LINES_BYTES, lambda each: each.size)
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
        checksum = hash(source)
        if (known := self.file_at(path)) and known.checksum == checksum:
            return
        self.drop(path)
        if len(self) >= MOST_FILES:
            return
        parsed = parse(language, source)
        definitions = outline(parsed) if parsed else []
        keys = {
            *WORD.findall(source),
            *(name_key(each.name) for each in definitions),
            *(owner_key(each.owner) for each in definitions),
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
            path, language, checksum, packed, zlib.compress(b" ".join(members), 1)
        )
        self._lines[path] = Lines.of(source, definitions)
        self.members.update(file.members())
        self._note_change(path)

    def drop(self, path: str) -> None:
        if (slot := self._slots.pop(path, None)) is not None:
            file, self.files[slot] = self.files[slot], None
            for name in file.members() if file else ():
                self.members[name] -= 1
                if not self.members[name]:
                    del self.members[name]
            self._note_change(path)
            self._lines.pop(path, None)
            self._filters[:, slot] = 0
            self._free_slots.append(slot)

    def file_at(self, path: str) -> IndexedFile | None:
        return self.files[self._slots[path]] if path in self._slots else None

    def changes_besides(self, path: str) -> int:
        return self.changes - self._changes_of[path]

    def lines_of(self, file: IndexedFile, read: Callable[[str], bytes | None]) -> Lines:
        if (lines := self._lines.get(file.path)) is None:
            lines = self._lines[file.path] = Lines.of(read(file.path) or b"", file.definitions())
        return lines

    def containing(self, key: bytes) -> Iterator[IndexedFile]:
        """Yield the files whose Bloom filter has `key`, including occasional false positives."""
        return self._files_in(np.flatnonzero(self._memberships([key])[0]))

    def idf(self, word: bytes) -> float:
        """Return the inverse document frequency of `word`, estimated from the filters."""
        return self.idfs([word])[word]

    def idfs(self, words: Collection[bytes]) -> dict[bytes, float]:
        counts = map(np.count_nonzero, self._memberships(words))
        return {e: math.log((len(self) + 2) / (n + 1)) for e, n in zip(words, counts, strict=True)}

    def ranked_by(self, weights: dict[bytes, float]) -> Iterator[IndexedFile]:
        """Yield files by the total weight of the given words that they contain, highest first."""
        found = self._memberships(weights)
        scores = np.einsum("k,kf->f", np.fromiter(weights.values(), np.float32), found)
        # Discount fuller filters, which give more false positives.
        scores *= 1 - self._fill_ratios[: len(scores)]
        some = np.flatnonzero(scores)
        return self._files_in(some[np.argsort(-scores[some])])

    def _note_change(self, path: str) -> None:
        self.changes += 1
        self._changes_of[path] += 1

    def _files_in(self, slots: Iterable[int]) -> Iterator[IndexedFile]:
        return filter(None, (self.files[slot] for slot in slots))

    def _memberships(self, keys: Iterable[bytes]) -> NDArray[np.bool_]:
        """A row for each key, and a column for each file."""
        rows, bits = np.divmod(np.array([*map(_bit_positions, keys)], np.intp).reshape(-1, 2), 8)
        filters, masks = self._filters[:, : len(self.files)], (1 << bits).astype(np.uint8)
        found = filters[rows]
        found &= masks[:, :, None]
        return np.asarray(np.logical_and(found[:, 0], found[:, 1]))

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


def owner_key(name: str) -> bytes:
    return b"type " + name.encode()


def module_key(module: str) -> bytes:
    return b"module " + module.encode(errors="replace")


def module_names(path: str) -> list[str]:
    """Return the names that an import may use for a file: its stem and its folder's name."""
    *folders, name = path.split("/")
    return [name.partition(".")[0], *folders[-1:]]


def _bit_positions(key: bytes) -> tuple[int, int]:
    high, low = divmod(zlib.crc32(key), 2**16)
    return high % _FILTER_BITS, low % _FILTER_BITS
