"""Speculative decoding by lookup: drafting what followed the last tokens in the prompt or file.

A draft is evaluated in the same batch as the step that is needed. It only fills the cache of
logits, so it cannot change the text.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ghostfill.engine.decoding.ngram_cache import NgramCache
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.token_string import TokenString, pack

_LONGEST_MATCH = 4
# The end of the context that a match can depend on.
_LOOKBEHIND_TOKENS = 8
# Where a step is quicker than this, searching the file for drafts costs more than it saves.
_STEP_WORTH_A_SEARCH_S = 0.004
_SMOOTHING = 0.03
_FIRST_HIT_RATE = 0.3
# A caller's own draft is mostly right, so more of it is worth its cost.
_EXPECTED_TOKENS = 12


class Evidence(NamedTuple):
    is_in_prompt: bool
    # How many tokens matched.
    length: int
    # Whether most matches went on alike.
    is_unanimous: bool = True


@dataclass(frozen=True)
class Draft:
    evidence: Evidence
    first: int
    # As many as are worth their cost, which may be none.
    tokens: Tokens


# From the tokens so far, and how many more may follow.
Propose = Callable[[TokenString, int], Draft | None]


class Drafter:
    def __init__(self, costs: Costs, most_tokens: int) -> None:
        self._most_tokens = most_tokens
        self._costs = costs
        # How often the next token was right and was needed.
        self._hit_rates = defaultdict[Evidence, float](lambda: _FIRST_HIT_RATE)
        for length in range(1, _LONGEST_MATCH + 1):
            self._hit_rates[Evidence(True, length)] = (length + 1) / (_LONGEST_MATCH + 3)

    def propose(
        self, tokens: TokenString, room: int, outside: NgramCache | None = None
    ) -> Draft | None:
        """A token is added while the time that it may save is more than its cost."""
        if not self._most_tokens:
            return None
        costs, chance, drafted = self._costs, 1.0, list[int]()
        outside = outside if costs.step_s > _STEP_WORTH_A_SEARCH_S else None
        end, at = TokenString(tokens.text[-_LOOKBEHIND_TOKENS:], 0), None
        first: tuple[Evidence, int] | None = None
        while True:
            guesses, at = self._guesses(tokens.text, end, at, outside)
            if not guesses:
                break
            evidence, token = guess = max(guesses, key=lambda each: self._hit_rates[each[0]])
            first, chance = first or guess, chance * self._hit_rates[evidence]
            cost_s = costs.of_step(len(drafted) + 2) - costs.of_step(len(drafted) + 1)
            if len(drafted) >= min(self._most_tokens, room) or chance * costs.step_s <= cost_s:
                break
            drafted.append(token)
            end += (token,)
            at = at + 1 if at is not None and evidence == (True, _LONGEST_MATCH, True) else None
        return Draft(*first, tuple(drafted)) if first else None

    def _guesses(
        self, text: str, end: TokenString, at: int | None, outside: NgramCache | None
    ) -> tuple[list[tuple[Evidence, int]], int | None]:
        """For the token after `end`. Also where in `text` it is; `at` is that place, if known."""
        if at is not None and at < len(text):
            return [(Evidence(True, _LONGEST_MATCH), ord(text[at]))], at
        guesses, at = [], None
        for length in range(min(_LONGEST_MATCH, len(end)), 0, -1):
            if (found := text.rfind(end.text[-length:], 0, len(text) - 1)) >= 0:
                guesses.append((Evidence(True, length), ord(text[at := found + length])))
                if length == _LONGEST_MATCH:
                    return guesses, at
                break
        for length, shares in [*outside.matches(end)][-1:] if outside else ():
            token = max(shares, key=shares.__getitem__)
            guesses.append((Evidence(False, length, shares[token] > 0.5), token))
        return guesses, at

    def follow(self, expected: Tokens, generated: Tokens, room: int) -> Tokens:
        """What follows the place in `expected` that best matches the end of `generated`."""
        if not self._most_tokens:
            return ()
        text, made = pack(expected), pack(generated)
        sizes = (len(made), *range(min(len(made), _LONGEST_MATCH), 0, -1))
        ends = (at + size for size in sizes if (at := text.find(made[len(made) - size :])) >= 0)
        return expected[next(ends, len(expected)) :][: min(_EXPECTED_TOKENS, room)]

    def learn(self, draft: Draft, is_hit: bool) -> None:
        rate = self._hit_rates[draft.evidence]
        self._hit_rates[draft.evidence] = rate + _SMOOTHING * (is_hit - rate)
