"""What the user has dismissed or undone does not return, and its like becomes less likely."""

from dataclasses import replace

from ghostfill.engine.core.next_edit import NextEditRequest
from ghostfill.engine.core.suggestion import Fingerprint
from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile
from ghostfill.engine.next_edit.ranking import is_likely
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.tokens import TokenChange


def fingerprint(file: EditedFile, hunk: Hunk) -> Fingerprint:
    return Fingerprint(file.offset(hunk.start), TokenChange.of(hunk))


def discounted(
    request: NextEditRequest, file: EditedFile, found: list[Candidate]
) -> list[Candidate]:
    """Halves the chance of a candidate like a dismissed edit, or drops it if on that line."""
    kept = []
    for each in found:
        target, edit = each.file or file, each.edit
        first, change = min(edit.start, len(target.lines) - 1), TokenChange.of(edit)
        alike = [
            (key, e.offset)
            for key, marks in request.dismissed.items()
            for e in marks
            if e.change.resembles(change)
        ]
        lines = [target.place(offset)[0] for key, offset in alike if key == target.key]
        if not any(at == first or first < at < edit.end for at in lines):
            # A dismissal in any file counts against being led to another.
            count = len(lines if target.key == request.key else alike)
            kept.append(replace(each, probability=each.probability / 2**count))
    return kept


def undismissed(
    request: NextEditRequest, file: EditedFile, found: list[Candidate]
) -> list[Candidate]:
    return [e for e in discounted(request, file, found) if is_likely(e)]
