"""Fit the weights that rank next edits, and write them to engine/next_edit/weights.toml.

Run as `python -m benchmarks.next_edit.fit CLONE...`.
"""

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path

import numpy as np

from benchmarks.fit_gate import logistic_regression
from benchmarks.next_edit.across import Step, steps
from benchmarks.next_edit.engine import all_moments, parser_for, request_for
from ghostfill.engine.next_edit import ranking
from ghostfill.engine.next_edit.edited_file import Candidate
from ghostfill.engine.next_edit.predictor import USUAL_SOURCES, edited_file
from ghostfill.engine.next_edit.sources.other_files import from_repeats_elsewhere

_WEIGHTS = Path(ranking.__file__).with_name("weights.toml")
_TABLES = ("same_file", "other_file", "next_file")
_HEADER = "# Written by `python -m benchmarks.next_edit.fit`.\n"

_Sample = tuple[dict[str, float], bool]


async def candidates(step: Step) -> AsyncIterator[tuple[Candidate, bool]]:
    """Those that are ranked by weights. Other files are searched only once this one is done."""
    file, is_done = edited_file(step.request), step.kind in ("leaving", "finished")
    for source in (*USUAL_SOURCES, *[from_repeats_elsewhere] * is_done):
        for each in await source(step.request, file):
            if each.evidence:
                yield each, step.is_right((each.file or file).key, each.edit)


def fitted(samples: list[_Sample], prior: dict[str, float]) -> dict[str, float]:
    names = sorted({name for features, _ in samples for name in features})
    table = np.array([[each.get(name, 0.0) for name in names] for each, _ in samples], float)
    labels = np.array([is_right for _, is_right in samples], float)
    weights = logistic_regression(table, labels, np.array([prior.get(e, 0.0) for e in names]))
    return {name: round(each, 2) + 0.0 for name, each in zip(names, weights.tolist(), strict=True)}


def write(samples: dict[str, list[_Sample]]) -> None:
    # Each table has fewer samples than the one before, and starts from its weights.
    tables, prior = {}, {}
    for name in _TABLES:
        tables[name] = prior = fitted(samples[name], prior)
    lines = (
        (f"[{name}]", *(f"{a} = {b}" for a, b in each.items())) for name, each in tables.items()
    )
    _WEIGHTS.write_text(_HEADER + "\n\n".join(map("\n".join, lines)) + "\n")


async def main() -> None:
    options = parser_for(__doc__, cases=600).parse_args()
    alone = (Step("", request_for(e.path, e.snapshot), {e.path: e}) for e in all_moments(options))
    across = (
        e for each in options.repositories for e in steps(each, options.cases // 2, options.seed)
    )
    samples: dict[str, list[_Sample]] = {each: [] for each in _TABLES}
    for group in (alone, across):
        for step in group:
            async for each, is_right in candidates(step):
                samples[ranking.table_of(each)].append((ranking.features_of(each), is_right))
    write(samples)
    print("Fitted to", {name: len(each) for name, each in samples.items()}, "candidates.")


if __name__ == "__main__":
    asyncio.run(main())
