"""Measuring a candidate against the file and its latest edits, whichever source it comes from."""

import math
import re

from ghostfill.grammars.edits.checks import TokenChange
from ghostfill.grammars.edits.model import Candidate, EditedFile, Evidence, Hunk, LineEdit
from ghostfill.grammars.edits.scopes import Occurrence, Role, Scopes
from ghostfill.grammars.edits.tokens import indentation, similarity, words_in
from ghostfill.grammars.text import shared_start


def measure(file: EditedFile, scopes: Scopes, candidate: Candidate) -> Evidence:
    edit, latest = candidate.edit, file.hunks[0]
    cause = candidate.cause or latest
    old = file.lines[edit.start : edit.end]
    removed, added = _changed_words(old, edit.lines)
    here = _place(scopes, edit.start, old, edit.lines, removed)
    at, cause_old, cause_new = max(
        cause.pairs or [(cause.start, "", "")], key=lambda each: similarity(each[1], "".join(old))
    )
    there = _place(scopes, at, (file.line(at),), (cause_old,), added)
    age = file.hunks.index(cause)
    edited = [e for e in file.hunks if e.start < edit.end and edit.start < e.end]
    lowest, highest = min(e.start for e in file.hunks), max(e.start for e in file.hunks)
    has_same_shape = bool(cause_old) and _shape(cause_old) == _shape("".join(old))
    is_adjacent = edit.start == latest.end or edit.end == latest.start
    change = TokenChange.of(old, edit.lines)
    evidence = {
        "age": math.log1p(age),
        "hunks": math.log(len(file.hunks)),
        "distance": math.log1p(abs(edit.start - latest.start)),
        "is_above": edit.start < latest.start,
        "turns_back": len(file.hunks) > 1 and _turns_back(file.hunks, edit.start),
        "is_between_edits": lowest < edit.start < highest,
        "is_on_edited_line": bool(edited),
        "is_in_same_function": here.scopes[0] is not None and here.scopes[0] == there.scopes[0],
        "leaves_function": there.scopes[0] not in here.scopes,
        "is_in_comment": here.role is Role.COMMENT,
        "is_in_string": here.role is Role.STRING,
        "is_in_import": here.role is Role.IMPORT,
        "cause_is_import": there.role is Role.IMPORT,
        "cause_is_declaration": there.role is Role.DECLARATION,
        "is_declaration": here.role is Role.DECLARATION,
        "code_from_prose": here.is_code and not there.is_code,
        "prose_from_code": there.is_code and not here.is_code,
        "line_similarity": similarity(cause_old, "".join(old)) if cause_old and old else 0.0,
        "has_same_shape": has_same_shape,
        "is_adjacent": is_adjacent,
        "is_parallel": has_same_shape and is_adjacent,
        "repeats_change": math.log1p(sum(_is_alike(change, each) for each in file.hunks)),
        "cause_similarity": similarity(cause_old, cause_new) if cause_old else 0.0,
        "cause_lines": math.log1p(max(len(cause.old), len(cause.new))),
        "line_growth": math.copysign(math.log1p(abs(g := len(edit.lines) - len(old))), g),
        "changes_no_word": not (removed or added),
        "new_line_exists": bool(edit.lines) and _stands(file, edit.lines[0], cause),
        "old_line_copies": math.log(sum(file.lines.count(each) for each in old[:1]) or 1),
        "same_indentation": indentation("".join((old + edit.lines)[:1]))
        == indentation("".join((cause.old + cause.new)[:1])),
        "changed_tokens": math.log1p(len(change.removed) + len(change.added)),
        "cause_is_insertion": not cause.old,
        "cause_is_deletion": not cause.new,
        "latest_is_alike": _is_alike(change, latest),
        "strands_uses": _strands_uses(file, scopes, edit, removed),
        "covers_cause": _share_of(cause, removed, added),
    }
    return evidence | _names(file, scopes, edit, here, there, removed, added)


def _stands(file: EditedFile, line: str, cause: Hunk) -> bool:
    """Whether the file has that line already, and not from the earlier edit."""
    return file.lines.count(line) > cause.new.count(line)


