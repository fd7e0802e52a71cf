"""Finishing the rename of something that the file declares, at every place that refers to it."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ghostfill.engine.next_edit.edited_file import (
    Candidate,
    EditedFile,
    EditSource,
    changed_lines,
)
from ghostfill.engine.next_edit.sources.cases import parts_of, renamed
from ghostfill.grammars.symbols.roles import Role
from ghostfill.grammars.symbols.scopes import Occurrence
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.tokens import differences, tokenize, words_in

_MOST_LINES = 6
_OWN = re.compile(r"\b(?:self|this|cls)(?:\.|->)\Z")


@dataclass(frozen=True)
class Rename:
    old: str
    new: str
    cause: Hunk
    # The places that refer to what is renamed, and still have its old name.
    left: list[Occurrence]
    declaration: Occurrence
    # Whether the user has renamed several things of that name, so that others may follow.
    is_repeated: bool

    def allows(self, file: EditedFile, edit: Hunk) -> bool:
        """Whether another source's edit does to the old name only what the rename does."""
        before, after = words_in(edit.old), words_in(edit.new)
        taken = before.count(self.old) - after.count(self.old)
        there = (e for e in file.scopes.occurrences(self.old) if edit.start <= e.line < edit.end)
        due = sum(self.is_repeated or not each.is_code or each in self.left for each in there)
        return taken <= min(due, max(after.count(self.new) - before.count(self.new), 0))


def renames_under_way(file: EditedFile) -> Iterator[Rename]:
    made = defaultdict[tuple[str, str], list[tuple[Hunk, Occurrence]]](list)
    for hunk in file.hunks:
        for names, place in _renames_in(file, hunk):
            made[names].append((hunk, place))
    for (old, new), examples in made.items():
        cause, places = examples[0][0], [each for _, each in examples]
        if declaration := _declaration(file, old, new, places):
            left = [e for e in file.scopes.occurrences(old) if _refers(file, old, e, declaration)]
            is_repeated = any(declaration.scopes[0] not in each.scopes for each in places)
            yield Rename(old, new, cause, left, declaration, is_repeated)


def renamed_uses(file: EditedFile, renames: list[Rename]) -> Iterator[Candidate]:
    """Each line gets all the renames that are under way."""
    names = {place: (each.old, each.new) for each in renames for place in each.left}
    for rename in renames:
        variants = {} if rename.left else _variants(file, rename)
        places, everywhere = rename.left or list(variants), variants | names
        for at in file.nearest((each.line for each in places), _MOST_LINES):
            line, here = file.lines[at], [each for each in places if each.line == at]
            for each in sorted((e for e in everywhere if e.line == at), key=lambda e: -e.column):
                old, new = everywhere[each]
                line = line[: each.column] + new + line[each.column + len(old) :]
            kind = "rename_variant" if variants else _kind(file, rename, here)
            yield Candidate(
                file.hunk(at, at + 1, line), EditSource.RENAME, {kind: 1.0}, rename.cause
            )


def _kind(file: EditedFile, rename: Rename, places: list[Occurrence]) -> str:
    # What is imported in place of something else need not have the same members or arguments.
    if rename.declaration.role is Role.IMPORT:
        return "rename_import"
    return "rename" if any(_is_own(file, each) for each in places) else "rename_other_receiver"


def _is_own(file: EditedFile, place: Occurrence) -> bool:
    """Whether the name is this file's own. For a member, only `self` or `this` shows that."""
    lead = file.lines[place.line][: place.column]
    return place.binds or not place.is_member or _OWN.search(lead) is not None


def _renames_in(file: EditedFile, hunk: Hunk) -> Iterator[tuple[tuple[str, str], Occurrence]]:
    """The old and the new name at each place, on the lines where nothing else has changed."""
    for line, before, after in changed_lines(hunk) if len(hunk.old) == len(hunk.new) else ():
        old, new = tokenize(before), tokenize(after)
        found = differences(old, new)
        names, *others = {("".join(old[a:b]), "".join(new[c:d])) for a, b, c, d in found}
        if not others and all(map(str.isidentifier, names)) and file.line(line) == after:
            places = (
                file.scopes.at(line, len("".join(new[: e.new_start])), len(names[1])) for e in found
            )
            yield from ((names, each) for each in places if each.is_name)


def _declaration(file: EditedFile, old: str, new: str, made: list[Occurrence]) -> Occurrence | None:
    """The declaration that is being renamed. None if the new name belongs to another one."""
    place = made[0]
    if declared := file.scopes.declaration(new, place):
        return declared if declared in made else None
    is_own = _is_own(file, place)
    is_fresh = all(each in made or not each.is_name for each in file.scopes.occurrences(new))
    declared = file.scopes.declaration(old, place)
    return (
        declared if is_own and is_fresh and declared and declared.role is not Role.IMPORT else None
    )


def _refers(file: EditedFile, name: str, use: Occurrence, declaration: Occurrence) -> bool:
    if not (use.is_name and file.scopes.may_refer(use, declaration)):
        return False
    own = file.scopes.declaration(name, use)
    is_shadowed = own is not None and own.scopes[0] not in declaration.scopes
    return declaration.scopes[0] in use.scopes and not is_shadowed


def _variants(file: EditedFile, rename: Rename) -> dict[Occurrence, tuple[str, str]]:
    """The same name in other styles, where this file declares that too."""
    old, new, scope = rename.old, rename.new, rename.declaration.scopes[0]
    parts, found = (parts_of(old), parts_of(new)), {}
    # One word, such as `user`, is a part of many names that have nothing to do with it.
    around = r"\w{0,40}" if len(parts[0]) > 1 else "_*"
    pattern = rf"(?i)\b{around}{'_?'.join(parts[0])}{around}\b"
    spellings = re.findall(pattern, file.string) if parts[0] else ()
    for name in dict.fromkeys(spellings):
        if name not in (old, new) and (other := renamed(name, *parts)) != name:
            for each in file.scopes.occurrences(name):
                declared = file.scopes.declaration(name, each) if each.is_name else None
                if declared and declared.role is Role.DECLARATION and scope in declared.scopes:
                    found[each] = name, other
    return found
