"""Choosing the one edit to propose, from the candidates of each source in turn."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from ghostfill.engine.core.next_edit import NextEditRequest, NoProposal
from ghostfill.engine.core.suggestion import Fingerprint, Proposal
from ghostfill.engine.next_edit.checks import is_no_worse
from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile
from ghostfill.engine.next_edit.history import hunks_of
from ghostfill.engine.next_edit.ranking import LEAST_PROBABILITY
from ghostfill.engine.next_edit.sources.rules import from_imports, from_rules
from ghostfill.grammars.text.edit import Edit, Hunk, shared_ends
from ghostfill.grammars.text.lines import Text, lines_of
from ghostfill.grammars.text.tokens import TokenChange, tokenize

CandidateSource = Callable[[NextEditRequest, EditedFile], Awaitable[list[Candidate]]]

# The cheapest first.
USUAL_SOURCES: tuple[CandidateSource, ...] = (from_rules, from_imports)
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
    for source in sources:
        if not (request.cancellation.reason or any(each.probability >= _SURE for each in ranked)):
            ranked += _undismissed(request, file, await source(request, file))
    ranked.sort(key=lambda each: -each.probability)
    likely = [each for each in ranked if each.probability >= LEAST_PROBABILITY]
    for each in _in_order(file, likely)[:_MOST_CHECKS]:
        is_sound = await asyncio.to_thread(is_no_worse, file, each.edit)
        if request.cancellation.reason:
            break
        if is_sound:
            edit, known_by = in_characters(file, each.edit), _fingerprint(file, each.edit)
            return Proposal(request.file, edit, each.source, each.probability, known_by)
    if request.cancellation.reason:
        return NoProposal.SUPERSEDED
    if likely:
        return NoProposal.BREAKS_SYNTAX
    return NoProposal.UNSURE if ranked else NoProposal.NO_CANDIDATE


def edited_file(request: NextEditRequest) -> EditedFile:
    snapshot, trees = request.snapshot, request.snapshot.document.trees
    lines, hunks = lines_of(snapshot.text), hunks_of(snapshot)
    earlier = trees.get("whole") or trees.get("excerpt")
    file = EditedFile(request.file.language, lines, earlier, hunks, request.diagnostics)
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


def _undismissed(
    request: NextEditRequest, file: EditedFile, candidates: list[Candidate]
) -> list[Candidate]:
    """Halves the chance of a candidate like a dismissed edit, or drops it if on that line."""
    dismissed, kept = [(file.place(e.offset)[0], e.change) for e in request.dismissed], []
    for each in candidates:
        first = min(each.edit.start, len(file.lines) - 1)
        lines = [at for at, other in dismissed if other.resembles(TokenChange.of(each.edit))]
        if not any(at == first or first < at < each.edit.end for at in lines):
            kept.append(replace(each, probability=each.probability / 2 ** len(lines)))
    return kept


def _fingerprint(file: EditedFile, hunk: Hunk) -> Fingerprint:
    return Fingerprint(file.offset(hunk.start), TokenChange.of(hunk))


def _in_order(file: EditedFile, ranked: list[Candidate]) -> list[Candidate]:
    """The likeliest change first, at its next place: Tab should not jump about in a rename."""
    if not ranked:
        return []
    here, change = file.hunks[0].start if file.hunks else 0, TokenChange.of(ranked[0].edit)
    rivals = (each for each in ranked if each.probability >= ranked[0].probability / 2)
    alike = (each for each in rivals if TokenChange.of(each.edit) == change)
    # From the latest edit down, and then from there up.
    first = min(alike, key=lambda each: (each.edit.start < here, abs(each.edit.start - here)))
    return [first, *(each for each in ranked if each is not first)]
