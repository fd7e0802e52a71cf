"""A file's lines as arrays of hashed words, so that all of them can be scored at once."""

import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ghostfill.grammars.symbols.outline import Definition

# A query meets a few thousand different words, so few of them share a hash.
HASHES = 2**16
_WORD_OR_LINE_END = re.compile(rb"[A-Za-z_]\w{2,60}|\n")
_FIRST_MARK = re.compile(rb"[ \t]*+(?=([^ \t]))[^\n]*+\n")
_LINE_END = zlib.crc32(b"\n")
# A word that comes again within so many lines says less about its line.
REPEAT_LINES = 12
# Fitted to Granite's tokenizer, which most code models' resemble.
_TOKENS_PER_LETTER, _TOKENS_PER_MARK, _TOKENS_PER_WORD, _TOKENS_PER_LINE = 0.14, 0.48, 0.53, 1.3
_BYTE_TOKENS = np.array(
    [
        _TOKENS_PER_LETTER if each.isalpha() else 0 if each.isspace() else _TOKENS_PER_MARK
        for each in (bytes([byte]) for byte in range(256))
    ],
    np.float32,
)
_ARRAYS_BYTES = 800
_COMMENT_STARTS, _OPEN_ENDS = (np.frombuffer(each, np.uint8) for each in (b"#/*", b"([,="))


class LineKind(IntEnum):
    """Bits."""

    BLANK = 1
    COMMENT = 2
    # It ends in the middle of an expression.
    OPEN = 4


@dataclass(frozen=True, slots=True)
class Lines:
    """Lines are numbered from 0, and blank ones count."""

    # Each line's distinct words, line after line.
    words: NDArray[np.uint16]
    # For each of those, how many lines above it last stood, up to `REPEAT_LINES`.
    gaps: NDArray[np.uint8]
    # For each line: how many words it has, and about how many tokens.
    sizes: NDArray[np.uint8]
    tokens: NDArray[np.uint8]
    kinds: NDArray[np.uint8]
    # For each definition: its line, and the hashes of its name and of its type's name, or 0.
    definitions: NDArray[np.uint16]

    @classmethod
    def of(cls, source: bytes, definitions: Sequence[Definition] = ()) -> "Lines":
        text = np.frombuffer(source + b"\n", np.uint8)
        ends = np.flatnonzero(text == ord("\n"))
        starts = np.concatenate(([0], ends[:-1] + 1))
        found = np.fromiter(map(zlib.crc32, _WORD_OR_LINE_END.findall(source)), np.uint32)
        is_end = found == _LINE_END
        words, rows = found[~is_end].astype(np.uint16), np.cumsum(is_end)[~is_end]
        counts = np.bincount(rows, minlength=len(starts))
        tokens = np.add.reduceat(_BYTE_TOKENS[text], starts) + counts * _TOKENS_PER_WORD
        gaps = _gaps(words, rows)
        # A longer line is data, and its count would not fit.
        is_kept = (gaps > 0) & (counts < 256)[rows]
        firsts = np.frombuffer(b"".join(_FIRST_MARK.findall(source + b"\n")), np.uint8)
        kinds = (
            LineKind.BLANK * (firsts == ord("\n"))
            + LineKind.COMMENT * np.isin(firsts, _COMMENT_STARTS)
            + LineKind.OPEN * np.isin(text[ends - 1], _OPEN_ENDS)
        )
        named = [(_name_offset(source, e), *hashes((e.name, e.owner))) for e in definitions]
        defined = np.array(named, np.intp).reshape(-1, 3)
        defined[:, 0] = np.searchsorted(ends, defined[:, 0])
        return cls(
            words[is_kept],
            gaps[is_kept],
            np.bincount(rows[is_kept], minlength=len(starts)).astype(np.uint8),
            np.minimum(np.rint(tokens + _TOKENS_PER_LINE), 255).astype(np.uint8),
            kinds.astype(np.uint8),
            defined[defined[:, 0] < 2**16].astype(np.uint16),
        )

    @property
    def size(self) -> int:
        """In bytes."""
        return 3 * (len(self.words) + len(self.sizes)) + self.definitions.nbytes + _ARRAYS_BYTES


def hashes(words: Iterable[str]) -> list[int]:
    return [zlib.crc32(each.encode()) % HASHES for each in words]


def _name_offset(source: bytes, definition: Definition) -> int:
    """A definition may start with annotations, on lines of their own."""
    return max(source.find(definition.name.encode(), definition.start), definition.start)


def _gaps(words: NDArray[np.uint16], rows: NDArray[np.intp]) -> NDArray[np.uint8]:
    order = np.argsort(words, kind="stable")
    ordered, gaps = words[order], np.full(len(words), REPEAT_LINES, np.uint8)
    distances = np.minimum(np.diff(rows[order]), REPEAT_LINES)
    gaps[order[1:]] = np.where(ordered[1:] == ordered[:-1], distances, REPEAT_LINES)
    return gaps
