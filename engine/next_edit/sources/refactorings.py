"""The edits that finish a rename or a changed signature, here and then in other files."""

import asyncio
import time
from functools import reduce
from itertools import groupby

from ghostfill.engine.core.next_edit import NextEditRequest
from ghostfill.engine.core.suggestion import Progress
from ghostfill.engine.documents.refactorings import Refactoring
from ghostfill.engine.next_edit.checks import is_half_typed
from ghostfill.engine.next_edit.dismissals import undismissed
from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, EditSource
from ghostfill.engine.next_edit.refactoring.calls import adjusted_calls
from ghostfill.engine.next_edit.refactoring.renames import renaming_edits
from ghostfill.engine.next_edit.refactoring.tracking import continue_searches, track
from ghostfill.grammars.symbols.bindings.references import Start
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.lines import lines_of

_PROBABILITY = {Start.DECLARATION: 0.9, Start.USE: 0.5}
_WITH_COMPANIONS, _SIGNATURE = 0.5, 0.6
# Silence would look as if a rename were finished, so a search that is near its end is waited for.
_WAIT_S, _FEW_FILES = 3.0, 100
# Whoever has typed this much since has turned to something else, and is not called away.
_RECENT_KEYS = 40
_MOST_CANDIDATES, _MOST_TRIED_FILES = 12, 20


async def from_refactorings(request: NextEditRequest, file: EditedFile) -> list[Candidate]:
    if await asyncio.to_thread(is_half_typed, file):
        return []
    file.refactorings = await track(request, file)
    return await asyncio.to_thread(_candidates, request, file, file.refactorings)


async def from_refactorings_elsewhere(
    request: NextEditRequest, file: EditedFile
) -> list[Candidate]:
    """In the first other file that has any."""
    clock, tried = request.snapshot.document.log.clock, {request.key}
    recent = [each for each in file.refactorings if clock - each.touched_at < _RECENT_KEYS]
    started = time.monotonic()
    while not request.cancellation.reason:
        keys = (key for each in recent for key in each.files if _may_have_more(each, key))
        for key in [each for each in dict.fromkeys(keys) if each not in tried][:_MOST_TRIED_FILES]:
            tried.add(key)
            if other := await _current(request, recent, key):
                found = await asyncio.to_thread(_candidates, request, other, recent)
                if undismissed(request, other, found):
                    return found
        left = [each.search.files_left for each in recent if not each.search.is_finished]
        file.is_searching = bool(left)
        if not left or time.monotonic() - started > (_WAIT_S if sum(left) <= _FEW_FILES else 0):
            break
        await continue_searches(request, recent, 0)
    return []


async def rest_of_rename(request: NextEditRequest) -> list[tuple[str, str, list[Edit[str]]]]:
    """Each document's key, text and edits, for the latest rename that is certain and unfinished."""
    log, found = request.snapshot.document.log, list[tuple[str, str, list[Edit[str]]]]()
    renames = [each for each in log.refactorings if each.is_real and not each.signatures]
    await continue_searches(request, renames, _WAIT_S)
    for rename in filter(_is_certain, renames):
        for key in list(rename.files) if not found else ():
            file = await _current(request, [rename], key)
            if file and (edits := list(renaming_edits(rename, key))):
                found.append((key, file.string, edits))
    return found


async def _current(
    request: NextEditRequest, refactorings: list[Refactoring], key: str
) -> EditedFile | None:
    """The file as it is now, with the places moved to that text."""
    is_own = key == request.key
    identity = request.file if is_own else request.others.identity(key)
    text = request.snapshot.text if is_own else await request.others.read(key)
    if identity is None or text is None:
        return None
    for each in refactorings:
        each.follow(key, text)
    return EditedFile(identity.language, lines_of(text), None, key=key)


def _may_have_more(refactoring: Refactoring, key: str) -> bool:
    return bool(refactoring.signatures) or any(renaming_edits(refactoring, key))


def _is_certain(rename: Refactoring) -> bool:
    search = rename.search
    is_whole = search.is_finished and not search.is_partial
    return search.start is Start.DECLARATION and is_whole and not rename.has_companions


def _candidates(
    request: NextEditRequest, file: EditedFile, refactorings: list[Refactoring]
) -> list[Candidate]:
    """From the latest edit down, and then from the top."""
    found = _renamed_lines(request, file, [each for each in refactorings if not each.signatures])
    for change in (each for each in refactorings if each.signatures and not found):
        found = [
            e
            for e in adjusted_calls(change, file.key, file)
            if request.places_cursor or not e.stand_in
        ]
        for each in found:
            each.probability, each.progress = _SIGNATURE, Progress(len(found) - 1)
    here = file.hunks[0].start if file.hunks else 0
    found.sort(key=lambda each: (each.edit.start < here, each.edit.start))
    for each in found:
        each.file = file
    return found[:_MOST_CANDIDATES]


def _renamed_lines(
    request: NextEditRequest, file: EditedFile, renames: list[Refactoring]
) -> list[Candidate]:
    """Each line gets all the renames that are under way."""
    edits = {
        e.start: (e, each) for each in reversed(renames) for e in renaming_edits(each, file.key)
    }
    lines = [
        (line, [edits[at] for at in starts])
        for line, starts in groupby(sorted(edits, reverse=True), lambda at: file.place(at)[0])
    ]
    used = list(dict.fromkeys(each for _, each in edits.values()))
    elsewhere = _lines_elsewhere(used, file.key) if request.may_leave_file else 0
    found = []
    for line, pairs in lines:
        text = reduce(
            lambda text, each: each[0].moved(-file.offset(line)).apply(text),
            pairs,
            file.lines[line],
        )
        rename = min((each for _, each in pairs), key=renames.index)
        chance = _PROBABILITY[rename.search.start or Start.USE]
        chance = min(chance, _WITH_COMPANIONS) if rename.has_companions else chance
        progress = Progress(len(lines) - 1, elsewhere, not rename.search.is_finished)
        found.append(
            Candidate(
                file.hunk(line, line + 1, text),
                EditSource.RENAME,
                probability=chance,
                progress=progress,
            )
        )
    return found


def _lines_elsewhere(renames: list[Refactoring], own: str) -> int:
    files = (
        (e, key, file.places.text) for e in renames for key, file in e.files.items() if key != own
    )
    return len(
        {
            (key, text.rfind("\n", 0, e.start))
            for each, key, text in files
            for e in renaming_edits(each, key)
        }
    )
