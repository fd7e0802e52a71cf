"""How likely the user is to make a candidate edit: a logistic regression on its evidence."""

import math
import tomllib
from functools import cache
from importlib.resources import files

from ghostfill.grammars.edits.model import Candidate, EditedFile

# A less likely edit is not shown. At this level about two in three of those shown are right.
LEAST_PROBABILITY = 0.32
# The code is broken without these edits. Commits, on which the weights are fitted, have few such.
_FLOORS = {
    "rename": 0.5,
    "rename_other_receiver": 0.25,
    "rename_variant": 0.3,
    "source_signature": 0.4,
    "source_enum": 0.4,
    "source_bracket": 0.5,
    "source_unused_import": 0.3,
    "source_missing_import": 0.5,
    "source_diagnostic": 0.5,
}
# The editor's error tells that the line must change, but not that this is the way.
_FLOOR_AT_ERROR = 0.2
# There, the model's own version has this share of the chance that the model gives it.
_MODEL_SHARE_AT_ERROR = 0.4
# Commits say little about parallel lines, but whoever changes the first expects the second.
_FLOOR_IN_RUN, _RUN_LINES = 0.15, 2


@cache
def fitted_weights() -> dict[str, float]:
    return tomllib.loads(files(__package__).joinpath("weights.toml").read_text("utf-8"))


def features_of(candidate: Candidate) -> dict[str, float]:
    return candidate.evidence | {f"source_{candidate.source}": 1.0, "intercept": 1.0}


def probability(file: EditedFile, candidate: Candidate) -> float:
    weights, features, edit = fitted_weights(), features_of(candidate), candidate.edit
    logit = sum(weights.get(name, 0.0) * value for name, value in features.items())
    floor = max(_FLOORS.get(name, 0.0) for name in features)
    if any(edit.start <= each.line < edit.end for each in file.diagnostics):
        certainty = math.exp(features.get("model_certainty", -math.inf))
        floor = max(floor, _FLOOR_AT_ERROR, _MODEL_SHARE_AT_ERROR * certainty)
    if _continues_run(file, candidate):
        floor = max(floor, _FLOOR_IN_RUN)
    return floor + (1 - floor) * (1 + math.tanh(logit / 2)) / 2


def _continues_run(file: EditedFile, candidate: Candidate) -> bool:
    """Whether it makes the latest change again, on a line of the same shape just below."""
    is_next = 0 <= candidate.edit.start - file.hunks[0].end < _RUN_LINES
    return is_next and all(map(candidate.evidence.get, ("has_same_shape", "latest_is_alike")))
