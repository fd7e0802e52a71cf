"""Keeping the index like the disk and the open buffers, a small step at a time."""

import time
from operator import itemgetter

from ghostfill.daemon.workspace.index import Index
from ghostfill.daemon.workspace.tree import LARGEST_BYTES, Listing, Tree


class Mirror:
    def __init__(self, tree: Tree) -> None:
        self.index = Index()
        self.listings: dict[str, Listing] = {}
        # The latest edit comes last.
        self.edits: dict[str, int] = {}
        self._tree = tree
        self._buffers: dict[str, bytes] = {}
        # A dictionary as an ordered set.
        self._stale_folders = {"": None}
        # When each was changed. The newest comes last, once all folders have been listed.
        self._stale_files: dict[str, int] = {}

    @property
    def is_listing(self) -> bool:
        return bool(self._stale_folders)

    @property
    def is_busy(self) -> bool:
        return bool(self._stale_folders or self._stale_files)

    def source_of(self, path: str) -> bytes | None:
        return self._buffers[path] if path in self._buffers else self._tree.read(path)

    def note_folder(self, folder: str) -> None:
        if folder in self.listings:
            self._stale_folders[folder] = None

    def note_buffer(self, path: str, text: bytes | None, edited_at: int | None) -> None:
        """None means that it was closed."""
        self._buffers.pop(path, None)
        self.edits.pop(path, None)
        if text is not None and len(text) <= LARGEST_BYTES:
            self._buffers[path] = text
            self.edits |= {} if edited_at is None else {path: edited_at}
        self._stale_files.pop(path, None)
        self._stale_files[path] = time.time_ns()

    def step(self) -> None:
        """The newest change goes first, so that a save does not wait for a branch switch."""
        if self._stale_folders:
            self._list(self._stale_folders.popitem()[0])
            if not self._stale_folders:
                self._stale_files = dict(sorted(self._stale_files.items(), key=itemgetter(1)))
        elif self._stale_files:
            self._read(self._stale_files.popitem()[0])

    def step_buffers(self) -> None:
        for path in [] if self.is_listing else self._buffers.keys() & self._stale_files.keys():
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
