"""This module looks up the signatures of the names that a file imports and uses."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from ghostfill.daemon.workspace.index import (
    WORD,
    Index,
    IndexedFile,
    module_key,
    module_names,
    name_key,
)
from ghostfill.daemon.workspace.surroundings import PathAndText, Surroundings
from ghostfill.grammars.symbols.outline import Definition
from ghostfill.grammars.text.edit import shared_start

_MEMBERS = 8
_USED_NAMES = 3
_IMPORTED_NAMES = 12
_NEAR_LINES = 8
# How strongly the ranking favours members whose name appears in many files.
_POPULARITY_WEIGHT = 0.1
_MOST_IMPORTED_WORDS = 80
# Of the files that may define a name, rank this many and read the outlines of the best few.
_FILES_RANKED, _FILES_OPENED = 200, 4
_SUBWORD = re.compile(r"[A-Z]?[a-z]{3,}")
_PRIVATE = re.compile(r"_(?!_init__)|private ")

_Found = tuple[IndexedFile, Definition]


class Signatures:
    def __init__(self, index: Index, here: Surroundings) -> None:
        self._index = index
        self._here = here
        self._outlines: dict[str, list[Definition]] = {}
        self._emitted: set[tuple[str, int]] = set()

    def of_receiver(self) -> list[PathAndText]:
        members = self.members_of(receiver) if (receiver := self._here.receiver) else []
        return self._snippets(self._top_members(members, _MEMBERS))

    def members_of(self, receiver: bytes) -> list[_Found]:
        types = self._here.types_of(receiver)
        found = (self._members_of_type(each) or self._members_of_module(each) for each in types)
        return next(filter(None, found), [])

    def of_used_names(self) -> list[PathAndText]:
        """Return signatures of the calls on the cursor's line, then of imports used nearby."""
        here, imported = self._here, set(self._here.imported_words)
        calls = re.findall(rb"(\w{3,})\(", here.line)
        near = WORD.findall(b"\n".join([here.line, *here.lines_above[:_NEAR_LINES]]))
        names = [each.decode() for each in reversed(calls)]
        names += [each.decode() for each in near if each.decode() in imported]
        found = filter(None, map(self._definition, dict.fromkeys(names)))
        return self._snippets(islice(found, _USED_NAMES))

    def of_unused_imports(self) -> list[PathAndText]:
        """Return signatures of unused imports, which the user is likely to type soon."""
        unused = self._here.unused_imports[-_MOST_IMPORTED_WORDS:]
        found = filter(None, (self._definition(each, is_member=False) for each in unused))
        return self._snippets(islice(found, _USED_NAMES))

    def of_imports(self) -> list[PathAndText]:
        words = self._here.imported_words[-_MOST_IMPORTED_WORDS:]
        found: list[_Found] = []
        for name in words:
            if len(found) < _IMPORTED_NAMES and (each := self._definition(name, is_member=False)):
                members = self._members_of_type(name) if each[1].is_type else []
                found += [each, *self._top_members(members, _MEMBERS // 2)]
        modules = [each for name in words for each in self._members_of_module(name)]
        return self._snippets([*found, *self._top_members(modules, _MEMBERS)])

    def _definition(self, name: str, *, is_member: bool = True) -> _Found | None:
        for file in self._nearest(self._index.containing(name_key(name))):
            for each in self._outline(file):
                is_right = each.name == name and (is_member or not each.owner)
                if is_right and "require(" not in each.signature and self._is_reachable(file):
                    return file, each
        return None

    def _members_of_type(self, name: str) -> list[_Found]:
        files = self._nearest(self._index.containing(name_key(name)))
        found = [
            (file, each) for file in files for each in self._outline(file) if each.owner == name
        ]
        # Two packages may each have a type of this name.
        folder = found and os.path.dirname(found[0][0].path)
        return [each for each in found if os.path.dirname(each[0].path) == folder]

    def _members_of_module(self, name: str) -> list[_Found]:
        if not any(name.encode() in each for each in self._here.imports):
            return []
        candidates = self._index.containing(module_key(name))
        files = [each for each in candidates if name in module_names(each.path)]
        named = [each for each in files if module_names(each.path)[0] == name]
        chosen = self._nearest(named)[:1] or self._nearest(files)
        return [(file, each) for file in chosen for each in self._outline(file) if not each.owner]

    def _top_members(self, members: list[_Found], count: int) -> list[_Found]:
        """Rank by typed prefix, then visibility, then overlap with nearby words and popularity."""
        typed = re.split(rb"\W", self._here.line)[-1].decode()

        def likelihood(found: _Found) -> tuple[bool, bool, float]:
            name, signature = found[1].name, found[1].signature
            subwords = _subwords(signature)
            shared = len(subwords & self._near_subwords) / (len(subwords) + 2)
            shared -= _POPULARITY_WEIGHT * self._index.idf(name.encode())
            return (
                name.startswith(typed),
                not (_PRIVATE.match(name) or _PRIVATE.match(signature)),
                shared,
            )

        return sorted(members, key=likelihood, reverse=True)[:count]

    @cached_property
    def _near_subwords(self) -> set[str]:
        here = self._here
        near = (here.line, *here.lines_above[:_NEAR_LINES], here.suffix[:200])
        return _subwords(b" ".join(near).decode(errors="ignore"))

    def _nearest(self, files: Iterable[IndexedFile]) -> list[IndexedFile]:
        """Return the best few files: reachable first, then named by imports, then closest."""
        imported = set(self._here.imported_words)

        def nearness(file: IndexedFile) -> tuple[bool, int, int]:
            named = imported.intersection(re.split(r"[/.]", file.path)[:-1])
            shared = shared_start(file.path.split("/"), self._here.path.split("/"))
            return self._is_reachable(file), len(named), shared

        usable = islice(filter(self._here.is_usable, files), _FILES_RANKED)
        return sorted(usable, key=nearness, reverse=True)[:_FILES_OPENED]

    def _is_reachable(self, file: IndexedFile) -> bool:
        """Return whether `file` is in the same folder, or an import names it or its folder."""
        imports = b" ".join(self._here.imports).decode(errors="ignore")
        is_neighbour = os.path.dirname(file.path) == os.path.dirname(self._here.path)
        return is_neighbour or any(name in imports for name in module_names(file.path))

    def _outline(self, file: IndexedFile) -> list[Definition]:
        if file.path not in self._outlines:
            self._outlines[file.path] = file.definitions()
        return self._outlines[file.path]

    def _snippets(self, found: Iterable[_Found]) -> list[PathAndText]:
        lines: dict[str, list[str]] = {}
        for file, each in found:
            if (file.path, each.start) not in self._emitted:
                self._emitted.add((file.path, each.start))
                indent = "    " if each.owner and each.owner not in each.signature else ""
                lines.setdefault(file.path, []).append(indent + each.signature)
        return [(path, "\n".join(each)) for path, each in lines.items()]


def _subwords(text: str) -> set[str]:
    return {each.lower() for each in _SUBWORD.findall(text)}
