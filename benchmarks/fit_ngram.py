"""Fit the n-gram cache's weights by maximum likelihood, and score them on other code.

Run as `python -m benchmarks.fit_ngram CLONE...`. The model reads blocks that commits added, token
by token, in the two smallest prompt windows, since those are where the cache matters.
"""

import argparse
import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import servers
from benchmarks.author.cases import Case, draw
from ghostfill.engine.decoding import ngram_cache
from ghostfill.engine.documents.document import Document
from ghostfill.engine.documents.windows import PromptContext
from ghostfill.engine.model.backend import Span
from ghostfill.engine.model.fim import detect_fim
from ghostfill.engine.model.llama import LlamaBackend
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.threads import usable_threads
from ghostfill.engine.prompts.planner import Planner, PromptInput, PromptLayout

_LENGTHS = list(ngram_cache._WEIGHTS)
_SHIPPED = np.array([*ngram_cache._WEIGHTS.values(), ngram_cache._SUPPORT])
_WINDOWS = 2
_BLOCK_TOKENS = 110


@dataclass(frozen=True)
class Sample:
    """One next token. The true one is first, among those that the model or the cache favours."""

    window: int
    logprobs: np.ndarray
    # For each of those tokens, its share of the matches of each length.
    shares: np.ndarray

    def mixed(self, parameters: np.ndarray) -> np.ndarray:
        """The probabilities that `NgramCache.apply` gives with these weights and this power."""
        added = self.shares @ parameters[:-1] * np.exp(self.logprobs * parameters[-1])
        return (np.exp(self.logprobs) + added) / (1 + added.sum())


def collect(backend: LlamaBackend, case: Case) -> Iterator[Sample]:
    vocabulary = backend.vocabulary
    planner = Planner(vocabulary, detect_fim(vocabulary), PromptLayout.AUTO, heals=False)
    source = PromptInput("", Document(), case.above.encode(), case.below.encode(), PromptContext())
    true = tuple(vocabulary.encode(case.block.encode()))[:_BLOCK_TOKENS]
    for window, size in enumerate(backend.profile.windows[:_WINDOWS]):
        prompt = planner.plan(source, size)
        cache = ngram_cache.NgramCaches(vocabulary).for_prompt(prompt, source)
        backend.truncate(0, 0)
        # The first token is the indentation, which the editor writes.
        span = Span(0, 0, prompt.tokens + true[:-1], outputs=len(true) - 1)
        for at, logits in enumerate(backend.evaluate([span], may_interrupt=False), 1):
            logprobs, before = logits - np.logaddexp.reduce(logits), prompt.string + true[:at]
            matches = dict(cache.matches(before))
            found = (token for shares in matches.values() for token in shares)
            tokens = list(dict.fromkeys([true[at], int(logprobs.argmax()), *found]))
            shares = [[matches.get(n, {}).get(token, 0.0) for n in _LENGTHS] for token in tokens]
            sample = Sample(window, logprobs[tokens].astype(np.float64), np.array(shares))
            # The formula stands here a second time, so make sure that it is still the engine's.
            engines = np.exp(cache.apply(before, Scores.of_row(logprobs)).of(np.array(tokens)))
            assert np.allclose(sample.mixed(_SHIPPED), engines, atol=1e-4)
            yield sample


def loss(samples: list[Sample], parameters: np.ndarray) -> float:
    return -sum(math.log(each.mixed(parameters)[0]) for each in samples) / len(samples)


def fit(samples: list[Sample]) -> np.ndarray:
    """Coordinate descent on the logarithms, which keeps all six numbers positive."""
    best = np.ones(len(_SHIPPED))
    least, step = loss(samples, best), 1.0
    while step > 0.01:
        before = least
        for move in (*np.eye(len(best)), *-np.eye(len(best))):
            tried = best * np.exp(step * move)
            if (found := loss(samples, tried)) < least - 1e-5:
                best, least = tried, found
        step /= 2 if least == before else 1
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="full git clones")
    parser.add_argument("--cases", type=int, default=16, help="to fit on, and as many to score")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=usable_threads())
    options = parser.parse_args()
    cases = draw(options.repositories, 2 * options.cases, options.seed)
    with closing(LlamaBackend(Path(servers.model_path()), "cpu", options.threads)) as backend:
        training, held_out = (
            [each for case in half for each in collect(backend, case)]
            for half in (cases[: options.cases], cases[options.cases :])
        )
    fitted = fit(training)
    print(f"Fitted on {len(training)} tokens, and scored on {len(held_out)} others.\n")
    print(f"| | Weights for {_LENGTHS}; power | Loss | Right in each window |\n" + "|---" * 4 + "|")
    for name, parameters in {"No cache": 0 * fitted, "Shipped": _SHIPPED, "Fitted": fitted}.items():
        right = [
            np.mean([not e.mixed(parameters).argmax() for e in held_out if e.window == window])
            for window in range(_WINDOWS)
        ]
        numbers = ", ".join(f"{each:.2f}" for each in parameters)
        shares = ", ".join(f"{each:.0%}" for each in right)
        print(f"| {name} | {numbers} | {loss(held_out, parameters):.3f} | {shares} |")


if __name__ == "__main__":
    main()
