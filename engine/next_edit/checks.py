"""What no proposed edit may do, such as leave the syntax worse or take back the user's work."""

import re

from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile
from ghostfill.grammars.gap import read_gap
from ghostfill.grammars.language import PAIRS
from ghostfill.grammars.parsing.syntax import Verdict
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.tokens import TokenChange, differences, tokenize

_NUMBER = re.compile(r"\d[\w.]*")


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
    if not (file.hunks and file.parsed and (errors := file.parsed.errors())):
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


def is_careless(file: EditedFile, candidate: Candidate) -> bool:
    """Whether a repeat changes a word that means something else here than in its example."""
    edit, cause = candidate.edit, candidate.cause
    if len(edit.old) != len(edit.new) or cause is None:
        return False
    for line, (before, after) in enumerate(zip(edit.old, edit.new, strict=True), edit.start):
        old, new = tokenize(before), tokenize(after)
        for start, end, new_start, new_end in differences(old, new):
            was, now = "".join(old[start:end]), "".join(new[new_start:new_end])
            if _NUMBER.fullmatch(was) and was not in tokenize("\n".join(cause.old)):
                return True
            is_swap = was.isidentifier() and now.isidentifier()
            if is_swap and _changes_meaning(file, line, len("".join(old[:start])), was, now):
                return True
    return False


def _changes_meaning(file: EditedFile, line: int, column: int, old: str, new: str) -> bool:
    """A shorthand's name is its key too, and no scope may declare one name twice."""
    path, place = file.nodes_at(line, column, len(old)), file.scopes.at(line, column, len(old))
    if any(each.type.startswith("shorthand") for each in path[:2]):
        return True
    if not (place.binds and path[1:] and path[1].child_by_field_name("name") == path[0]):
        return False
    others = (
        file.nodes_at(e.line, e.column, len(new)) for e in file.scopes.occurrences(new) if e.binds
    )
    return any(each[2:3] == path[2:3] and each[1].type == path[1].type for each in others)
