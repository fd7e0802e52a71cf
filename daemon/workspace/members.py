"""The members of the variables and modules near a cursor, to have them ready at a dot."""

import os
import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from ghostfill.daemon.workspace.index import Index, IndexedFile, module_key, module_names, owner_key
from ghostfill.daemon.workspace.surroundings import Surroundings
from ghostfill.grammars.symbols.outline import Definition
from ghostfill.grammars.text.edit import shared_start

_NEAR_LINES = 20
_MOST_RECEIVERS = 12
_MOST_MEMBERS = 100
# Of the files that may define a name, rank this many and read the outlines of the best few.
_FILES_RANKED, _FILES_OPENED = 60, 4
# A name that has had a dot after it, or is being given a value or a type.
_RECEIVER = re.compile(rb"(?<![\w.])([A-Za-z_]\w*)(?=\.|:| :?= | \*?[A-Z]|$)")

Member = tuple[IndexedFile, Definition]


class MemberSearch:
    def __init__(self, index: Index, here: Surroundings) -> None:
        self._index = index
        self._here = here
        self._imports = b" ".join(here.imports).decode(errors="ignore")
        self._imported = set(re.findall(r"[\w-]+", self._imports)) | set(here.imported_words)

    def nearby(self) -> dict[bytes, tuple[bytes, ...]]:
        lines = (self._here.line, *self._here.lines_above[:_NEAR_LINES])
        near = (name for line in lines for name in reversed(_RECEIVER.findall(line[:200])))
        return self.names(islice(dict.fromkeys(near), _MOST_RECEIVERS))

    def names(self, receivers: Iterable[bytes]) -> dict[bytes, tuple[bytes, ...]]:
        found = {
            name: tuple(each.name.encode() for _, each in self.of(name)[:_MOST_MEMBERS])
            for name in receivers
        }
        return {receiver: names for receiver, names in found.items() if names}

    def of(self, receiver: bytes) -> list[Member]:
        found = (self._of_type(e) or self._of_module(e) for e in self._here.types_of(receiver))
        return next(filter(None, found), [])

    def _of_type(self, name: str) -> list[Member]:
        files = self._nearest(self._index.containing(owner_key(name)))
        found = [(file, each) for file in files for each in _by_owner(file).get(name, ())]
        # Two packages may each have a type of this name.
        folder = found and os.path.dirname(found[0][0].path)
        return [each for each in found if os.path.dirname(each[0].path) == folder]

    def _of_module(self, name: str) -> list[Member]:
        if name not in self._imported:
            return []
        candidates = self._index.containing(module_key(name))
        files = [each for each in candidates if name in module_names(each.path)]
        named = [each for each in files if module_names(each.path)[0] == name]
        chosen = self._nearest(named)[:1] or self._nearest(files)
        return [(file, each) for file in chosen for each in _by_owner(file).get("", ())]

    def _nearest(self, files: Iterable[IndexedFile]) -> list[IndexedFile]:
        """Return the best few files: reachable first, then named by imports, then closest."""

        def nearness(file: IndexedFile) -> tuple[bool, int, int]:
            named = self._imported.intersection(re.split(r"[/.]", file.path)[:-1])
            shared = shared_start(file.path.split("/"), self._here.path.split("/"))
            return self._is_reachable(file), len(named), shared

        usable = islice(filter(self._here.is_usable, files), _FILES_RANKED)
        return sorted(usable, key=nearness, reverse=True)[:_FILES_OPENED]

    def _is_reachable(self, file: IndexedFile) -> bool:
        """Return whether `file` is in the same folder, or an import names it or its folder."""
        is_neighbour = os.path.dirname(file.path) == os.path.dirname(self._here.path)
        return is_neighbour or any(name in self._imports for name in module_names(file.path))


@lru_cache(maxsize=128)
def _by_owner(file: IndexedFile) -> dict[str, list[Definition]]:
    found: dict[str, list[Definition]] = {}
    for each in file.definitions():
        found.setdefault(each.owner, []).append(each)
    return found
