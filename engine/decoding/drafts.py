"""Guessing the next tokens from where the last few stood before in the prompt.

The guesses ride in the same batch as the step that is needed. They only fill the cache of logits,
so the text is the same with them as without.
"""

from dataclasses import dataclass

from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.costs import Costs

_LONGEST_MATCH = 4
_LONGEST_DRAFT = 8
_SMOOTHING = 0.03


@dataclass(frozen=True)
class Guess:
    matched: int
    first: int
    # As much as is worth evaluating.
    draft: Tokens


class Drafter:
    def __init__(self, costs: Costs) -> None:
        self._costs = costs
        # By the length of the match, how often its next token was right and was needed.
        self._hit_rates = {
            size: size / (_LONGEST_MATCH + 2) for size in range(1, _LONGEST_MATCH + 1)
        }

    def guess(self, tokens: Tokens, room: int) -> Guess | None:
        # As text, the search runs in C.
        text = "".join(map(chr, tokens))
        for matched in range(_LONGEST_MATCH, 0, -1):
            if (at := text.rfind(text[-matched:], 0, len(text) - 1)) >= 0:
                following = tokens[at + matched :][:_LONGEST_DRAFT]
                return Guess(matched, following[0], following[: min(self._worth(matched), room)])
        return None

    def learn(self, guess: Guess, is_hit: bool) -> None:
        self._hit_rates[guess.matched] += _SMOOTHING * (is_hit - self._hit_rates[guess.matched])

    def _worth(self, matched: int) -> int:
        """The length at which the steps that a draft is likely to save most exceed its cost."""
        costs, chance, steps, gains = self._costs, 1.0, 1.0, [0.0]
        for count in range(_LONGEST_DRAFT):
            chance *= self._hit_rates[min(matched + count, _LONGEST_MATCH)]
            steps += chance
            gains.append(steps * costs.step_s - costs.of_step(count + 2))
        return gains.index(max(gains))
