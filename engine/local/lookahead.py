"""Evaluating, in the pause after a keystroke, the tokens that the next one is likeliest to need.

Whatever the user types next is a path through the tree of tokens below the prompt. So the most
probable paths are evaluated, best first, and their logits wait in the cache.
"""

import heapq
from collections.abc import Sequence

import numpy as np

from ghostfill.engine.decoding.processors import LogitsProcessor, apply_all
from ghostfill.engine.decoding.sampling import top_indices
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.planner import Prompt
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps

_CHILDREN = 6
_SIBLINGS = 3
_DEEPEST = 24
_LEAST_LOGPROB = -8


def look_ahead(
    prompt: Prompt, vocabulary: Vocabulary, processors: Sequence[LogitsProcessor], steps: int
) -> Steps[None]:
    typed = vocabulary.decode(prompt.healed)
    frontier: list[tuple[float, Tokens]] = [(0.0, ())]
    for _ in range(steps):
        if not frontier:
            return
        cost, path = heapq.heappop(frontier)
        siblings = tuple(prompt.string + each for _, each in heapq.nsmallest(_SIBLINGS, frontier))
        tokens = prompt.string + path
        scores = apply_all(processors, tokens, (yield LogitsRequest(tokens, siblings=siblings)))
        if left := typed[len(vocabulary.decode(path)) :]:
            candidates = vocabulary.starting_with(left)
            if (usual := prompt.healed[len(path) :][:1]) and usual[0] not in candidates:
                candidates = np.append(candidates, usual)
        else:
            candidates = np.flatnonzero(scores > _LEAST_LOGPROB)
        for index in top_indices(scores[candidates], _CHILDREN * (len(path) < _DEEPEST)):
            if vocabulary.pieces[token := int(candidates[index])]:
                heapq.heappush(frontier, (cost - float(scores[token]), (*path, token)))
