"""Asking every source for candidates, and measuring each."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import chain

from ghostfill.grammars.edits.checks import TokenChange, is_half_typed, undoes
from ghostfill.grammars.edits.consequences.brackets import closing_brackets
from ghostfill.grammars.edits.consequences.diagnostics import misspelt_names
from ghostfill.grammars.edits.consequences.enums import missing_arms
from ghostfill.grammars.edits.consequences.removed_names import leftover_uses, unused_imports
from ghostfill.grammars.edits.consequences.renames import renamed_uses, renames_under_way
from ghostfill.grammars.edits.consequences.signatures import changed_signatures
from ghostfill.grammars.edits.evidence import measure
from ghostfill.grammars.edits.model import Candidate, EditedFile, LineEdit
from ghostfill.grammars.edits.repeats.analogies import analogies
from ghostfill.grammars.edits.repeats.substitutions import substitutions
from ghostfill.grammars.edits.repeats.templates import templates
from ghostfill.grammars.edits.scopes import Scopes


def find_candidates(
    file: EditedFile, scopes: Scopes, is_wanted: Callable[[], bool] = lambda: True
) -> list[Candidate]:
    """The search ends early once `is_wanted` is false."""
    if is_half_typed(file):
        return measured(file, scopes, closing_brackets(file))
    renames = list(renames_under_way(file, scopes))
    others = chain(
        changed_signatures(file, scopes),
        missing_arms(file),
        unused_imports(file, scopes),
        misspelt_names(file),
        substitutions(file),
        templates(file),
        analogies(file),
        leftover_uses(file, scopes),
    )
    found = chain(
        renamed_uses(file, scopes, renames),
        (e for e in others if all(rename.allows(file, scopes, e.edit) for rename in renames)),
    )
    return measured(file, scopes, found, is_wanted)


def measured(
    file: EditedFile,
    scopes: Scopes,
    found: Iterable[Candidate],
    is_wanted: Callable[[], bool] = lambda: True,
) -> list[Candidate]:
    """One for each different edit, with the evidence of all the sources that gave it."""
    merged: dict[LineEdit, Candidate] = {}
    for each in found:
        if not is_wanted():
            return []
        old = file.lines[each.edit.start : each.edit.end]
        each.edit = LineEdit.between(old, each.edit.lines, each.edit.start)
        if known := merged.get(each.edit):
            known.evidence = each.evidence | known.evidence
        elif old != each.edit.lines and (each.edit.lines or each.edit.start < each.edit.end):
            each.evidence |= measure(file, scopes, each)
            merged[each.edit] = each
    kept = [each for each in merged.values() if not undoes(file, each.edit)]
    for group in alike(file, kept):
        for rank, each in enumerate(group):
            each.evidence |= {"is_next": rank == 0, "places_before": math.log1p(rank)}
    return kept


def alike(file: EditedFile, candidates: list[Candidate]) -> list[list[Candidate]]:
    """Groups that make the same change, each from the latest edit down, and then from there up."""
    here = file.hunks[0].start if file.hunks else 0
    groups = defaultdict[TokenChange, list[Candidate]](list)
    for each in sorted(candidates, key=lambda e: (e.edit.start < here, abs(e.edit.start - here))):
        edit = each.edit
        groups[TokenChange.of(file.lines[edit.start : edit.end], edit.lines)].append(each)
    return list(groups.values())
