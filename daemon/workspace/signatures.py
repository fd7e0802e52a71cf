"""The signatures of what a file imports and uses, from the files that define it."""

import os
import re
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from ghostfill.daemon.workspace.index import WORD, File, Index, defining, module_names, naming
from ghostfill.daemon.workspace.surroundings import Piece, Surroundings
from ghostfill.grammars.parsing.outline import Definition
from ghostfill.grammars.text import shared_start

_MEMBERS = 8
_USED_NAMES = 3
_IMPORTED_NAMES = 12
_NEAR_LINES = 8
# How much it counts that many files use a member.
_POPULARITY = 0.1
_MOST_IMPORTED_WORDS = 80
# Of the files that may define a name, the likeliest few are opened.
_FILES_LOOKED_AT, _FILES_OPENED = 200, 4
_PART = re.compile(r"[A-Z]?[a-z]{3,}")
_PRIVATE = re.compile(r"_(?!_init__)|private ")

_Found = tuple[File, Definition]


class Signatures:
    def __init__(self, index: Index, here: Surroundings) -> None:
        self._index = index
        self._here = here
        self._outlines: dict[str, list[Definition]] = {}
        self._given: set[tuple[str, int]] = set()

    def of_receiver(self) -> list[Piece]:
        for name in self._here.receiver_types():
            members = self._members_of_type(name) or self._members_of_module(name)
            if members:
                return self._pieces(self._likeliest(members, _MEMBERS))
        return []

    def of_used_names(self) -> list[Piece]:
        """Calls on the cursor's line come first, and then what the lines above use."""
        here, imported = self._here, set(self._here.imported_words)
        calls = re.findall(rb"(\w{3,})\(", here.line)
        near = WORD.findall(b"\n".join([here.line, *here.lines_above[:_NEAR_LINES]]))
        names = [each.decode() for each in reversed(calls)]
        names += [each.decode() for each in near if each.decode() in imported]
        found = filter(None, map(self._definition, dict.fromkeys(names)))
        return self._pieces(islice(found, _USED_NAMES))

    def of_unused_imports(self) -> list[Piece]:
        """What is imported and not used yet is likely to come."""
        unused = self._here.unused_imports[-_MOST_IMPORTED_WORDS:]
        found = filter(None, (self._definition(each, is_member=False) for each in unused))
        return self._pieces(islice(found, _USED_NAMES))

    def of_imports(self) -> list[Piece]:
        words = self._here.imported_words[-_MOST_IMPORTED_WORDS:]
        found: list[_Found] = []
        for name in words:
            if len(found) < _IMPORTED_NAMES and (each := self._definition(name, is_member=False)):
                members = self._members_of_type(name) if each[1].is_type else []
                found += [each, *self._likeliest(members, _MEMBERS // 2)]
        modules = [each for name in words for each in self._members_of_module(name)]
        return self._pieces([*found, *self._likeliest(modules, _MEMBERS)])

    def _definition(self, name: str, *, is_member: bool = True) -> _Found | None:
        for file in self._nearest(self._index.having(defining(name))):
            for each in self._outline(file):
                is_right = each.name == name and (is_member or not each.owner)
                if is_right and "require(" not in each.signature and self._is_reachable(file):
                    return file, each
        return None

    def _members_of_type(self, name: str) -> list[_Found]:
        files = self._nearest(self._index.having(defining(name)))
        found = [
            (file, each) for file in files for each in self._outline(file) if each.owner == name
        ]
        # Two packages may each have a type of this name.
        folder = found and os.path.dirname(found[0][0].path)
        return [each for each in found if os.path.dirname(each[0].path) == folder]

    def _members_of_module(self, name: str) -> list[_Found]:
        if not any(name.encode() in each for each in self._here.imports):
            return []
        files = [e for e in self._index.having(naming(name)) if name in module_names(e.path)]
        named = [each for each in files if module_names(each.path)[0] == name]
        chosen = self._nearest(named)[:1] or self._nearest(files)
        return [(file, each) for file in chosen for each in self._outline(file) if not each.owner]

    def _likeliest(self, members: list[_Found], count: int) -> list[_Found]:
        """Those that go on from what is typed, are like the words nearby, or are popular."""
        typed = re.split(rb"\W", self._here.line)[-1].decode()

        def likelihood(found: _Found) -> tuple[bool, bool, float]:
            name, signature = found[1].name, found[1].signature
            parts = _parts(signature)
            shared = len(parts & self._near_parts) / (len(parts) + 2)
            shared -= _POPULARITY * self._index.rarity(name.encode())
            return (
                name.startswith(typed),
                not (_PRIVATE.match(name) or _PRIVATE.match(signature)),
                shared,
            )

        return sorted(members, key=likelihood, reverse=True)[:count]

    @cached_property
    def _near_parts(self) -> set[str]:
        here = self._here
        near = (here.line, *here.lines_above[:_NEAR_LINES], here.suffix[:200])
        return _parts(b" ".join(near).decode(errors="ignore"))

    def _nearest(self, files: Iterable[File]) -> list[File]:
        """First those that the imports name, then those nearby."""
        imported = set(self._here.imported_words)

        def nearness(file: File) -> tuple[bool, int, int]:
            named = imported.intersection(re.split(r"[/.]", file.path)[:-1])
            shared = shared_start(file.path.split("/"), self._here.path.split("/"))
            return self._is_reachable(file), len(named), shared

        kin = islice(filter(self._here.is_kin, files), _FILES_LOOKED_AT)
        return sorted(kin, key=nearness, reverse=True)[:_FILES_OPENED]

    def _is_reachable(self, file: File) -> bool:
        """In the same folder, or with a part of its path among the imports."""
        imports = b" ".join(self._here.imports).decode(errors="ignore")
        is_neighbour = os.path.dirname(file.path) == os.path.dirname(self._here.path)
        return is_neighbour or any(name in imports for name in module_names(file.path))

    def _outline(self, file: File) -> list[Definition]:
        if file.path not in self._outlines:
            self._outlines[file.path] = file.definitions()
        return self._outlines[file.path]

    def _pieces(self, found: Iterable[_Found]) -> list[Piece]:
        lines: dict[str, list[str]] = {}
        for file, each in found:
            if (file.path, each.start) not in self._given:
                self._given.add((file.path, each.start))
                indent = "    " if each.owner and each.owner not in each.signature else ""
                lines.setdefault(file.path, []).append(indent + each.signature)
        return [(path, "\n".join(each)) for path, each in lines.items()]


def _parts(text: str) -> set[str]:
    return {each.lower() for each in _PART.findall(text)}
