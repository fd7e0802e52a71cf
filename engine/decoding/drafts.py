"""Prompt-lookup speculative decoding: drafting what followed the last tokens earlier in the prompt.

A draft is evaluated in the same batch as the step that is needed. It only fills the cache of
logits, so it cannot change the text.
"""

from dataclasses import dataclass

from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.costs import Costs
from ghostfill.engine.model.token_string import TokenString, pack, unpack

_LONGEST_MATCH = 4
_SMOOTHING = 0.03
# A caller's own draft is mostly right, so more of it is worth its cost.
_EXPECTED_TOKENS = 12


@dataclass(frozen=True)
class Draft:
    # How many tokens matched, and the one that followed them.
    matched: int
    first: int
    # As many as are worth their cost, which may be none.
    tokens: Tokens


class Drafter:
    def __init__(self, costs: Costs, most_tokens: int) -> None:
        self._most_tokens = most_tokens
        self._costs = costs
        # By the length of the match, how often its next token was right and was needed.
        self._hit_rates = {
            size: size / (_LONGEST_MATCH + 2) for size in range(1, _LONGEST_MATCH + 1)
        }

    def propose(self, tokens: TokenString, room: int) -> Draft | None:
        if not self._most_tokens:
            return None
        text = tokens.text
        for matched in range(_LONGEST_MATCH, 0, -1):
            if (at := text.rfind(text[-matched:], 0, len(text) - 1)) >= 0:
                following = unpack(text[at + matched : at + matched + self._most_tokens])
                return Draft(
                    matched, following[0], following[: min(self._best_length(matched), room)]
                )
        return None

    def follow(self, expected: Tokens, generated: Tokens, room: int) -> Tokens:
        """What follows the place in `expected` that best matches the end of `generated`."""
        if not self._most_tokens:
            return ()
        text, made = pack(expected), pack(generated)
        sizes = (len(made), *range(min(len(made), _LONGEST_MATCH), 0, -1))
        ends = (at + size for size in sizes if (at := text.find(made[len(made) - size :])) >= 0)
        return expected[next(ends, len(expected)) :][: min(_EXPECTED_TOKENS, room)]

    def learn(self, draft: Draft, is_hit: bool) -> None:
        self._hit_rates[draft.matched] += _SMOOTHING * (is_hit - self._hit_rates[draft.matched])

    def _best_length(self, matched: int) -> int:
        """The length with the most expected gain: the time of the steps saved, less its cost."""
        costs, chance, steps, gains = self._costs, 1.0, 1.0, [0.0]
        for count in range(self._most_tokens):
            chance *= self._hit_rates[min(matched + count, _LONGEST_MATCH)]
            steps += chance
            gains.append(steps * costs.step_s - costs.of_step(count + 2))
        return gains.index(max(gains))
