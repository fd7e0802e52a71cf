"""A cache language model: it raises the tokens that followed the same n-gram elsewhere in the file.

The prompt holds a small window, and evaluating more takes seconds on a CPU, while a text search
takes microseconds. Text inside the window is not searched: the model can vary a pattern that it
sees, where a search could only copy it.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

import numpy as np
from cachetools import LRUCache

from ghostfill.engine.decoding.processors import LogitsProcessor
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.token_string import TokenString
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.planner import Prompt, PromptInput

# The weight of a match of so many tokens. `python -m benchmarks.fit_ngram` fits these six numbers.
_WEIGHTS = {1: 0.47, 2: 0.65, 3: 0.73, 5: 1.28, 8: 2.72}
# A token's weight is multiplied by its probability under the model, to this power.
_SUPPORT = 0.27
_ABOVE_BYTES, _BELOW_BYTES = 60_000, 40_000
_NEAREST_ABOVE, _NEAREST = 8, 12
# Enough text to hold the next token, and short enough that its tokenization is usually cached.
_NEXT_PIECE = re.compile(rb"\W{2,24}\w?|\W?\w{0,24}")
_REMEMBERED_WINDOWS = 48
# The weights are fitted to small windows, and the gain shrinks as the window grows.
_LARGEST_PROMPT_TOKENS = 1536


class NgramCache(LogitsProcessor):
    def __init__(
        self, above: bytes, below: bytes, vocabulary: Vocabulary, first: Callable[[bytes], Tokens]
    ) -> None:
        self.texts = above, below
        self._vocabulary = vocabulary
        self._first_token = first
        self._shares = lru_cache(maxsize=512)(self._count)

    def matches(self, tokens: TokenString) -> Iterator[tuple[int, dict[int, float]]]:
        """For each length of n-gram that is found: the share of each token that followed it."""
        pieces = [self._vocabulary.pieces[token] for token in tokens.last(max(_WEIGHTS))]
        for length in _WEIGHTS:
            last = pieces[-length:]
            # An n-gram must not reach back across a marker, into the suffix.
            if not all(last):
                return
            if key := b"".join(last).lstrip():
                if not (shares := self._shares(key)):
                    return
                yield length, shares

    def apply(self, tokens: TokenString, scores: Scores) -> Scores:
        votes: dict[int, float] = {}
        for length, shares in self.matches(tokens):
            for token, share in shares.items():
                votes[token] = votes.get(token, 0.0) + _WEIGHTS[length] * share
        if not votes:
            return scores
        found = np.fromiter(votes, np.intp)
        plain = scores.of(found)
        added = np.fromiter(votes.values(), np.float32) * np.exp(plain * _SUPPORT)
        total = math.log1p(added.sum())
        return scores.changed(found, np.log(np.exp(plain) + added + 1e-30) - total, -total)

    def _count(self, key: bytes) -> dict[int, float]:
        above, below = self.texts
        found = list(islice(_before(above, key), _NEAREST_ABOVE))
        found += islice(_after(below, key), _NEAREST - len(found))
        counts = Counter(token for text in found for token in self._first_token(text))
        return {token: count / (len(found) + 0.5) for token, count in counts.items()}


class NgramCaches:
    """Keeps a window's `NgramCache`, with its search results, while the text around it stays."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._latest = LRUCache[tuple[str, int], NgramCache](_REMEMBERED_WINDOWS)
        self._first_token = lru_cache(maxsize=4096)(self._tokenize_start)

    def for_prompt(self, prompt: Prompt, source: PromptInput) -> NgramCache | None:
        if len(prompt.string) > _LARGEST_PROMPT_TOKENS:
            return None
        end, start = max(len(source.prefix) - prompt.shown_bytes[0], 0), prompt.shown_bytes[1]
        snippets = "\n".join(each.text for each in source.context.snippets)[:_BELOW_BYTES]
        above = source.prefix[max(end - _ABOVE_BYTES, 0) : end]
        below = (
            source.suffix[start : start + _BELOW_BYTES] + b"\n" + snippets.encode(errors="replace")
        )
        cache = self._latest.get((source.caller, start))
        if cache is None or cache.texts != (above, below):
            cache = NgramCache(above, below, self._vocabulary, self._first_token)
            self._latest[source.caller, start] = cache
        return cache

    def _tokenize_start(self, text: bytes) -> Tokens:
        """The first token of `text`. A whole token is looked up, since the tokenizer is slower."""
        vocabulary = self._vocabulary
        whole = vocabulary.starting_with(text)[:1]
        if len(whole) and vocabulary.pieces[whole[0]] == text:
            return (int(whole[0]),)
        return tuple(vocabulary.encode(text.decode(errors="ignore").encode())[:1])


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
