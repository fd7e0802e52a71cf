"""What followed the same few tokens outside the prompt, mixed into the model's own guess.

The prompt holds a small window, and reading more takes seconds on a CPU. Searching the text takes
microseconds, and brings the file's own names and idioms within reach. What the prompt shows is left
to the model, which can vary a pattern where a search can only copy it.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

import numpy as np
from cachetools import LRUCache

from ghostfill.engine.model.backend import Logits, Tokens
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.planner import Prompt, PromptInput

# How much a match of so many tokens counts. docs/performance.md says how these were fitted.
_WEIGHTS = {1: 0.75, 2: 0.75, 3: 1.1, 5: 6.0, 8: 3.7}
# A recalled token still needs some support from the model: its probability to this power.
_SUPPORT = 0.24
_ABOVE_BYTES, _BELOW_BYTES = 60_000, 40_000
_NEAREST_ABOVE, _NEAREST = 8, 12
# Enough text to hold the next token, and so little that it is seldom new to the tokenizer.
_NEXT_PIECE = re.compile(rb"\W{2,24}\w?|\W?\w{0,24}")
_REMEMBERED_WINDOWS = 48


class NgramCache:
    def __init__(
        self, above: bytes, below: bytes, vocabulary: Vocabulary, first: Callable[[bytes], Tokens]
    ) -> None:
        self.texts = above, below
        self._vocabulary = vocabulary
        self._first_token = first
        self._shares = lru_cache(maxsize=512)(self._count)

    def mix(self, tokens: Tokens, scores: Logits) -> Logits:
        """The log-probabilities after `tokens`, given the model's."""
        votes: dict[int, float] = {}
        pieces = [self._vocabulary.pieces[token] for token in tokens[-max(_WEIGHTS) :]]
        for length, weight in _WEIGHTS.items():
            last = pieces[-length:]
            # Beyond a marker lies the suffix.
            if not all(last):
                break
            if key := b"".join(last).lstrip():
                if not (shares := self._shares(key)):
                    break
                for token, share in shares.items():
                    votes[token] = votes.get(token, 0.0) + weight * share
        if not votes:
            return scores
        recalled = np.fromiter(votes, np.intp)
        added = np.fromiter(votes.values(), np.float32) * np.exp(scores[recalled] * _SUPPORT)
        total = np.log1p(added.sum())
        mixed: Logits = scores - total
        mixed[recalled] = np.log(np.exp(scores[recalled]) + added + 1e-30) - total
        return mixed

    def _count(self, key: bytes) -> dict[int, float]:
        above, below = self.texts
        found = list(islice(_before(above, key), _NEAREST_ABOVE))
        found += islice(_after(below, key), _NEAREST - len(found))
        counts = Counter(token for text in found for token in self._first_token(text))
        return {token: count / (len(found) + 0.5) for token, count in counts.items()}


class NgramCaches:
    """While the user types on one line, the text around it and all that was found there stay."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._latest = LRUCache[tuple[str, int], NgramCache](_REMEMBERED_WINDOWS)
        self._first_token = lru_cache(maxsize=4096)(self._tokenize_start)

    def beyond(self, prompt: Prompt, place: PromptInput) -> NgramCache:
        end, start = max(len(place.prefix) - prompt.sight[0], 0), prompt.sight[1]
        snippets = "\n".join(each.text for each in place.context.snippets)[:_BELOW_BYTES]
        above = place.prefix[max(end - _ABOVE_BYTES, 0) : end]
        below = (
            place.suffix[start : start + _BELOW_BYTES] + b"\n" + snippets.encode(errors="replace")
        )
        recall = self._latest.get((place.caller, start))
        if recall is None or recall.texts != (above, below):
            recall = NgramCache(above, below, self._vocabulary, self._first_token)
            self._latest[place.caller, start] = recall
        return recall

    def _tokenize_start(self, text: bytes) -> Tokens:
        """A word that is a token is spared the tokenizer, which is slow to start."""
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
