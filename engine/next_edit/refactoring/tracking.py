"""Keeping the list of refactorings in step with what the user does."""

import asyncio
import time
from collections.abc import Iterator

from ghostfill.engine.core.next_edit import NextEditRequest
from ghostfill.engine.documents.places import Places
from ghostfill.engine.documents.refactorings import FileReferences, Refactoring
from ghostfill.engine.next_edit.edited_file import EditedFile
from ghostfill.engine.next_edit.refactoring.renames import is_name_at, swaps_in, undone
from ghostfill.engine.next_edit.refactoring.signatures import changed_signatures, signature_named_at
from ghostfill.grammars.symbols.bindings.references import NameQuery, Reference, Start

_MOST_KEPT, _MOST_NEW = 12, 3
# One that has made no progress for this many keystrokes has been given up.
_PATIENCE = 500
# Each request gives the search for references one slice of time.
_SLICE_S = 0.04


async def track(request: NextEditRequest, file: EditedFile) -> list[Refactoring]:
    """Those that are under way, the latest first."""
    log = request.snapshot.document.log
    async with log.tracking:
        for each in (e for e in log.refactorings if e.query.path != request.key):
            # The file may have been closed without saving.
            each.follow(each.query.path, await request.others.read(each.query.path) or "")
        log.refactorings = await asyncio.to_thread(_updated, request, file, log.refactorings)
        await continue_searches(request, log.refactorings, 0)
        for each in log.refactorings:
            each.follow(request.key, file.string)
            if any(_is_latest(file, at) for at in each.offsets_in(request.key)):
                each.touched_at = log.clock
            _add_errors(each, request, file)
    return [each for each in log.refactorings if each.is_real]


async def continue_searches(
    request: NextEditRequest, refactorings: list[Refactoring], seconds: float
) -> None:
    """For at least one slice each."""
    deadline = time.monotonic() + seconds
    for each in refactorings:
        while not (each.search.is_finished or request.cancellation.reason):
            each.note(await request.others.references(each.query, _SLICE_S))
            if time.monotonic() > deadline:
                break


def _updated(
    request: NextEditRequest, file: EditedFile, known: list[Refactoring]
) -> list[Refactoring]:
    clock = request.snapshot.document.log.clock
    for each in known:
        for key in {each.query.path, *each.files}:
            text = file.string if key == request.key else request.others.open_text(key)
            if text is not None:
                each.follow(key, text)
    kept = [e for e in known if clock - e.touched_at < _PATIENCE and _stands(e, request, file)]
    new = [*_new_renames(request, file, kept), *_new_signatures(request, file, kept)][:_MOST_NEW]
    return sorted([*new, *kept], key=lambda each: each.search.is_finished and not each.is_real)[
        :_MOST_KEPT
    ]


def _stands(known: Refactoring, request: NextEditRequest, file: EditedFile) -> bool:
    """Whether the user's own edit is still as it was."""
    query, (at,) = known.query, known.origin.offsets
    if at is None or not is_name_at(known.origin.text, at, query.new):
        return False
    if query.path != request.key:
        return True
    if known.signatures and signature_named_at(file, at) != known.signatures[1]:
        return False
    # The editor's references may come late. The search then starts again, unless it has been used.
    is_unused = file.hunks and file.hunks[0].start == file.place(at)[0]
    return bool(query.hints) or not (is_unused and _hints(request, file, at, query.old))


def _new_renames(
    request: NextEditRequest, file: EditedFile, known: list[Refactoring]
) -> Iterator[Refactoring]:
    clock = request.snapshot.document.log.clock
    for (old, new), swaps in swaps_in(file).items():
        alike = [each for each in known if (each.query.old, each.query.new) == (old, new)]
        own = [
            e for e in swaps if not any(e.offset in each.offsets_in(request.key) for each in alike)
        ]
        if own and _is_latest(file, own[0].offset, _MOST_NEW):
            at, text = own[0].offset, undone(file.string, old, new, swaps)
            before = at + (len(old) - len(new)) * len({e.offset for e in swaps if e.offset < at})
            query = NameQuery(
                request.key,
                file.language.name,
                text,
                before,
                old,
                new,
                _hints(request, file, at, old),
            )
            yield Refactoring(query, Places(file.string, (at,)), clock, None, own[0].has_companions)


def _new_signatures(
    request: NextEditRequest, file: EditedFile, known: list[Refactoring]
) -> Iterator[Refactoring]:
    for at, old, new in changed_signatures(file):
        if not any(
            e.signatures and e.query.path == request.key and at in e.origin.offsets for e in known
        ):
            hints = _hints(request, file, at, new.name)
            query = NameQuery(
                request.key, file.language.name, file.string, at, new.name, new.name, hints
            )
            clock = request.snapshot.document.log.clock
            yield Refactoring(query, Places(file.string, (at,)), clock, (old, new))


def _is_latest(file: EditedFile, offset: int, count: int = 1) -> bool:
    line = file.place(offset)[0]
    return any(each.start <= line < each.new_end for each in file.hunks[:count])


def _hints(
    request: NextEditRequest, file: EditedFile, at: int, name: str
) -> frozenset[tuple[str, int, int]]:
    return request.others.hints(file.place(at)[0], name)


def _add_errors(rename: Refactoring, request: NextEditRequest, file: EditedFile) -> None:
    """An error on a member's old name shows a reference whose receiver we could not follow."""
    old, search = rename.query.old, rename.search
    if rename.signatures or search.start is not Start.DECLARATION or not search.is_member:
        return
    for start, end, message in file.diagnostics:
        is_access = file.string[start - 1 : end] == f".{old}" and old in message
        if is_access and start not in rename.offsets_in(request.key):
            own = rename.files.setdefault(request.key, FileReferences(Places(file.string, ()), []))
            own.places = Places(file.string, (*own.places.offsets, start))
            own.references = [*own.references, Reference(start)]
