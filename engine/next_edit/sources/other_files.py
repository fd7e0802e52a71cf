"""Repeating in one file the changes that the user has made in others."""

import asyncio
import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ghostfill.engine.core.next_edit import Examples, NextEditRequest
from ghostfill.engine.documents.document import Snapshot
from ghostfill.engine.next_edit.checks import is_careless, undoes
from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, EditSource
from ghostfill.engine.next_edit.evidence import measure
from ghostfill.engine.next_edit.history import hunks_of
from ghostfill.engine.next_edit.ranking import probability
from ghostfill.engine.next_edit.refactoring.conflicts import contradicts, is_part_of_rename
from ghostfill.engine.next_edit.sources.rules import REPEATING_RULES
from ghostfill.grammars.language import all_languages
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.lines import lines_of
from ghostfill.grammars.text.tokens import TokenChange, words_in

_MOST_MEASURED = 24
_TEST = re.compile(r"(?i)(?:\b|_)(?:tests?|spec)(?:\b|_)")


async def from_earlier_files(request: NextEditRequest, file: EditedFile) -> list[Candidate]:
    """What the user did before coming to this file, as it would be here."""

    def find() -> list[Candidate]:
        sources = [e for e in _examples(request) if e.key != file.key]
        found = repeats_in(file, [edited(each) for each in sources])
        for each in found:
            each.evidence["is_arrival"] = not file.hunks
        return _rated(file, found)

    return await asyncio.to_thread(find) if request.snapshot.elsewhere else []


async def from_repeats_elsewhere(request: NextEditRequest, file: EditedFile) -> list[Candidate]:
    # While new lines are being written, the answer would be the same at every pause.
    if file.is_searching or not (file.hunks and words_in(file.hunks[0].old)):
        return []
    if is_part_of_rename(file.refactorings, file.hunks[0]):
        return []
    examples, found = await asyncio.to_thread(_examples, request, file), []
    for each in await request.others.repeats(examples):
        if identity := request.others.identity(each.key):
            target = EditedFile(identity.language, lines_of(each.text), None, key=each.key)
            found.append(
                Candidate(each.edit, EditSource.REPEAT, each.evidence, each.cause, file=target)
            )
    return _rated(file, found)


def edited(examples: Examples) -> EditedFile:
    language = all_languages()[examples.language_name]
    return EditedFile(language, lines_of(examples.text), None, examples.hunks, key=examples.key)


def repeats_in(file: EditedFile, sources: Sequence[EditedFile]) -> list[Candidate]:
    """With their evidence. `sources` has the latest first."""
    merged: dict[Hunk, Candidate] = {}
    alike = [
        each for each in sources if each.language.family == file.language.family and each.hunks
    ]
    for source in alike:
        for each in _distinct(found for rule in REPEATING_RULES for found in rule(file, source)):
            if known := merged.get(each.edit):
                known.evidence = each.evidence | known.evidence
            elif len(merged) < _MOST_MEASURED and not (
                undoes(file, each.edit) or is_careless(file, each)
            ):
                each.evidence |= measure(file, each, source) | _about_files(
                    file, each, source, alike
                )
                merged[each.edit] = each
    counts = Counter(map(TokenChange.of, merged))
    for edit, each in merged.items():
        each.evidence["places_here"] = math.log(counts[TokenChange.of(edit)])
    return list(merged.values())


def _distinct(found: Iterable[Candidate]) -> Iterator[Candidate]:
    for each in found:
        each.edit = each.edit.narrowed()
        if each.edit.old != each.edit.new:
            yield each


def _about_files(
    file: EditedFile, candidate: Candidate, source: EditedFile, sources: list[EditedFile]
) -> dict[str, float]:
    change, cause = TokenChange.of(candidate.edit), candidate.cause or source.hunks[0]
    showing = [e for e in sources if any(change == TokenChange.of(hunk) for hunk in e.hunks)]
    is_test = [
        _TEST.search("/".join(each.key.split("/")[-2:])) is not None for each in (file, source)
    ]
    stripped = [
        tuple(line.strip() for line in each)
        for each in (cause.old, candidate.edit.old, cause.new, candidate.edit.new)
    ]
    return {
        "is_other_file": 1.0,
        "files_with_change": math.log1p(len(showing)),
        "is_same_change": change == TokenChange.of(cause),
        "is_same_edit": stripped[0] == stripped[1] and stripped[2] == stripped[3],
        "is_in_same_folder": posixpath.dirname(file.key) == posixpath.dirname(source.key),
        "is_test_of_code": is_test == [True, False],
        "is_code_of_test": is_test == [False, True],
        "source_edits": math.log(len(source.hunks)),
        "source_age": math.log1p(sources.index(source)),
        "own_edits": math.log1p(len(file.hunks)),
        "is_made_here": any(change == TokenChange.of(each) for each in file.hunks),
    }


def _examples(request: NextEditRequest, file: EditedFile | None = None) -> list[Examples]:
    def of(snapshot: Snapshot) -> Iterator[Examples]:
        if identity := request.others.identity(key := snapshot.document.key):
            yield Examples(key, identity.language.name, snapshot.text, hunks_of(snapshot))

    own = [Examples(file.key, file.language.name, file.string, file.hunks)] if file else []
    return own + [each for snapshot in request.snapshot.elsewhere for each in of(snapshot)]


def _rated(file: EditedFile, found: list[Candidate]) -> list[Candidate]:
    kept = [e for e in found if not contradicts(file.refactorings, e)]
    for each in kept:
        each.probability = probability(each.file or file, each)
    return kept