def _strands_uses(file: EditedFile, scopes: Scopes, edit: LineEdit, removed: list[str]) -> bool:
    """Whether it takes out a declaration that other lines rely on."""
    for at in range(edit.start, edit.end):
        for found in re.finditer(r"\w+", file.lines[at]):
            is_used = found[0] in removed and len(file.places(found[0])) > 1
            if is_used and scopes.at(at, found.start(), len(found[0])).binds:
                return True
    return False


def _shape(line: str) -> str:
    """What is left of a line without its names and literals."""
    return re.sub(r"""\s|"[^"]*"|'[^']*'|\w+""", "", line)


def _is_alike(change: TokenChange, hunk: Hunk) -> bool:
    return change == TokenChange.of(hunk.old, hunk.new)


def _turns_back(hunks: tuple[Hunk, ...], line: int) -> bool:
    """Whether the user has been working in one direction, and `line` is in the other."""
    lines = [each.start for each in hunks]
    is_going_down, is_going_up = lines == sorted(lines, reverse=True), lines == sorted(lines)
    return is_going_down if line < lines[0] else is_going_up


def _changed_words(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[list[str], list[str]]:
    before, after = words_in(old), words_in(new)
    return (
        [each for each in before if before.count(each) > after.count(each)],
        [each for each in after if after.count(each) > before.count(each)],
    )


def _place(
    scopes: Scopes, line: int, text: tuple[str, ...], other: tuple[str, ...], words: list[str]
) -> Occurrence:
    """The first of `words` in the first line of `text`, or else where that differs from `other`."""
    first = "".join(text[:1])
    if words and (found := re.search(rf"\b{words[0]}\b", first)):
        return scopes.at(line, found.start(), len(words[0]))
    column = min(shared_start(first, "".join(other[:1])), len(first) - 1)
    return scopes.at(line, max(column, len(indentation(first))))


def _share_of(cause: Hunk, removed: list[str], added: list[str]) -> float:
    """How many of the words that the earlier edit changed this one changes too."""
    wanted = {word for side in _changed_words(cause.old, cause.new) for word in side}
    return len(wanted.intersection(removed + added)) / len(wanted) if wanted else 1.0


def _names(
    file: EditedFile,
    scopes: Scopes,
    edit: LineEdit,
    here: Occurrence,
    there: Occurrence,
    removed: list[str],
    added: list[str],
) -> Evidence:
    def untouched(word: str) -> int:
        return sum(
            not any(e.start <= at < e.end for e in file.hunks) for at, _ in file.places(word)
        )

    evidence: Evidence = {}
    old = min(removed, key=untouched, default=None)
    new = min(added, key=untouched, default=None)
    old_here, old_there = (scopes.declaration(old, e) if old else None for e in (here, there))
    new_here, new_there = (scopes.declaration(new, e) if new else None for e in (here, there))
    if old:
        kept = any(e.start <= at < e.end for e in file.hunks for at, _ in file.places(old))
        evidence |= {
            "removes_word": 1.0,
            "old_word_uses": math.log1p(untouched(old)),
            "old_word_length": math.log(len(old)),
            "old_word_was_kept": kept,
            "old_is_undeclared": old_here is None,
            "old_is_shadowed": old_here is not None and old_here.scopes[0] not in there.scopes,
        }
    if new:
        is_declared_by_edit = new_here and any(e.start <= new_here.line < e.end for e in file.hunks)
        evidence |= {
            "adds_word": 1.0,
            "new_word_uses": math.log1p(untouched(new)),
            "new_word_is_unseen": not file.places(new),
            "new_is_out_of_scope": new_there is not None and new_here is None,
            "new_was_just_declared": bool(is_declared_by_edit),
        }
    if old and new:
        is_unique = not untouched(new)
        evidence |= {
            "is_orphan": old_here is None and new_here is not None and new_here == new_there,
            "is_same_variable": is_unique and not new_there and old_here == old_there is not None,
            "both_are_declared": old_here is not None and new_here is not None,
            "is_one_word": len({*removed}) == len({*added}) == 1 and len(edit.lines) == 1,
            "is_number": old.isdigit() and new.isdigit(),
        }
    return evidence
