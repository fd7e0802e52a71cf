"""How likely the user is to make a candidate edit: a logistic regression on its evidence."""

import math
import tomllib
from functools import cache
from importlib.resources import files

from ghostfill.grammars.edits.model import Candidate, EditedFile, Source

# A less likely edit is not shown. At this level about two in three of those shown are right.
LEAST_PROBABILITY = 0.35
# The code is broken without these edits. Commits, on which the weights are fitted, have few such.
_FLOORS = {
    Source.RENAME: 0.5,
    Source.SIGNATURE: 0.5,
    Source.ENUM: 0.5,
    Source.UNUSED_IMPORT: 0.4,
    Source.MISSING_IMPORT: 0.6,
    Source.DIAGNOSTIC: 0.5,
}
# The editor's error tells that the line must change, but not that this is the way.
_FLOOR_AT_ERROR = 0.25


@cache
def fitted_weights() -> dict[str, float]:
    return tomllib.loads(files(__package__).joinpath("weights.toml").read_text("utf-8"))


def features_of(candidate: Candidate) -> dict[str, float]:
    return candidate.evidence | {f"source_{candidate.source}": 1.0, "intercept": 1.0}


def probability(file: EditedFile, candidate: Candidate) -> float:
    weights, edit = fitted_weights(), candidate.edit
    logit = sum(weights.get(name, 0.0) * value for name, value in features_of(candidate).items())
    floor = _FLOORS.get(candidate.source, 0.0)
    if any(edit.start <= each.line < edit.end for each in file.diagnostics):
        floor = max(floor, _FLOOR_AT_ERROR)
    return floor + (1 - floor) * (1 + math.tanh(logit / 2)) / 2
