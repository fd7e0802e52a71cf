"""How likely the user is to make a candidate edit: a logistic regression on its evidence."""

import math
import tomllib
from functools import cache
from importlib.resources import files

from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile

# A less likely edit is not shown. At this level about two in three of those shown are right.
LEAST_PROBABILITY = 0.32
# A wrong guess from one file to another interrupts more, so it must be this many times likelier.
_ACROSS_FILES = 1.75
# The code is broken without these edits. Commits, on which the weights are fitted, have few such.
_FLOORS = {
    "source_enum": 0.4,
    "source_bracket": 0.5,
    "source_unused_import": 0.3,
    "source_missing_import": 0.5,
    "source_diagnostic": 0.5,
}
# The editor's error tells that the line must change, but not that this is the way.
_FLOOR_AT_ERROR = 0.2
# Commits say little about parallel lines, but whoever changes the first expects the second.
_FLOOR_IN_RUN, _RUN_LINES = 0.2, 2


@cache
def fitted_weights() -> dict[str, dict[str, float]]:
    """For a cause in the same file; for one in another; and for a file that the user is not in."""
    return tomllib.loads(files(__package__).joinpath("weights.toml").read_text("utf-8"))


def table_of(candidate: Candidate) -> str:
    if "rival_files" in candidate.evidence:
        return "next_file"
    return "other_file" if "is_other_file" in candidate.evidence else "same_file"


def features_of(candidate: Candidate) -> dict[str, float]:
    return candidate.evidence | {f"source_{candidate.source}": 1.0, "intercept": 1.0}


def probability(file: EditedFile, candidate: Candidate) -> float:
    weights = fitted_weights()[table_of(candidate)]
    features, edit = features_of(candidate), candidate.edit
    logit = sum(weights.get(name, 0.0) * value for name, value in features.items())
    floor = max(_FLOORS.get(name, 0.0) for name in features)
    if any(edit.start <= file.place(each.start)[0] < edit.end for each in file.diagnostics):
        floor = max(floor, _FLOOR_AT_ERROR)
    if table_of(candidate) == "same_file" and _continues_run(file, candidate):
        floor = max(floor, _FLOOR_IN_RUN)
    return floor + (1 - floor) * (1 + math.tanh(logit / 2)) / 2


def is_likely(candidate: Candidate) -> bool:
    factor = 1 if table_of(candidate) == "same_file" else _ACROSS_FILES
    return candidate.probability >= LEAST_PROBABILITY * factor


def _continues_run(file: EditedFile, candidate: Candidate) -> bool:
    """Whether it repeats the latest change just below, on a like line or for the third time."""
    evidence, below = candidate.evidence, candidate.edit.start - file.hunks[0].new_end
    is_like = evidence["has_same_shape"] or evidence.get("template_examples")
    return 0 <= below < _RUN_LINES and bool(is_like and evidence["latest_is_alike"])
