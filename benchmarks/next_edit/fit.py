"""Fit the weights that rank next edits, and write them to engine/next_edit/weights.toml.

Run as `python -m benchmarks.next_edit.fit CLONE...`.
"""

import asyncio
from pathlib import Path

import numpy as np

from benchmarks.fit_gate import logistic_regression
from benchmarks.next_edit.engine import all_moments, parse_options, request_for
from ghostfill.engine.next_edit import ranking
from ghostfill.engine.next_edit.predictor import USUAL_SOURCES, edited_file

_WEIGHTS = Path(ranking.__file__).with_name("weights.toml")
_HEADER = "# Written by `python -m benchmarks.next_edit.fit`.\n"


async def main() -> None:
    samples, labels = [], []
    for moment in all_moments(parse_options(__doc__, cases=700)):
        file = edited_file(request := request_for(moment.path, moment.snapshot))
        for source in USUAL_SOURCES:
            for each in await source(request, file):
                samples.append(ranking.features_of(each))
                labels.append(moment.is_right(each.edit))
    names = sorted({name for features in samples for name in features})
    table = np.array([[each.get(name, 0.0) for name in names] for each in samples], float)
    weights = logistic_regression(table, np.array(labels, float), np.zeros(len(names)))
    pairs = zip(names, weights.tolist(), strict=True)
    _WEIGHTS.write_text(_HEADER + "".join(f"{e} = {round(value, 2) + 0.0}\n" for e, value in pairs))
    print(f"Fitted to {len(samples):,} candidates.")


if __name__ == "__main__":
    asyncio.run(main())
