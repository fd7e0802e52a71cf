"""Fit the weights that rank next edits, and write them to engine/next_edit/weights.toml.

Run as `python -m benchmarks.next_edit.fit CLONE...`. The rules' weights are fitted first. Those of
the model's opinion are fitted on top, so that the first hold without a model too.
"""

import asyncio
from pathlib import Path

import numpy as np

from benchmarks.fit_gate import logistic_regression
from benchmarks.next_edit.cases import Moment
from benchmarks.next_edit.engine import all_moments, loaded_model, parse_options, request_for
from ghostfill.engine.next_edit import ranking
from ghostfill.engine.next_edit.survey import Survey
from ghostfill.grammars.edits.model import Candidate, Source

_WEIGHTS = Path(ranking.__file__).with_name("weights.toml")
_HEADER = "# Written by `python -m benchmarks.next_edit.fit`.\n"

_Sample = tuple[dict[str, float], bool]


def _fitted(samples: list[_Sample], fixed: dict[str, float]) -> dict[str, float]:
    names = sorted({name for features, _ in samples for name in features} | fixed.keys())
    table = np.array(
        [[features.get(name, 0.0) for name in names] for features, _ in samples], float
    )
    is_free = np.array([name not in fixed for name in names])
    offsets = table @ np.array([fixed.get(name, 0.0) for name in names])
    labels = np.array([is_right for _, is_right in samples], float)
    weights = logistic_regression(table[:, is_free], labels, np.zeros(is_free.sum()), offsets)
    return fixed | dict(zip(np.array(names)[is_free], weights.tolist(), strict=True))


def _write(weights: dict[str, float]) -> None:
    lines = (f"{name} = {round(value, 2) + 0.0}\n" for name, value in sorted(weights.items()))
    _WEIGHTS.write_text(_HEADER + "".join(lines))
    ranking.fitted_weights.cache_clear()


async def _surveyed(moment: Moment) -> Survey:
    survey = Survey(request_for(moment.path, moment.snapshot))
    await survey.add_imports()
    return survey


def _has_opinion(candidate: Candidate) -> bool:
    return candidate.source is Source.MODEL or any("model_" in each for each in candidate.evidence)


async def main() -> None:
    options, samples = parse_options(__doc__, cases=700), list[_Sample]()
    for moment in all_moments(options):
        found = (await _surveyed(moment)).candidates
        samples += [(ranking.features_of(each), moment.is_right(each.edit)) for each in found]
    _write(weights := _fitted(samples, {}))
    print(f"Fitted the rules to {len(samples):,} candidates.", flush=True)
    samples.clear()
    options.cases //= 6
    async with loaded_model() as model:
        for moment in all_moments(options):
            await (survey := await _surveyed(moment)).add_opinion(model)
            found = list(filter(_has_opinion, survey.candidates))
            samples += [(ranking.features_of(each), moment.is_right(each.edit)) for each in found]
    _write(_fitted(samples, weights))
    print(f"Fitted the model's opinion to {len(samples):,} candidates.")


if __name__ == "__main__":
    asyncio.run(main())
