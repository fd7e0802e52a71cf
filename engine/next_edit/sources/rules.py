"""The candidates of every rule and of missing imports, each with its estimated probability."""

import asyncio
from collections.abc import Iterable, Iterator
from itertools import takewhile

from ghostfill.engine.core.next_edit import NextEditRequest
from ghostfill.engine.next_edit.checks import is_careless, is_half_typed, undoes
from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, EditSource
from ghostfill.engine.next_edit.evidence import measure
from ghostfill.engine.next_edit.ranking import probability
from ghostfill.engine.next_edit.refactoring.conflicts import contradicts
from ghostfill.engine.next_edit.sources.analogies import analogies
from ghostfill.engine.next_edit.sources.brackets import closing_brackets
from ghostfill.engine.next_edit.sources.diagnostics import misspelt_names
from ghostfill.engine.next_edit.sources.enums import missing_arms
from ghostfill.engine.next_edit.sources.removed_names import leftover_uses
from ghostfill.engine.next_edit.sources.substitutions import substitutions
from ghostfill.engine.next_edit.sources.templates import templates
from ghostfill.engine.next_edit.sources.unused_imports import unused_imports
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.lines import hunk_of

_HUNKS_FOR_IMPORTS = 2
_CONSEQUENCES = (missing_arms, unused_imports, misspelt_names)
REPEATING_RULES = (substitutions, templates, analogies)


async def from_rules(request: NextEditRequest, file: EditedFile) -> list[Candidate]:
    found = takewhile(lambda _: not request.cancellation.reason, _found_by_rules(file))
    return await asyncio.to_thread(_measured, file, found) if file.hunks else []


async def from_imports(request: NextEditRequest, file: EditedFile) -> list[Candidate]:
    found: list[Candidate] = []
    for hunk in file.hunks[:_HUNKS_FOR_IMPORTS]:
        if hunk.new and not request.cancellation.reason:
            edits = await request.others.imports(file.offset(hunk.start), file.offset(hunk.new_end))
            hunks = (hunk_of(file.string, each) for each in edits)
            found += _measured(
                file, (Candidate(e, EditSource.MISSING_IMPORT, {}, hunk) for e in hunks)
            )
    return found


def _found_by_rules(file: EditedFile) -> Iterator[Candidate]:
    if is_half_typed(file):
        yield from closing_brackets(file)
        return
    yield from (each for rule in _CONSEQUENCES for each in rule(file))
    yield from (e for rule in REPEATING_RULES for e in rule(file, file) if not is_careless(file, e))
    yield from (each for each in leftover_uses(file) if not is_careless(file, each))


def _measured(file: EditedFile, found: Iterable[Candidate]) -> list[Candidate]:
    """Merges equal edits, with the evidence of all their rules, and rates each."""
    merged: dict[Hunk, Candidate] = {}
    for each in found:
        each.edit = each.edit.narrowed()
        if known := merged.get(each.edit):
            known.evidence = each.evidence | known.evidence
        elif each.edit.old != each.edit.new and not contradicts(file.refactorings, each):
            each.evidence |= measure(file, each, file)
            merged[each.edit] = each
    kept = [each for each in merged.values() if not undoes(file, each.edit)]
    for each in kept:
        each.probability = probability(file, each)
    return kept
