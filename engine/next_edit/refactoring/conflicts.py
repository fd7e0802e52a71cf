"""Other sources go by words. They must not spread a refactoring past its references."""

from collections import Counter

from ghostfill.engine.documents.refactorings import Refactoring
from ghostfill.engine.next_edit.edited_file import Candidate
from ghostfill.grammars.text.tokens import words_in


def contradicts(refactorings: list[Refactoring], candidate: Candidate) -> bool:
    counts = Counter((each.query.old, each.query.new) for each in refactorings)
    return any(
        _changes_other_call(each, candidate)
        if each.signatures
        # Whoever has renamed two things in the same way may want a third.
        else counts[each.query.old, each.query.new] == 1 and _renames(each, candidate)
        for each in refactorings
    )


def _renames(rename: Refactoring, candidate: Candidate) -> bool:
    old, new = (name.strip("$#") for name in (rename.query.old, rename.query.new))
    before, after = (Counter(words_in(e)) for e in (candidate.edit.old, candidate.edit.new))
    return after[old] < before[old] or after[new] > before[new]


def _changes_other_call(change: Refactoring, candidate: Candidate) -> bool:
    if not (
        change.signatures and candidate.cause and change.query.old in words_in(candidate.edit.old)
    ):
        return False
    files = (change.origin, *(each.places for each in change.files.values()))
    lines = {line for places in files for line in places.lines()}
    old, new = (set(each.parameters) for each in change.signatures)
    # For a larger change there is no rule, so the user's example is repeated at the references.
    is_wanted = len(old ^ new) > 1 and not lines.isdisjoint(candidate.edit.old)
    return not (is_wanted or lines.isdisjoint(candidate.cause.new))
