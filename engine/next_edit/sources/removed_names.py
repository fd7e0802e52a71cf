"""The uses that a removed declaration leaves behind."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, EditSource
from ghostfill.engine.next_edit.list_items import removal_of
from ghostfill.grammars.symbols.imports.languages import read_source
from ghostfill.grammars.symbols.nodes import items_of
from ghostfill.grammars.symbols.roles import Role
from ghostfill.grammars.symbols.scopes import Occurrence
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.tokens import words_in

LATEST_HUNKS = 3
_MOST_NAMES, _MOST_USES, _MOST_SUCCESSORS = 6, 3, 2


def leftover_uses(file: EditedFile) -> Iterator[Candidate]:
    for hunk, name, uses in orphans(file):
        successors = _successors(file)
        for at in file.nearest((each.line for each in uses), _MOST_USES):
            line, word = file.lines[at], rf"(?<![\w.]){name}\b"
            # A declaration that gave way to another leaves uses to change, and not to delete.
            is_replaced = not set(words_in(hunk.new)).isdisjoint(successors)
            edits = [] if is_replaced else [("leftover_deleted", file.hunk(at, at + 1))]
            for successor in successors[:_MOST_SUCCESSORS]:
                # `six.items` becomes `items`, once that is imported by itself.
                unqualified = re.sub(rf"{word}(?:\.|::)(?={successor}\b)", "", line)
                new = unqualified if unqualified != line else re.sub(word, successor, line)
                kind = "leftover_unqualified" if unqualified != line else "leftover_replaced"
                edits.append((kind, file.hunk(at, at + 1, new)))
            if item := _as_item(file, next(e for e in uses if e.line == at), name):
                edits.append(("leftover_item", item))
            for kind, edit in edits:
                yield Candidate(edit, EditSource.REMOVED_NAME, {kind: 1.0}, hunk)


def orphans(file: EditedFile) -> Iterator[tuple[Hunk, str, list[Occurrence]]]:
    """Each name that an edit has left undeclared, with the uses that are left."""
    for hunk in file.hunks[:LATEST_HUNKS]:
        undeclared = {
            name: uses
            for name in removed_words(hunk)
            if (uses := [e for e in file.scopes.occurrences(name) if _is_undeclared(file, name, e)])
        }
        if undeclared and (before := file.before(hunk)):
            earlier, lines = before.scopes, range(hunk.start, hunk.end)
            for name, uses in undeclared.items():
                found = (
                    e
                    for e in earlier.occurrences(name)
                    if e.line in lines and _declares(before, name, e)
                )
                if declaration := next(found, None):
                    # Where a function starts identifies it, since the edit may have moved its end.
                    scope = declaration.scopes[0]
                    inside = [e for e in uses if not scope or _starts(e).count(scope[0])]
                    yield from [(hunk, name, inside)] if inside else []


def removed_words(hunk: Hunk) -> list[str]:
    kept = set(words_in(hunk.new))
    removed = (each for each in words_in(hunk.old) if each not in kept and not each[0].isdigit())
    return list(dict.fromkeys(removed))[:_MOST_NAMES]


def _declares(file: EditedFile, name: str, place: Occurrence) -> bool:
    """An import declares only the names that it brings in, and not the modules on the way."""
    if place.role is not Role.IMPORT or file.parsed is None:
        return place.binds
    return any(each.name == name for each in read_source("", file.parsed).imports)


def _is_undeclared(file: EditedFile, name: str, use: Occurrence) -> bool:
    return use.role is Role.USE and file.scopes.declaration(name, use) is None


def _starts(occurrence: Occurrence) -> list[int]:
    return [each[0] for each in occurrence.scopes if each]


def _successors(file: EditedFile) -> list[str]:
    """The names that the latest edits have declared, the least used first."""
    declared = [
        name
        for name in sorted(file.added_words)[: 4 * _MOST_NAMES]
        if any(e.binds and file.is_edited(e.line) for e in file.scopes.occurrences(name))
    ]
    return sorted(declared, key=lambda name: len(file.places(name)))


def _as_item(file: EditedFile, use: Occurrence, name: str) -> Hunk | None:
    """Drops the argument or the list item that only passes the name on."""
    end = file.byte_at(use.line, use.column + len(name))
    for node, parent in pairwise(file.nodes_at(use.line, use.column, len(name))[:3]):
        is_list = any(each.type == "," for each in parent.children)
        if is_list and node.end_byte == end and node in items_of(parent):
            return removal_of(file, parent, node)
    return None
