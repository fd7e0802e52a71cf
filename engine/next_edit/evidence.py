"""Measuring a candidate against the file and its latest edits, whichever source it comes from."""

import math
import re
from collections import Counter

from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, Evidence, changed_lines
from ghostfill.grammars.symbols.roles import Role
from ghostfill.grammars.symbols.scopes import Occurrence
from ghostfill.grammars.text.edit import Hunk, shared_start
from ghostfill.grammars.text.tokens import (
    TokenChange,
    differences,
    indentation,
    similarity,
    tokenize,
    words_in,
)


def measure(file: EditedFile, candidate: Candidate, source: EditedFile) -> Evidence:
    """`source` has the edit that the candidate follows from. It may be the same file."""
    edit, latest = candidate.edit, source.hunks[0]
    cause, old, change = candidate.cause or latest, "".join(edit.old), TokenChange.of(edit)
    before, after = Counter(words_in(edit.old)), Counter(words_in(edit.new))
    removed, added = list(before - after), list(after - before)
    at, cause_old, cause_new = max(
        changed_lines(cause) or [(cause.start, "", "")], key=lambda each: similarity(each[1], old)
    )
    here = _place(file, edit.start, "".join(edit.old[:1]), "".join(edit.new[:1]), removed)
    growth, own_copies = len(edit.new) - len(edit.old), cause.new * (source is file)
    has_same_shape = bool(cause_old) and _shape(cause_old) == _shape(old)
    evidence = {
        "age": math.log1p(source.hunks.index(cause)),
        "is_on_edited_line": any(e.start < edit.end and edit.start < e.new_end for e in file.hunks),
        "is_in_string": here.role is Role.STRING,
        "is_in_comment": here.role is Role.COMMENT,
        "is_declaration": here.role is Role.DECLARATION,
        "is_import": here.role is Role.IMPORT,
        "has_same_shape": has_same_shape,
        "repeats_change": math.log1p(sum(change == TokenChange.of(each) for each in source.hunks)),
        "cause_similarity": similarity(cause_old, cause_new) if cause_old else 0.0,
        "line_growth": math.copysign(math.log1p(abs(growth)), growth),
        "changes_no_word": not (removed or added),
        "new_line_exists": any(file.lines.count(e) > own_copies.count(e) for e in edit.new[:1]),
        "old_line_copies": math.log(sum(map(file.lines.count, edit.old[:1])) or 1),
        "latest_is_alike": change == TokenChange.of(latest),
    }
    there = _place(source, at, source.line(at), cause_old, added)
    if source is not file:
        return (
            evidence
            | _of_words(file, removed, added)
            | _of_source(source, edit, there, removed, added)
        )
    starts = [each.start for each in file.hunks]
    is_adjacent = edit.start == latest.new_end or edit.end == latest.start
    position = {
        "distance": math.log1p(abs(edit.start - latest.start)),
        "is_above": edit.start < latest.start,
        "turns_back": len(starts) > 1 and _turns_back(starts, edit.start),
        "is_between_edits": min(starts) < edit.start < max(starts),
        "is_in_same_function": here.scopes[0] is not None and here.scopes[0] == there.scopes[0],
        "is_adjacent": is_adjacent,
        "is_parallel": has_same_shape and is_adjacent,
    }
    return evidence | position | _of_words(file, removed, added)


def _of_source(
    source: EditedFile, edit: Hunk, cause: Occurrence, removed: list[str], added: list[str]
) -> Evidence:
    """Whether the user left such text alone in the file that they changed, among other things."""
    old, new = (tokenize("\n".join(each)) for each in (edit.old, edit.new))
    pieces = ("".join(old[max(e.start - 1, 0) : e.end + 1]).strip() for e in differences(old, new))
    words = _of_words(source, removed, added)
    return {
        "old_word_uses_in_source": words["old_word_uses"],
        "old_word_was_kept_in_source": words["old_word_was_kept"],
        "old_text_in_source": math.log1p(min(map(source.string.count, pieces), default=0)),
        "cause_is_declaration": cause.role is Role.DECLARATION,
        "cause_is_text": not cause.is_code,
    }


def _of_words(file: EditedFile, removed: list[str], added: list[str]) -> Evidence:
    """About the rarest word that the candidate removes, and the rarest that it adds."""
    edited = Counter(words_in(map(file.line, set[int]().union(*map(_new_lines, file.hunks)))))

    def untouched(word: str) -> int:
        return len(file.places(word)) - edited[word]

    old, new = (min(each, key=untouched, default="") for each in (removed, added))
    return {
        "removes_word": bool(old),
        "old_word_uses": math.log1p(max(untouched(old), 0)) if old else 0.0,
        "old_word_was_kept": edited[old] > 0,
        "new_word_is_unseen": bool(new) and not file.places(new),
        "is_number": old.isdigit() and new.isdigit(),
    }


def _new_lines(hunk: Hunk) -> range:
    return range(hunk.start, hunk.new_end)


def _shape(line: str) -> str:
    """What is left of a line without its names and literals."""
    return re.sub(r"""\s|"[^"]*"|'[^']*'|\w+""", "", line)


def _turns_back(starts: list[int], line: int) -> bool:
    """Whether the user has been working in one direction, and `line` is in the other."""
    return starts == sorted(starts, reverse=line < starts[0])


def _place(file: EditedFile, line: int, text: str, other: str, words: list[str]) -> Occurrence:
    """The first of `words` in `text`, or else where `text` differs from `other`."""
    if words and (found := re.search(rf"\b{words[0]}\b", text)):
        return file.scopes.at(line, found.start(), len(words[0]))
    column = min(shared_start(text, other), len(text) - 1)
    return file.scopes.at(line, max(column, len(indentation(text))))
