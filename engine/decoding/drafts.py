"""Speculative decoding by lookup: drafting what followed the last tokens before.

A draft is evaluated in the same batch as the step that is needed. It only fills the cache of
logits, so it cannot change the text.
"""

from enum import Enum, auto
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple

from ghostfill.engine.decoding.ngram_cache import NgramCache
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.token_string import TokenString, pack
from ghostfill.engine.scheduling.kv import KvState

_LONGEST_MATCH = 4
# The end of the context that a match can depend on.
_LOOKBEHIND_TOKENS = 8
# Where a step is quicker than this, searching the file for drafts costs more than it saves.
_STEP_WORTH_A_SEARCH_S = 0.004
_SMOOTHING = 0.03
# A caller's own draft is mostly right, so more of it is worth its cost.
_EXPECTED_TOKENS = 12
_BY_WEIGHT = attrgetter("weight")


class _DraftSource(Enum):
    PROMPT = auto()
    NGRAM_CACHE = auto()
    PREDICTIONS = auto()


class _Evidence(NamedTuple):
    source: _DraftSource
    # How many tokens matched.
    length: int
    # Whether most matches went on alike, or the model was sure.
    is_sure: bool = True
    # Whether another source gives the same token.
    is_confirmed: bool = False


class HitRates(dict[_Evidence, float]):
    """How often a guess was the next token, and that token was needed."""

    def __missing__(self, evidence: _Evidence) -> float:
        rate = (min(evidence.length, _LONGEST_MATCH) + 1) / (_LONGEST_MATCH + 4)
        rate *= 1 if evidence.is_sure else 0.5
        return 1 - (1 - rate) * (0.55 if evidence.is_confirmed else 1)


class Drafter:
    """Drafts for one generation."""

    def __init__(
        self,
        kv: KvState,
        caller: str,
        costs: Costs,
        most_tokens: int,
        hit_rates: HitRates,
        ngram_cache: NgramCache | None = None,
    ) -> None:
        self._kv = kv
        self._caller = caller
        self._costs = costs
        self._most_tokens = most_tokens
        self._hit_rates = hit_rates
        self._ngram_cache = ngram_cache if costs.step_s > _STEP_WORTH_A_SEARCH_S else None
        self._predictions = kv.predictions(caller)
        self._first_guesses: dict[_Evidence, int] = {}

    def propose(self, tokens: TokenString, room: int) -> Tokens:
        """A token is added while the time that it may save is more than its cost."""
        if not self._most_tokens or self._kv.knows(self._caller, tokens):
            return ()
        costs, chance, drafted = self._costs, 1.0, list[int]()
        end, at = TokenString(tokens.text[-_LOOKBEHIND_TOKENS:], 0), None
        while True:
            guesses, at = self._guesses(tokens.text, end, at)
            self._first_guesses = self._first_guesses if drafted else guesses
            if not guesses:
                break
            evidence = max(guesses, key=self._hit_rates.__getitem__)
            chance *= self._hit_rates[evidence]
            cost_s = costs.of_step(len(drafted) + 2) - costs.of_step(len(drafted) + 1)
            if len(drafted) >= min(self._most_tokens, room) or chance * costs.step_s <= cost_s:
                break
            drafted.append(guesses[evidence])
            end += (guesses[evidence],)
            is_copying = evidence[:2] == (_DraftSource.PROMPT, _LONGEST_MATCH)
            at = at + 1 if at is not None and is_copying else None
        return tuple(drafted)

    def learn(self, needed: int | None) -> None:
        """Takes the token that followed the last proposal, if decoding goes on after it."""
        for evidence, token in self._first_guesses.items():
            rate = self._hit_rates[evidence]
            self._hit_rates[evidence] = rate + _SMOOTHING * ((token == needed) - rate)
        self._first_guesses = {}

    def follow(self, expected: Tokens, generated: Tokens, room: int) -> Tokens:
        """What follows the place in `expected` that best matches the end of `generated`."""
        if not self._most_tokens:
            return ()
        text, made = pack(expected), pack(generated)
        sizes = (len(made), *range(min(len(made), _LONGEST_MATCH), 0, -1))
        ends = (at + size for size in sizes if (at := text.find(made[len(made) - size :])) >= 0)
        return expected[next(ends, len(expected)) :][: min(_EXPECTED_TOKENS, room)]

    def _guesses(
        self, text: str, end: TokenString, at: int | None
    ) -> tuple[dict[_Evidence, int], int | None]:
        """For the token after `end`. Also where in `text` it is; `at` is that place, if known."""
        found = {}
        length, at = (_LONGEST_MATCH, at) if at and at < len(text) else _last_match(text, end.text)
        if at is not None:
            found[_Evidence(_DraftSource.PROMPT, length)] = ord(text[at])
        if self._ngram_cache and length < _LONGEST_MATCH:
            for _, length, shares in nlargest(1, self._ngram_cache.matches(end), key=_BY_WEIGHT):
                token = max(shares, key=shares.__getitem__)
                found[_Evidence(_DraftSource.NGRAM_CACHE, length, shares[token] > 0.5)] = token
        if predicted := self._predictions.after(end.text):
            length, token, is_sure = predicted
            found[_Evidence(_DraftSource.PREDICTIONS, length, is_sure)] = token
        tokens = [*found.values()]
        return {_Evidence(*e[:3], tokens.count(token) > 1): token for e, token in found.items()}, at


def _last_match(text: str, end: str) -> tuple[int, int | None]:
    """How much of `end` occurs earlier in `text`, and where the token after that is."""
    for length in range(min(_LONGEST_MATCH, len(end)), 0, -1):
        if (found := text.rfind(end[-length:], 0, len(text) - 1)) >= 0:
            return length, found + length
    return 0, None
