"""Other sources go by words. They must not spread a refactoring past its references."""

from collections import Counter

from ghostfill.engine.documents.refactorings import Refactoring
from ghostfill.engine.next_edit.cases import parts_of
from ghostfill.engine.next_edit.edited_file import Candidate, EditSource
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.tokens import words_in

_BY_EXAMPLE = (EditSource.REPEAT, EditSource.REMOVED_NAME)


def contradicts(refactorings: list[Refactoring], candidate: Candidate) -> bool:
    spreads = any(_spreads(each, candidate) for each in _single_renames(refactorings))
    return spreads or any(_changes_other_call(each, candidate) for each in refactorings)


def is_part_of_rename(refactorings: list[Refactoring], hunk: Hunk) -> bool:
    """Such an edit is no example for others."""
    return any(_growth(hunk, e.query.new.strip("$#")) > 0 for e in _single_renames(refactorings))


def _single_renames(refactorings: list[Refactoring]) -> list[Refactoring]:
    """Whoever has renamed two things in the same way may want a third."""
    renames = [each for each in refactorings if not each.signatures]
    kinds = Counter(map(_kind, renames))
    return [each for each in renames if kinds[_kind(each)] == 1]


def _kind(rename: Refactoring) -> tuple[frozenset[str], frozenset[str]]:
    old, new = (frozenset(parts_of(each)) for each in (rename.query.old, rename.query.new))
    return old - new, new - old


def _spreads(rename: Refactoring, candidate: Candidate) -> bool:
    """Whether it makes the rename's change, or takes that for its example."""
    old, new = (name.strip("$#") for name in (rename.query.old, rename.query.new))
    edit, cause = candidate.edit, candidate.cause
    is_example = cause is not None and _growth(cause, new) > 0 and candidate.source in _BY_EXAMPLE
    return is_example or _growth(edit, old) < 0 or _growth(edit, new) > 0


def _growth(hunk: Hunk, word: str) -> int:
    return words_in(hunk.new).count(word) - words_in(hunk.old).count(word)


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
