"""Tokens as bytes: encoding text exactly, and finding the tokens that start a certain way."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ghostfill.grammars.text.utf8 import is_word_byte

CHAT_TEMPLATE = "tokenizer.chat_template"
# A long run of one character can overflow a tokenizer's stack.
_LONGEST_RUN_BYTES = 8192


class Vocabulary:
    def __init__(
        self,
        pieces: Sequence[bytes],
        specials: Mapping[str, int],
        tokenize: Callable[[bytes], list[int]],
        *,
        bos: int | None = None,
        eos: int | None = None,
        adds_bos: bool = False,
        declared_fim: tuple[int, int, int] | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> None:
        """`specials` maps control tokens' spellings to ids. Those tokens end a generation."""
        self.pieces = list(pieces)
        self.specials = specials
        self.bos = bos
        self.eos = eos
        self.adds_bos = adds_bos
        self.declared_fim = declared_fim
        self.metadata = metadata or {}
        self._tokenize = tokenize
        self._spellings = list(pieces)
        for spelling, token in specials.items():
            self.pieces[token], self._spellings[token] = b"", spelling.encode()
        text_tokens = sorted(
            (token for token, piece in enumerate(self.pieces) if piece), key=self.pieces.__getitem__
        )
        self._sorted_tokens = np.array(text_tokens, dtype=np.intp)
        self._sorted_pieces = [self.pieces[token] for token in text_tokens]
        self._places = np.full(len(self.pieces), -1, np.int32)
        self._places[self._sorted_tokens] = np.arange(len(text_tokens))
        self._longest = max(map(len, self._sorted_pieces), default=0)
        self.end_tokens = np.flatnonzero([not piece for piece in self.pieces])
        # For each token, whether it cannot continue a word.
        self.breaks_word = np.array([not is_word_byte(piece, 0) for piece in self.pieces])
        self.adds_space = self.decode(self._tokenize(b"a")) == b" a"

    def __len__(self) -> int:
        return len(self.pieces)

    def decode(self, tokens: Sequence[int]) -> bytes:
        return b"".join(map(self.pieces.__getitem__, tokens))

    def spell(self, tokens: Sequence[int]) -> str:
        """The text of `tokens` with markers spelled out, for the log."""
        return self.spell_bytes(tokens).decode(errors="replace")

    def spell_bytes(self, tokens: Sequence[int]) -> bytes:
        return b"".join(map(self._spellings.__getitem__, tokens))

    def encode(self, text: bytes) -> list[int]:
        """Tokens for exactly `text`: no space is added, and no spelling becomes a marker."""
        if not text:
            return []
        if len(text) > _LONGEST_RUN_BYTES:
            return [token for run in _runs(text) for token in self.encode(run)]
        if self.adds_space:
            # SentencePiece's leading space stays apart from a newline, and so can be dropped.
            tokens = self._tokenize(b"\n" + text)[len(self._tokenize(b"\n")) :]
        else:
            tokens = self._tokenize(text)
        if self.decode(tokens) == text:
            return tokens
        lines = text.splitlines(keepends=True)
        if len(lines) > 1:
            return [token for line in lines for token in self.encode(line)]
        return self._encode_by_longest_match(text)

    def round_trips(self, text: bytes) -> bool:
        """Whether the model's tokenizer preserves `text`, without the repairs of `encode`."""
        return self.decode(self._tokenize(text)).lstrip(b" ") == text

    def starting_with(self, text: bytes) -> NDArray[np.intp]:
        """The tokens whose bytes begin with `text`."""
        low, high = self._range_of(text)
        return self._sorted_tokens[low:high]

    def start_with(self, tokens: NDArray[np.intp], text: bytes) -> NDArray[np.bool_]:
        """For each of `tokens`, whether its bytes begin with `text`."""
        (low, high), places = self._range_of(text), self._places[tokens]
        return (places >= low) & (places < high)

    def starts_of(self, text: bytes) -> list[int]:
        """The tokens whose bytes `text` begins with, shortest first."""
        found = []
        for length in range(1, min(len(text), self._longest) + 1):
            index = bisect_left(self._sorted_pieces, text[:length])
            while self._sorted_pieces[index : index + 1] == [text[:length]]:
                found.append(int(self._sorted_tokens[index]))
                index += 1
        return found

    def _range_of(self, text: bytes) -> tuple[int, int]:
        low = bisect_left(self._sorted_pieces, text)
        return low, bisect_left(self._sorted_pieces, text + b"\xff" * self._longest, low)

    def _encode_by_longest_match(self, text: bytes) -> list[int]:
        tokens = []
        while text:
            starts = self.starts_of(text)
            tokens += starts[-1:]
            # A byte that the vocabulary lacks is hidden from the model.
            text = text[len(self.pieces[starts[-1]]) if starts else 1 :]
        return tokens


def _runs(text: bytes) -> Iterator[bytes]:
    """Split long text, at line ends where there are any, and never inside a character."""
    start = 0
    while len(text) - start > _LONGEST_RUN_BYTES:
        limit = start + _LONGEST_RUN_BYTES
        starts = (at for at in range(limit, limit - 4, -1) if text[at] & 0xC0 != 0x80)
        end = text.rfind(b"\n", start, limit) + 1 or next(starts, limit)
        yield text[start:end]
        start = end
    yield text[start:]
