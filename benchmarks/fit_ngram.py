"""Fit the n-gram cache's weights by maximum likelihood, and score each tier on other code.

Run as `python -m benchmarks.fit_ngram CLONE...`. The model reads blocks that commits added, token
by token, in a CPU's second prompt window and with the workspace's context.
"""

import argparse
import asyncio
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks import servers
from benchmarks.ablation import context_at_start
from benchmarks.author.cases import Case, draw
from ghostfill.engine.decoding.ngram_cache import LENGTHS, SUPPORT, WEIGHTS, NgramCaches, Tier
from ghostfill.engine.documents.document import Document
from ghostfill.engine.documents.windows import PromptContext
from ghostfill.engine.model.backend import Span
from ghostfill.engine.model.fim import detect_fim
from ghostfill.engine.model.llama import LlamaBackend
from ghostfill.engine.model.scores import Scores
from ghostfill.engine.model.threads import usable_threads
from ghostfill.engine.prompts.planner import Planner, PromptInput, PromptLayout
from ghostfill.grammars.language import all_languages

_SHIPPED = np.append(WEIGHTS, SUPPORT)
_BLOCK_TOKENS = 110
_STEPS, _RATE = 100, 0.2


@dataclass(frozen=True)
class Votes:
    """For many next tokens, those that the model or the cache favours. Each true one is first."""

    starts: np.ndarray
    logprobs: np.ndarray
    # For each of those, its share of the matches in each tier and of each length.
    shares: np.ndarray

    @classmethod
    def of(cls, parts: list[tuple[np.ndarray, np.ndarray]]) -> "Votes":
        logprobs, shares = zip(*parts, strict=True)
        starts = np.cumsum([0, *map(len, logprobs[:-1])])
        return cls(starts, np.concatenate(logprobs), np.concatenate(shares))

    def mixed(self, parameters: np.ndarray) -> np.ndarray:
        """The probabilities that `NgramCache.apply` gives with these weights and this power."""
        added = self.shares @ parameters[:-1] * np.exp(self.logprobs * parameters[-1])
        totals = 1 + np.add.reduceat(added, self.starts)
        return (np.exp(self.logprobs) + added) / totals.repeat(np.diff([*self.starts, len(added)]))

    def loss(self, parameters: np.ndarray) -> float:
        return -np.log(self.mixed(parameters)[self.starts]).mean()

    def wrong(self, parameters: np.ndarray) -> float:
        mixed = self.mixed(parameters)
        return np.mean(mixed[self.starts] < np.maximum.reduceat(mixed, self.starts))


def collect(backend: LlamaBackend, case: Case) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    vocabulary, size = backend.vocabulary, backend.profile.windows[1]
    found = asyncio.run(context_at_start(case, [size]))
    context = PromptContext(found.snippets, case.path, all_languages()[case.language].comment)
    sides = case.above.encode(), case.below.encode()
    source = PromptInput("", Document(), *sides, context, related=found.related)
    planner = Planner(vocabulary, detect_fim(vocabulary), PromptLayout.AUTO, heals=False)
    prompt, true = planner.plan(source, size), vocabulary.encode(case.block.encode())
    cache, true = NgramCaches(vocabulary).for_prompt(prompt, source), tuple(true[:_BLOCK_TOKENS])
    backend.truncate(0, 0)
    # The first token is the indentation, which the editor writes.
    span = Span(0, 0, prompt.tokens + true[:-1], outputs=len(true) - 1)
    for at, logits in enumerate(backend.evaluate([span], may_interrupt=False), 1):
        logprobs, before = logits - np.logaddexp.reduce(logits), prompt.string + true[:at]
        matches = {(each.tier, each.length): each.shares for each in cache.matches(before)}
        voted = (token for shares in matches.values() for token in shares)
        tokens = list(dict.fromkeys([true[at], int(logprobs.argmax()), *voted]))
        columns = [matches.get((tier, length), {}) for tier in Tier for length in LENGTHS]
        shares = np.array([[each.get(token, 0.0) for each in columns] for token in tokens])
        part = logprobs[tokens].astype(np.float64), shares
        # The formula stands here a second time, so make sure that it is still the engine's.
        engines = np.exp(cache.apply(before, Scores.of_row(logprobs)).of(np.array(tokens)))
        assert np.allclose(Votes.of([part]).mixed(_SHIPPED), engines, atol=1e-4)
        yield part


def fit(votes: Votes) -> np.ndarray:
    """Steps of one size against the slope of each logarithm, which keeps all numbers positive."""
    best, moves = np.full(len(_SHIPPED), 0.3), np.exp(np.eye(len(_SHIPPED)) * 1e-4)
    for step in range(_STEPS):
        loss = votes.loss(best)
        slopes = np.array([votes.loss(best * move) - loss for move in moves])
        best *= np.exp(-np.sign(slopes) * _RATE * (1 - step / _STEPS))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="full git clones")
    parser.add_argument("--cases", type=int, default=48, help="to fit on, and as many to score")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int, default=usable_threads())
    options = parser.parse_args()
    cases = draw(options.repositories, 2 * options.cases, options.seed)
    with closing(LlamaBackend(Path(servers.model_path()), "cpu", options.threads)) as backend:
        training, held_out = (
            Votes.of([each for case in half for each in collect(backend, case)])
            for half in (cases[: options.cases], cases[options.cases :])
        )
    tiers = np.append(np.repeat([*Tier], len(LENGTHS)), -1)
    rows = {"No cache": 0 * _SHIPPED} | {f"Up to {e.name}": _SHIPPED * (tiers <= e) for e in Tier}
    rows["Fitted anew"] = fitted = fit(training)
    print(f"Fitted on {len(training.starts)} tokens, and scored on {len(held_out.starts)} others.")
    print(f"{fitted[:-1].reshape(len(Tier), -1).round(2)}, power {fitted[-1]:.2f}\n")
    print("| | Loss | Wrong tokens |\n|---|---|---|")
    for name, parameters in rows.items():
        print(f"| {name} | {held_out.loss(parameters):.3f} | {held_out.wrong(parameters):.1%} |")


if __name__ == "__main__":
    main()
