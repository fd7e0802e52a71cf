"""A cache language model: it raises the tokens that followed the same n-gram elsewhere.

The prompt holds a small window, and evaluating more takes seconds on a CPU, while a text search
takes microseconds. Text inside the window is not searched: the model can vary a pattern that it
sees, where a search could only copy it.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from ghostfill.engine.decoding.processors import LogitsProcessor
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.planner import Prompt, PromptInput


class Tier(IntEnum):
    FILE = 0
    EDITED = 1
    SIMILAR = 2
    OTHER = 3


LENGTHS = 1, 2, 3, 5, 8
# For each tier, the weight of a match of each length. `python -m benchmarks.fit_ngram` fits them.
WEIGHTS = (
    (0.14, 0.27, 0.33, 0.92, 0.75),
    (0.48, 0.38, 0.40, 0.53, 0.70),
    (0.09, 0.12, 0.22, 0.60, 3.00),
    (0.03, 0.09, 0.20, 0.42, 1.37),
)
# A token's weight is multiplied by its probability under the model, to this power.
SUPPORT = 0.36
_ABOVE_BYTES, _BELOW_BYTES = 60_000, 40_000
_NEAREST_ABOVE, _NEAREST = 8, 12
# Enough text to hold the next token, and short enough that its tokenization is usually cached.
_NEXT_PIECE = re.compile(rb"\W{2,24}\w?|\W?\w{0,24}")
_REMEMBERED_TEXTS = 64


class NgramMatch(NamedTuple):
    tier: Tier
    length: int
    # The share of each token among those that followed.
    shares: dict[int, float]

    @property
    def weight(self) -> float:
        return WEIGHTS[self.tier][LENGTHS.index(self.length)]


# From an n-gram's bytes to the shares of the tokens that followed it in one text.
_Search = Callable[[bytes], dict[int, float]]


class NgramCache(LogitsProcessor):
    def __init__(self, searches: dict[Tier, _Search], vocabulary: Vocabulary) -> None:
        self._searches = searches
        self._vocabulary = vocabulary

    def matches(self, tokens: TokenString) -> Iterator[NgramMatch]:
        pieces = [self._vocabulary.pieces[token] for token in tokens.last(LENGTHS[-1])]
        # An n-gram must not reach back across a marker, into the suffix.
        keys = [(n, b"".join(pieces[-n:]).lstrip()) for n in LENGTHS if all(pieces[-n:])]
        for tier, search in self._searches.items():
            for length, key in keys:
                if key:
                    if not (shares := search(key)):
                        break
                    yield NgramMatch(tier, length, shares)

    def apply(self, tokens: TokenString, scores: Scores) -> Scores:
        votes: dict[int, float] = {}
        for match in self.matches(tokens):
            weight = match.weight
            for token, share in match.shares.items():
                votes[token] = votes.get(token, 0.0) + weight * share
        if not votes:
            return scores
        found = np.fromiter(votes, np.intp)
        plain = scores.of(found)
        added = np.fromiter(votes.values(), np.float32) * np.exp(plain * SUPPORT)
        total = math.log1p(added.sum())
        return scores.changed(found, np.log(np.exp(plain) + added + 1e-30) - total, -total)


class NgramCaches:
    """Keeps the results of searching a text for as long as that text stays the same."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._latest = LRUCache[tuple[str, Tier, int], tuple[bytes, bytes, _Search]](
            _REMEMBERED_TEXTS
        )
        self._first_token = lru_cache(maxsize=8192)(self._tokenize_start)

    def for_prompt(self, prompt: Prompt, source: PromptInput) -> NgramCache:
        end, start = max(len(source.prefix) - prompt.shown_bytes[0], 0), prompt.shown_bytes[1]
        above, related = source.prefix[max(end - _ABOVE_BYTES, 0) : end], source.related
        texts = {
            (Tier.FILE, start): (above, source.suffix[start : start + _BELOW_BYTES]),
            (Tier.EDITED, 0): (b"", related.edited),
            (Tier.SIMILAR, 0): (b"", related.similar or _text_of_snippets(source)),
            (Tier.OTHER, 0): (b"", related.other),
        }
        searches = {
            key[0]: self._search((source.caller, *key), *sides)
            for key, sides in texts.items()
            if any(sides)
        }
        return NgramCache(searches, self._vocabulary)

    def _search(self, key: tuple[str, Tier, int], above: bytes, below: bytes) -> _Search:
        def count(ngram: bytes) -> dict[int, float]:
            found = list(islice(_before(above, ngram), _NEAREST_ABOVE))
            found += islice(_after(below, ngram), _NEAREST - len(found))
            counts = Counter(token for text in found for token in self._first_token(text))
            return {token: each / (len(found) + 0.5) for token, each in counts.items()}

        known = self._latest.get(key)
        if known is None or known[:2] != (above, below):
            known = self._latest[key] = above, below, lru_cache(maxsize=512)(count)
        return known[2]

    def _tokenize_start(self, text: bytes) -> Tokens:
        """The first token of `text`. A whole token is looked up, since the tokenizer is slower."""
        vocabulary = self._vocabulary
        whole = vocabulary.starting_with(text)[:1]
        if len(whole) and vocabulary.pieces[whole[0]] == text:
            return (int(whole[0]),)
        return tuple(vocabulary.encode(text.decode(errors="ignore").encode())[:1])


def _text_of_snippets(source: PromptInput) -> bytes:
    text = "\n".join(each.text for each in source.context.snippets)
    return text[:_BELOW_BYTES].encode(errors="replace")


def _before(text: bytes, key: bytes) -> Iterator[bytes]:
    at = len(text)
    while (at := text.rfind(key, 0, at)) >= 0:
        yield _piece_at(text, at + len(key))


def _after(text: bytes, key: bytes) -> Iterator[bytes]:
    at = -1
    while (at := text.find(key, at + 1)) >= 0:
        yield _piece_at(text, at + len(key))


def _piece_at(text: bytes, at: int) -> bytes:
    found = _NEXT_PIECE.match(text, at)
    return found.group() if found else b""
