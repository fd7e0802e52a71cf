"""Choosing the one edit to propose, from the candidates of each source in turn."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from ghostfill.engine.core.next_edit import NextEditRequest, NoProposal
from ghostfill.engine.core.suggestion import Proposal
from ghostfill.engine.next_edit.checks import is_no_worse
from ghostfill.engine.next_edit.dismissals import discounted, fingerprint
from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile
from ghostfill.engine.next_edit.history import hunks_of
from ghostfill.engine.next_edit.ranking import is_likely
from ghostfill.engine.next_edit.sources.other_files import (
    from_earlier_files,
    from_repeats_elsewhere,
)
from ghostfill.engine.next_edit.sources.refactorings import (
    from_refactorings,
    from_refactorings_elsewhere,
)
from ghostfill.engine.next_edit.sources.rules import from_imports, from_rules
from ghostfill.grammars.text.edit import Edit, Hunk, shared_ends
from ghostfill.grammars.text.lines import Text, lines_of
from ghostfill.grammars.text.tokens import TokenChange, tokenize

CandidateSource = Callable[[NextEditRequest, EditedFile], Awaitable[list[Candidate]]]

# The surest and the cheapest first.
USUAL_SOURCES: tuple[CandidateSource, ...] = (
    from_refactorings,
    from_rules,
    from_imports,
    from_earlier_files,
)
# These are asked only once this file is done.
ELSEWHERE: tuple[CandidateSource, ...] = (from_refactorings_elsewhere, from_repeats_elsewhere)
# The parser holds the GIL, so a larger file would hold up ghost text.
LARGEST_FILE = 400_000
# Once a candidate is this likely, no further source is asked.
_SURE = 0.7
_MOST_CHECKS = 6


async def predict(
    request: NextEditRequest, sources: Sequence[CandidateSource] = USUAL_SOURCES
) -> Proposal | NoProposal:
    if len(request.snapshot.text) > LARGEST_FILE:
        return NoProposal.TOO_LARGE
    file, ranked = await asyncio.to_thread(edited_file, request), list[Candidate]()
    for source in (*sources, *(ELSEWHERE if request.may_leave_file else ())):
        # A refactoring goes before all else, and this file before others.
        is_settled = any(
            is_likely(each) and (each.progress or source in ELSEWHERE or each.probability >= _SURE)
            for each in ranked
        )
        if not (request.cancellation.reason or is_settled):
            ranked += discounted(request, file, await source(request, file))
    ranked.sort(key=lambda each: -each.probability)
    for each in (likely := _in_order(file, ranked))[:_MOST_CHECKS]:
        is_sound = await asyncio.to_thread(is_no_worse, each.file or file, each.edit)
        if request.cancellation.reason:
            break
        if is_sound:
            return _proposal(request, each.file or file, each)
    if request.cancellation.reason:
        return NoProposal.SUPERSEDED
    if file.is_searching:
        return NoProposal.SEARCHING
    if likely:
        return NoProposal.BREAKS_SYNTAX
    return NoProposal.UNSURE if ranked else NoProposal.NO_CANDIDATE


def edited_file(request: NextEditRequest) -> EditedFile:
    snapshot, trees = request.snapshot, request.snapshot.document.trees
    lines, hunks = lines_of(snapshot.text), hunks_of(snapshot)
    earlier = trees.get("whole") or trees.get("excerpt")
    file = EditedFile(
        request.file.language, lines, earlier, hunks, request.diagnostics, request.key
    )
    if hunks and file.parsed:
        trees["whole"] = file.parsed
    return file


def in_characters(file: Text, hunk: Hunk) -> Edit[str]:
    """The smallest edit that splits no token, so that an editor shows whole words."""
    # A line on each side brings the line ends along, also at the start or the end of the file.
    above, below = file.lines[: hunk.start][-1:], file.lines[hunk.end :][:1]
    old, new = (tokenize("\n".join(above + each + below)) for each in (hunk.old, hunk.new))
    head, tail = shared_ends(old, new)
    start = file.offset(hunk.start - len(above)) + len("".join(old[:head]))
    return Edit(start, *("".join(each[head : len(each) - tail]) for each in (old, new)))


def _proposal(request: NextEditRequest, file: EditedFile, chosen: Candidate) -> Proposal:
    edit, cursor = in_characters(file, chosen.edit), None
    if chosen.stand_in:
        lead, _, rest = edit.new.rpartition(chosen.stand_in)
        edit, cursor = Edit(edit.start, edit.old, lead + rest), len(lead)
    identity = request.file if file.key == request.key else request.others.identity(file.key)
    return Proposal(
        identity or request.file,
        file.key,
        file.string,
        edit,
        chosen.source,
        chosen.probability,
        fingerprint(file, chosen.edit),
        chosen.progress,
        cursor,
    )


def _in_order(file: EditedFile, ranked: list[Candidate]) -> list[Candidate]:
    """The likely ones. The best one's change comes first, at its next place from the top down."""
    likely = [each for each in ranked if is_likely(each)]
    if not likely or likely[0].progress:
        return likely
    best, change = likely[0], TokenChange.of(likely[0].edit)
    target = best.file or file
    here = target.hunks[0].start if target.hunks else 0
    rivals = (each for each in likely if each.probability >= best.probability / 2)
    alike = (
        e for e in rivals if TokenChange.of(e.edit) == change and (e.file or file).key == target.key
    )
    first = min(alike, key=lambda each: (each.edit.start < here, each.edit.start))
    return [first, *(each for each in likely if each is not first)]
