"""Token healing: the model writes the last bytes of the prefix again, in its own tokens.

A prompt that ends in the middle of a token is one that the model has never seen. Taking the best
token at each step is not enough either: after ` re` was typed, the likeliest start may be ` r`,
which leads nowhere. So paths are searched best first, until one covers all the typed bytes.
"""

import heapq
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ghostfill.engine.decoding.sampling import Sampler
from ghostfill.engine.model.backend import Logits, Tokens
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.planner import Prompt
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps

# How many steps may explore another tokenization than the tokenizer's. Each runs the model.
_DETOURS = 1
# Such a tokenization is rarely the one that the model goes on with, so it is tried late.
_DETOUR_PENALTY = math.log(0.01)


@dataclass(frozen=True)
class Healed:
    tokens: Tokens
    # What the last token holds beyond the typed bytes.
    overhang: bytes
    # Its log-probability, given what was typed.
    score: float


def heal(
    prompt: Prompt, vocabulary: Vocabulary, sampler: Sampler, allows: Callable[[bytes], bool]
) -> Steps[Healed]:
    typed = vocabulary.decode(prompt.healed)
    best = Healed(prompt.healed, b"", -math.inf)
    total = -math.inf
    detours = 0
    frontier: list[tuple[float, float, Tokens]] = [(0.0, 0.0, ())]
    while frontier and -frontier[0][0] > best.score:
        _, score, path = heapq.heappop(frontier)
        is_usual = path == prompt.healed[: len(path)]
        if not is_usual and (detours := detours + 1) > _DETOURS:
            continue
        tokens, draft = prompt.string + path, prompt.healed[len(path) : -1] if is_usual else ()
        scores = sampler.process(tokens, (yield LogitsRequest(tokens, draft)))
        left = typed[len(vocabulary.decode(path)) :]

        covering, chances = scores.starting_with(left, vocabulary)
        if len(chances):
            total = float(np.logaddexp(total, score + _log_sum(chances)))
        for index in sampler.order(chances):
            token, reached = int(covering[index]), score + float(chances[index])
            if reached <= best.score:
                break
            if allows(overhang := vocabulary.pieces[token][len(left) :]):
                best = Healed((*path, token), overhang, reached)
                break

        for token in vocabulary.starts_of(left[:-1]):
            longer, longer_score = (*path, token), score + scores[token]
            penalty = 0 if longer == prompt.healed[: len(longer)] else _DETOUR_PENALTY
            heapq.heappush(frontier, (-longer_score - penalty, longer_score, longer))
    return Healed(best.tokens, best.overhang, best.score - total if best.score > -math.inf else 0.0)


def _log_sum(scores: Logits) -> float:
    """A third of all tokens start with a space, and `np.logaddexp.reduce` takes them one by one."""
    top = float(scores.max())
    return top + math.log(np.exp(scores - top).sum()) if top > -math.inf else top
