"""Searches for a name's references in the index, which go on between requests."""

import logging
import time
from collections.abc import Iterator
from dataclasses import replace

from cachetools import LRUCache

from ghostfill.daemon.workspace.index import WORD, name_key
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.tree import is_generated
from ghostfill.grammars.symbols.bindings.references import NameQuery, References, search
from ghostfill.grammars.symbols.bindings.resolver import Codebase
from ghostfill.grammars.symbols.imports.model import folders_above
from ghostfill.grammars.text.edit import shared_start

_MOST_SEARCHES = 4
# A search holds the syntax tree of each file that it has read.
_MOST_BYTES = 8_000_000

_log = logging.getLogger(__name__)


class ReferenceSearches:
    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._searches = LRUCache[NameQuery, tuple[References, Iterator[None], _IndexedCodebase]](
            _MOST_SEARCHES
        )

    def advance(self, query: NameQuery, seconds: float) -> References:
        """Starts or continues a search for about that long, and returns all that it has found."""
        indexer, deadline = self._indexer, time.monotonic() + seconds
        while indexer.is_busy and time.monotonic() < deadline and query not in self._searches:
            indexer.step()
        if query not in self._searches:
            found, files = References(), _IndexedCodebase(indexer, query.path)
            steps = _guarded(search(query, files, found), found)
            if indexer.is_busy:
                # Half an index would make the rename look finished. Only this file is searched yet.
                next(steps, None)
                return found
            self._searches[query] = found, steps, files
        found, steps, files = self._searches[query]
        for _ in steps:
            if files.read_bytes > _MOST_BYTES:
                found.is_partial = found.is_finished = True
            if found.is_finished or time.monotonic() > deadline:
                break
        if found.is_finished:
            del self._searches[query]
        own = (
            e
            for e in found.files.items()
            if e[0] == query.path or not is_generated(e[1][0].encode())
        )
        return replace(found, files=dict(own))


def _guarded(steps: Iterator[None], found: References) -> Iterator[None]:
    try:
        yield from steps
    except Exception:  # a bug costs one search, and not the whole index
        _log.exception("A search for references failed")
        found.is_partial = found.is_finished = True


class _IndexedCodebase(Codebase):
    """The indexed files, with the open ones as they were when the search began."""

    def __init__(self, indexer: Indexer, path: str) -> None:
        super().__init__(path)
        self._indexer, self._index = indexer, indexer.index
        self._sources: dict[str, bytes | None] = dict(indexer.buffers)
        self._go_modules: dict[str, str | None] = {}
        self.read_bytes = 0

    def source(self, path: str) -> bytes | None:
        if not self._index.file_at(path):
            return None
        if path not in self._sources:
            self._sources[path] = self._indexer.source_of(path)
            self.read_bytes += len(self._sources[path] or b"")
        return self._sources[path]

    def exists(self, path: str) -> bool:
        return path == self.path or self._indexer.lists(path)

    def containing(self, word: str) -> list[str]:
        """The nearest first. The index has only plain words of three letters or more."""
        key = word.strip("#$").encode()
        files = self._index.containing(key) if WORD.fullmatch(key) else self._index.files
        own = folders_above(self.path)[0].split("/")
        paths = (each.path for each in files if each)
        return sorted(paths, key=lambda each: (-shared_start(own, each.split("/")), each))

    def defining(self, name: str) -> list[str]:
        others = (each.path for each in self._index.containing(name_key(name)))
        return list(dict.fromkeys([self.path, *others]))

    def is_python_project(self, folder: str) -> bool:
        return any(
            self._indexer.source_of(folder + each) for each in ("pyproject.toml", "setup.py")
        )

    def go_module(self, folder: str) -> str | None:
        if folder not in self._go_modules:
            self._go_modules[folder] = self._indexer.go_module(folder)
        return self._go_modules[folder]
