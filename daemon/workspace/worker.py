"""One workspace's index, as its worker process holds it."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workers import Inbox
from ghostfill.daemon.workspace.imports import import_edits
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.members import MemberSearch
from ghostfill.daemon.workspace.references import ReferenceSearches
from ghostfill.daemon.workspace.repeats import find_repeats
from ghostfill.daemon.workspace.retrieval.retriever import Retriever
from ghostfill.daemon.workspace.surroundings import Surroundings
from ghostfill.daemon.workspace.tree import Tree
from ghostfill.daemon.workspace.watcher import Watcher
from ghostfill.engine.core.members import Members
from ghostfill.engine.core.next_edit import Examples, Repeat
from ghostfill.engine.core.related import RelatedText
from ghostfill.engine.core.request import RepositoryContext
from ghostfill.engine.documents.windows import WindowSize
from ghostfill.grammars.symbols.bindings.references import NameQuery, References
from ghostfill.grammars.text.edit import Edit

# If watching has failed, a query re-lists the folders when the last listing is older than this.
_POLL_S = 2.0
# A workspace with fewer members says nothing about the ones that it lacks.
_FEWEST_MEMBERS, _MOST_MEMBERS = 300, 50_000


class CursorInFile(NamedTuple):
    path: str
    language: str
    prefix: str
    suffix: str
    caller: str


class IndexWorker:
    """Its notices are a warning's text, or None once the index has caught up with a change."""

    def __init__(self, root: Path, exclusions: Exclusions, watches: bool, inbox: Inbox) -> None:
        self._inbox = inbox
        self._indexer = Indexer(Tree(root, exclusions, inbox.notify))
        self._watcher = Watcher(root, self._on_change, self._on_watch_failure) if watches else None
        self._searches = ReferenceSearches(self._indexer)
        self._retriever = Retriever(self._indexer)
        self._polled_at: float | None = None
        self._is_stepping = False
        # Both are counts of the index's changes.
        self._reported_at = self._listed_at = -1
        self._resume()

    def is_busy(self) -> bool:
        return self._indexer.is_busy

    def note_buffer(self, path: str, text: str | None) -> None:
        self._indexer.note_buffer(path, None if text is None else text.encode())
        self._resume()

    def context(
        self, cursor: CursorInFile, windows: Sequence[WindowSize], *, is_fresh: bool
    ) -> RepositoryContext:
        """With only the members for a dot at the cursor. `steering` has the others."""
        index, here = self._catch_up().index, Surroundings(*cursor)
        snippets = self._retriever.snippets(here, windows, is_fresh=is_fresh)
        self._resume()
        members = MemberSearch(index, here).names([here.receiver] if here.receiver else [])
        return RepositoryContext(snippets, Members((), members))

    def steering(
        self, cursor: CursorInFile
    ) -> tuple[RelatedText | None, dict[bytes, tuple[bytes, ...]]]:
        """The related text, if it is new, and the members of each receiver near the cursor."""
        here = Surroundings(*cursor)
        related = self._retriever.new_related_text(here)
        self._resume()
        return related, MemberSearch(self._indexer.index, here).nearby()

    def new_members(self) -> bytes | None:
        """Sorted, with spaces between them. None if they are the same as at the last call."""
        index = self._indexer.index
        # A list from half of the files would make the other half's members look made up.
        if self._listed_at == index.changes or self._indexer.is_busy:
            return None
        self._listed_at = index.changes
        names = sorted(name for name, _ in index.members.most_common(_MOST_MEMBERS))
        return b" ".join(names) if len(names) >= _FEWEST_MEMBERS else b""

    def imports(self, path: str, language: str, text: str, start: int, end: int) -> list[Edit[str]]:
        return import_edits(self._catch_up(), path, language, text, start, end)

    def references(self, query: NameQuery, seconds: float) -> References:
        self._catch_up()
        return self._searches.advance(query, seconds)

    def repeats(self, examples: list[Examples]) -> list[Repeat]:
        return find_repeats(self._catch_up(), examples)

    def read(self, path: str) -> str | None:
        source = self._indexer.source_of(path) if self._indexer.index.file_at(path) else None
        return source.decode() if source else None

    def _catch_up(self) -> Indexer:
        if self._polled_at is not None and time.monotonic() - self._polled_at > _POLL_S:
            self._polled_at = time.monotonic()
            self._note_folders(set(self._indexer.listings))
        self._indexer.step_buffers()
        return self._indexer

    def _resume(self) -> None:
        """Index in single steps, so that a query waits for at most one."""
        if not self._is_stepping:
            self._is_stepping = True
            self._inbox.put(self._step)

    def _step(self) -> None:
        indexer, self._is_stepping = self._indexer, False
        indexer.step()
        if indexer.is_busy:
            self._resume()
            return
        if self._watcher and self._watcher.folders != indexer.listings.keys():
            self._watcher.watch(indexer.listings)
        if self._reported_at != indexer.index.changes:
            self._reported_at = indexer.index.changes
            self._inbox.notify(None)

    def _on_change(self, folders: set[str]) -> None:
        self._inbox.put(partial(self._note_folders, folders))

    def _on_watch_failure(self, reason: str) -> None:
        self._inbox.put(partial(self._poll_instead, reason))

    def _note_folders(self, folders: set[str]) -> None:
        for folder in folders:
            self._indexer.note_folder(folder)
        self._resume()

    def _poll_instead(self, reason: str) -> None:
        self._watcher, self._polled_at = None, 0.0
        self._inbox.notify(f"Cannot watch the workspace, so it is polled while you type: {reason}")
