"""The indexer keeps the index in sync with the disk and the open buffers, in small steps."""

import re
import time
from collections.abc import Iterable
from operator import itemgetter

from ghostfill.daemon.workspace.index import Index
from ghostfill.daemon.workspace.recent_edits import RecentEdits
from ghostfill.daemon.workspace.tree import LARGEST_BYTES, Listing, Tree

_GO_MODULE = re.compile(rb'(?m)^module\s+"?([\w./~-]+)')


class Indexer:
    def __init__(self, tree: Tree) -> None:
        self.index = Index()
        self.listings: dict[str, Listing] = {}
        self.edits = RecentEdits(tree.read)
        self._tree = tree
        self.buffers: dict[str, bytes] = {}
        # A dictionary as an ordered set.
        self._stale_folders = {"": None}
        # The modification time of each file to re-index, sorted oldest first after listing ends.
        self._stale_files: dict[str, int] = {}

    @property
    def is_listing(self) -> bool:
        return bool(self._stale_folders)

    @property
    def is_busy(self) -> bool:
        return bool(self._stale_folders or self._stale_files)

    def source_of(self, path: str) -> bytes | None:
        return self.buffers[path] if path in self.buffers else self._tree.read(path)

    def lists(self, path: str) -> bool:
        """Also true for a file that the index leaves out, such as an empty `__init__.py`."""
        listing = self.listings.get(path[: path.rfind("/") + 1])
        return listing is not None and path in listing.files

    def go_module(self, folder: str) -> str | None:
        source = self.source_of(f"{folder}go.mod") if folder in self.listings else None
        return found[1].decode() if (found := _GO_MODULE.search(source or b"")) else None

    def note_folder(self, folder: str) -> None:
        if folder in self.listings:
            self._tree.rules.refresh()
            self._stale_folders[folder] = None

    def reread_rules(self) -> None:
        self._tree.rules.refresh_ahead()

    def newly_ignored(self, paths: Iterable[str]) -> set[str]:
        """The paths that `reread_rules` found ignored by an unwatched rule, as a global one is."""
        found = {
            each for each in paths if self.index.file_at(each) and self._tree.rules.ignores(each)
        }
        self._stale_folders |= dict.fromkeys(self.listings if found else ())
        return found

    def note_buffer(self, path: str, text: bytes | None) -> None:
        """Record an open buffer's text, which overrides the file on disk. None means closed."""
        self.buffers.pop(path, None)
        if text is not None and len(text) <= LARGEST_BYTES:
            self.buffers[path] = text
            self.edits.follow(path, text)
        self._stale_files.pop(path, None)
        self._stale_files[path] = time.time_ns()

    def step(self) -> None:
        """List one folder or index one file, newest first so that a save beats a branch switch."""
        if self._stale_folders:
            self._list(self._stale_folders.popitem()[0])
            if not self._stale_folders:
                self._stale_files = dict(sorted(self._stale_files.items(), key=itemgetter(1)))
        elif self._stale_files:
            self._read(self._stale_files.popitem()[0])

    def step_buffers(self) -> None:
        """Index the changed open buffers at once, unless folders are still being listed."""
        for path in [] if self.is_listing else self.buffers.keys() & self._stale_files.keys():
            del self._stale_files[path]
            self._read(path)

    def _list(self, folder: str) -> None:
        earlier = self.listings.get(folder, Listing())
        listing = self.listings[folder] = self._tree.list(folder)
        for path in earlier.files.keys() - listing.files.keys():
            self.index.drop(path)
        for path, (changed_at, _) in listing.files.items() - earlier.files.items():
            self._stale_files[path] = changed_at
        for gone in earlier.folders - listing.folders:
            self._forget(gone)
        self._stale_folders |= dict.fromkeys(listing.folders - earlier.folders)
        if listing.has_new_rules and earlier.folders:
            below = (each for each in self.listings if each.startswith(folder) and each != folder)
            self._stale_folders |= dict.fromkeys(below)

    def _forget(self, folder: str) -> None:
        self._stale_folders.pop(folder, None)
        listing = self.listings.pop(folder, Listing())
        for path in listing.files:
            self.index.drop(path)
        for inner in listing.folders:
            self._forget(inner)

    def _read(self, path: str) -> None:
        is_listed = path[: path.rfind("/") + 1] in self.listings
        language = self._tree.language_of(path) if is_listed else None
        if language and (source := self.source_of(path)):
            self.index.put(path, language, source)
        else:
            self.index.drop(path)
