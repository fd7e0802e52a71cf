"""Telling a rename from the user's edits, and finishing it at each reference."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ghostfill.engine.documents.refactorings import Refactoring
from ghostfill.engine.next_edit.edited_file import EditedFile, changed_lines
from ghostfill.grammars.symbols.bindings.references import Reference, letters_of
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.tokens import differences

_SHORTHAND_END = re.compile(r"[ \t]*:| as ")
_ASSIGNS = re.compile(r"[\w, ]*:?= ")
_LOOKBEHIND = 8


class Swap(NamedTuple):
    """A name that the user has put in the place of another."""

    offset: int
    # Whether anything else has changed on its line.
    has_companions: bool


def swaps_in(file: EditedFile) -> dict[tuple[str, str], list[Swap]]:
    """By the old and the new name, the latest first."""
    token = re.compile(rf"[{letters_of(file.language)}]+|\s+|.")
    name = re.compile(rf"(?!\d)[{letters_of(file.language)}]+")
    found = defaultdict[tuple[str, str], list[Swap]](list)
    # Where lines have come or gone, two that look alike need not be the same line.
    in_place = (each for each in file.hunks if len(each.old) == len(each.new))
    for line, before, after in (each for hunk in in_place for each in changed_lines(hunk)):
        old, new = tuple(token.findall(before)), tuple(token.findall(after))
        made = differences(old, new) if file.line(line) == after else ()
        pairs = [("".join(old[a:b]), "".join(new[c:d])) for a, b, c, d in made]
        for each, pair in zip(made, pairs, strict=True):
            # With another value too, it is another variable.
            is_new = len(set(pairs)) > 1 and _ASSIGNS.match("".join(new[each.new_end :]))
            if all(map(name.fullmatch, pair)) and not is_new:
                offset = file.offset(line, len("".join(new[: each.new_start])))
                found[pair].append(Swap(offset, len(set(pairs)) > 1))
    return found


def undone(text: str, old: str, new: str, swaps: list[Swap]) -> str:
    for offset in sorted({each.offset for each in swaps}, reverse=True):
        text = Edit(offset, new, old).apply(text)
    return text


def renaming_edits(rename: Refactoring, key: str) -> Iterator[Edit[str]]:
    """For each reference in one document that still has the old name."""
    old, new, file = rename.query.old, rename.query.new, rename.files.get(key)
    for at, each in zip(file.places.offsets, file.references, strict=True) if file else ():
        if file and at is not None and _is_pending(file.places.text, at, old, each):
            yield Edit(at, old, each.before + new + each.after)


def is_name_at(text: str, at: int | None, name: str) -> bool:
    return at is not None and bool(re.compile(rf"(?<!\w){re.escape(name)}(?!\w)").match(text, at))


def _is_pending(text: str, at: int, old: str, reference: Reference) -> bool:
    # A shorthand that has been spelled out still holds the old name, in its other meaning.
    lead = text[max(at - _LOOKBEHIND, 0) : at].rstrip(" ")
    is_spelled_out = lead.endswith((":", " as")) or _SHORTHAND_END.match(text, at + len(old))
    is_shorthand = bool(reference.before or reference.after)
    return is_name_at(text, at, old) and not (is_shorthand and is_spelled_out)
