"""What no proposed edit may do: leave the syntax worse, or take back what the user has done."""

from ghostfill.engine.next_edit.edited_file import EditedFile
from ghostfill.grammars.gap import read_gap
from ghostfill.grammars.language import PAIRS
from ghostfill.grammars.parsing.syntax import Verdict
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.tokens import TokenChange


def is_no_worse(file: EditedFile, edit: Hunk) -> bool:
    source = (file.string + "\n").encode()
    start, end = file.byte_at(edit.start), file.byte_at(edit.end)
    text = "".join(f"{each}\n" for each in edit.new).encode()
    old = source[start:end]
    # Without a parser, the edit must at least leave as many brackets open as it finds.
    keeps_brackets = all(
        text.count(opener) - text.count(closer) == old.count(opener) - old.count(closer)
        for opener, closer in PAIRS.items()
    )
    sides = source[:start], source[start:]
    syntax = read_gap(file.language, *sides, earlier=file.parsed, is_whole_file=True).syntax
    if syntax is None or not syntax.can_judge(text, len(old)):
        return keeps_brackets and all((text.count(e) - old.count(e)) % 2 == 0 for e in (b'"', b"`"))
    verdict = syntax.judge(text, len(old))
    return verdict is Verdict.CLEAN or (verdict is Verdict.BROKEN_ELSEWHERE and keeps_brackets)


def is_half_typed(file: EditedFile) -> bool:
    """Whether the latest edit has made a syntax error, so that it is no example yet."""
    if not (file.parsed and (errors := file.parsed.errors())):
        return False
    before = file.before(file.hunks[0])
    return (
        before is not None
        and before.parsed is not None
        and len(before.parsed.errors()) < len(errors)
    )


def undoes(file: EditedFile, edit: Hunk) -> bool:
    written = {line for each in file.hunks for line in each.new}
    deleted = {line for each in file.hunks for line in each.old}
    if written.issuperset(edit.old) and deleted.issuperset(edit.new):
        return True
    removed, added = TokenChange.of(edit)
    for hunk in file.hunks:
        was_removed, was_added = TokenChange.of(hunk)
        is_there = hunk.start < edit.end and edit.start < hunk.new_end
        is_reverse = (removed, added) == (was_added, was_removed) and bool(removed and added)
        if is_reverse or (is_there and (removed & was_added or added & was_removed)):
            return True
    return False
