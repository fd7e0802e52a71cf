"""Finishing the rename of something that the file declares, at every place that refers to it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from ghostfill.grammars.edits.model import Candidate, EditedFile, Hunk, LineEdit, Source
from ghostfill.grammars.edits.repeats.cases import parts_of, renamed
from ghostfill.grammars.edits.scopes import Occurrence, Role, Scope, Scopes
from ghostfill.grammars.edits.tokens import differences, tokenize

_MOST_LINES = 6
_OWN = re.compile(r"\b(?:self|this|cls)(?:\.|->)\Z")


def renames(file: EditedFile, scopes: Scopes) -> Iterator[Candidate]:
    made = defaultdict[tuple[str, str], list[tuple[Hunk, Occurrence]]](list)
    for hunk in file.hunks:
        for names, place in _renames_in(file, scopes, hunk):
            made[names].append((hunk, place))
    for (old, new), examples in made.items():
        cause, places = examples[0][0], [each for _, each in examples]
        declaration = _declaration(file, scopes, old, new, places)
        if declaration is None:
            continue
        found = [e for e in scopes.occurrences(old) if _refers(scopes, old, e, declaration)]
        if found:
            yield from _replaced(file, cause, dict.fromkeys(found, (old, new)), "rename")
        else:
            variants = _variants(file, scopes, old, new, declaration.scopes[0])
            yield from _replaced(file, cause, variants, "rename_variant")


def _renames_in(
    file: EditedFile, scopes: Scopes, hunk: Hunk
) -> Iterator[tuple[tuple[str, str], Occurrence]]:
    """The old and the new name at each place, on the lines where nothing else has changed."""
    for line, before, after in hunk.pairs if len(hunk.old) == len(hunk.new) else ():
        old, new = tokenize(before), tokenize(after)
        found = differences(old, new)
        names, *others = {("".join(old[a:b]), "".join(new[c:d])) for a, b, c, d in found}
        if not others and all(map(str.isidentifier, names)) and file.line(line) == after:
            places = (
                scopes.at(line, len("".join(new[: e.new_start])), len(names[1])) for e in found
            )
            yield from ((names, each) for each in places if each.is_name)


def _declaration(
    file: EditedFile, scopes: Scopes, old: str, new: str, made: list[Occurrence]
) -> Occurrence | None:
    """Of what is being renamed. None if the user is turning to something else that exists."""
    place = made[0]
    if declared := scopes.declaration(new, place):
        return declared if declared in made else None
    # Only its receiver tells that a member is this file's own.
    is_own = not place.is_member or _OWN.search(file.lines[place.line][: place.column])
    is_fresh = all(each in made or not each.is_name for each in scopes.occurrences(new))
    declared = scopes.declaration(old, place)
    return (
        declared if is_own and is_fresh and declared and declared.role is not Role.IMPORT else None
    )


def _refers(scopes: Scopes, name: str, use: Occurrence, declaration: Occurrence) -> bool:
    if not (use.is_name and scopes.may_refer(use, declaration)):
        return False
    own = scopes.declaration(name, use)
    is_shadowed = own is not None and own.scopes[0] not in declaration.scopes
    return declaration.scopes[0] in use.scopes and not is_shadowed


def _variants(
    file: EditedFile, scopes: Scopes, old: str, new: str, scope: Scope
) -> dict[Occurrence, tuple[str, str]]:
    """The same name in other styles, where this file declares that too."""
    parts, found = (parts_of(old), parts_of(new)), {}
    # One word, such as `user`, is a part of many names that have nothing to do with it.
    around = r"\w{0,40}" if len(parts[0]) > 1 else "_*"
    pattern = rf"(?i)\b{around}{'_?'.join(parts[0])}{around}\b"
    spellings = re.findall(pattern, file.text) if parts[0] else ()
    for name in dict.fromkeys(spellings):
        if name not in (old, new) and (other := renamed(name, *parts)) != name:
            for each in scopes.occurrences(name):
                declared = scopes.declaration(name, each) if each.is_name else None
                if declared and declared.role is Role.DECLARATION and scope in declared.scopes:
                    found[each] = name, other
    return found


def _replaced(
    file: EditedFile, cause: Hunk, places: dict[Occurrence, tuple[str, str]], kind: str
) -> Iterator[Candidate]:
    for at in file.nearest((each.line for each in places), _MOST_LINES):
        line = file.lines[at]
        for each in sorted((e for e in places if e.line == at), key=lambda e: -e.column):
            old, new = places[each]
            line = line[: each.column] + new + line[each.column + len(old) :]
        yield Candidate(LineEdit(at, at + 1, (line,)), Source.RENAME, {kind: 1.0}, cause)
