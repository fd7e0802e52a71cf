"""Evaluating, in the pause after a keystroke, the tokens that the next one is likeliest to need.

The next key selects one of the tokens that start with it, and decoding then follows the top token
at each step. So paths are evaluated in the order of their chance to be needed, for as long as
that chance is worth the work, and their logits wait in the cache.
"""

import heapq
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ghostfill.engine.decoding.drafts import Drafter
from ghostfill.engine.decoding.processors import LogitsProcessor, apply_all
from ghostfill.engine.decoding.sampling import top_indices
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.planner import Prompt
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps

_FIRST_TOKENS, _LATER_TOKENS = 24, 3
_SIBLINGS, _DRAFT_TOKENS = 3, 3
_WORTH_A_DRAFT = math.log(0.2)
_DEEPEST = 24
# A path that joins another's batch costs a fraction of a step, so it may be this much less likely.
_SIBLING_DISCOUNT = math.log(0.15)
# Discounts an unlikely top token only mildly, since greedy decoding takes it anyway.
_TOP_TOKEN_POWER = 0.6
# Discounts the other tokens: the user reaches them only after more keys, and more pauses.
_LATER_KEY = math.log(0.5)

# A path of tokens, and the logarithm of its chance to be needed.
_Need = tuple[Tokens, float]


def look_ahead(
    prompt: Prompt,
    vocabulary: Vocabulary,
    processors: Sequence[LogitsProcessor],
    drafter: Drafter,
    steps: int,
    least_chance: float,
) -> Steps[None]:
    if not steps:
        return
    least = math.log(least_chance)
    first = yield from _after_next_key(prompt, vocabulary, processors)
    frontier = sorted((-need, path) for path, need in first)
    for _ in range(steps):
        if not frontier or -frontier[0][0] < least:
            return
        cost, path = heapq.heappop(frontier)
        tokens, others = prompt.string + path, heapq.nsmallest(_SIBLINGS, frontier)
        worthwhile = (each for other, each in others if -other >= least + _SIBLING_DISCOUNT)
        siblings = tuple(prompt.string + each for each in worthwhile)
        draft = drafter.propose(tokens, _DRAFT_TOKENS) if -cost > _WORTH_A_DRAFT else ()
        scores = apply_all(processors, tokens, (yield LogitsRequest(tokens, draft, siblings)))
        for token, need in _past_cursor(scores) if len(path) < _DEEPEST else ():
            if vocabulary.pieces[token]:
                heapq.heappush(frontier, (cost - need, (*path, token)))


def _after_next_key(
    prompt: Prompt, vocabulary: Vocabulary, processors: Sequence[LogitsProcessor]
) -> Steps[list[_Need]]:
    """The paths that reach past the cursor. Their chances are given what has been typed."""
    healed, so_far = prompt.healed, 0.0
    by_key: dict[bytes, list[_Need]] = {}
    for at in range(len(healed) + 1):
        tokens, left = prompt.string + healed[:at], vocabulary.decode(healed[at:])
        scores = apply_all(processors, tokens, (yield LogitsRequest(tokens, healed[at:])))
        ids, chances = scores.starting_with(left, vocabulary)
        for index in top_indices(chances, _FIRST_TOKENS):
            if key := vocabulary.pieces[token := int(ids[index])][len(left) :][:1]:
                need = (*healed[:at], token), so_far + float(chances[index])
                by_key.setdefault(key, []).append(need)
        so_far += scores[healed[at]] if left else 0
    sums = {key: _log_sum([need for _, need in paths]) for key, paths in by_key.items()}
    total, found = _log_sum([*sums.values()]), list[_Need]()
    for key, paths in by_key.items():
        # Whichever of these the user means, the key leads to the likeliest.
        (top, _), *others = sorted(paths, key=lambda each: -each[1])
        found.append((top, sums[key] - total))
        found += ((path, need - total + _LATER_KEY) for path, need in others[:_LATER_TOKENS])
    return found


def _past_cursor(scores: Scores) -> Iterator[tuple[int, float]]:
    for rank, index in enumerate(top_indices(scores.likely_scores, _LATER_TOKENS)):
        token, logprob = int(scores.likely[index]), float(scores.likely_scores[index])
        yield token, logprob + _LATER_KEY if rank else logprob * _TOP_TOKEN_POWER


def _log_sum(logarithms: list[float]) -> float:
    return float(np.logaddexp.reduce(logarithms, initial=-math.inf))
