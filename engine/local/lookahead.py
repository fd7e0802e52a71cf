"""Evaluating, in the pause after a keystroke, the tokens that the next one is likeliest to need.

The next key selects one of the tokens that start with it, and decoding then follows the top token
at each step. So paths are evaluated in the order of their chance to be needed, and their logits
wait in the cache.
"""

import heapq
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ghostfill.engine.decoding.processors import LogitsProcessor, apply_all
from ghostfill.engine.decoding.sampling import top_indices
from ghostfill.engine.model.backend import Logits, Tokens
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.planner import Prompt
from ghostfill.engine.scheduling.steps import LogitsRequest, Steps

_FIRST_TOKENS, _LATER_TOKENS = 48, 3
_SIBLINGS = 5
_DEEPEST = 24
_LEAST_LOGPROB = -8
# Discounts an unlikely top token only mildly, since greedy decoding takes it anyway.
_TOP_TOKEN_POWER = 0.6
# Discounts the other tokens: the user reaches them only after more keys, and more pauses.
_LATER_KEY = math.log(0.5)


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
        tokens, written = prompt.string + path, len(vocabulary.decode(path))
        scores = apply_all(processors, tokens, (yield LogitsRequest(tokens, siblings=siblings)))
        if written <= len(typed):
            children = dict(_at_cursor(scores, typed[written:], vocabulary))
            for usual in prompt.healed[len(path) :][:1] if written < len(typed) else ():
                children.setdefault(usual, float(scores[usual]))
        else:
            children = dict(_past_cursor(scores)) if len(path) < _DEEPEST else {}
        for token, need in children.items():
            if vocabulary.pieces[token]:
                heapq.heappush(frontier, (cost - need, (*path, token)))


def _at_cursor(scores: Logits, typed: bytes, vocabulary: Vocabulary) -> Iterator[tuple[int, float]]:
    """For each key that may follow `typed`: its top token, with the log-probability of them all."""
    tokens = vocabulary.starting_with(typed) if typed else np.flatnonzero(scores > _LEAST_LOGPROB)
    by_key: dict[bytes, list[int]] = {}
    for index in top_indices(scores[tokens], _FIRST_TOKENS):
        token = int(tokens[index])
        by_key.setdefault(vocabulary.pieces[token][len(typed) :][:1], []).append(token)
    for top, *others in by_key.values():
        yield top, float(np.logaddexp.reduce(scores[[top, *others]]))
        yield from ((each, float(scores[each]) + _LATER_KEY) for each in others[:_LATER_TOKENS])


def _past_cursor(scores: Logits) -> Iterator[tuple[int, float]]:
    tokens = np.flatnonzero(scores > _LEAST_LOGPROB)
    for rank, index in enumerate(top_indices(scores[tokens], _LATER_TOKENS)):
        logprob = float(scores[token := int(tokens[index])])
        yield token, logprob + _LATER_KEY if rank else logprob * _TOP_TOKEN_POWER
