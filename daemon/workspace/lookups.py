"""Looking up one client's context in its pauses, so that no keystroke waits for the index."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence

from cachetools import LRUCache

from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.core.request import CompletionRequest, RepositoryContext
from ghostfill.engine.documents.windows import WindowSize

_PAUSE_S = 0.1
# A lookup takes a core from the model. So the next one is made only after some seconds, in a longer
# pause, or on another line.
_INTERVAL_S, _LONG_PAUSE_S = 4.0, 0.6
_LOOKUP_LIMIT_S = 1.5
_REMEMBERED_DOCUMENTS = 32


class Lookups:
    """A key names a document."""

    def __init__(
        self,
        locate: Callable[[str], tuple[Workspace, str] | None],
        windows: Callable[[], Sequence[WindowSize]],
    ) -> None:
        """`locate` gives a document's workspace and path, if the index may have its text."""
        # Called with the document and the cursor whose context has changed.
        self.on_new: Callable[[str, int], None] = lambda *_: None
        self._locate = locate
        self._windows = windows
        self._known = LRUCache[str, RepositoryContext](_REMEMBERED_DOCUMENTS)
        self._latest: tuple[str, CompletionRequest] | None = None
        self._task: asyncio.Task[None] | None = None
        self._is_stale = False
        # When, and in which document and line, the last lookup was made.
        self._last: tuple[float, tuple[str, int]] = 0.0, ("", 0)
        # What a lookup finds is dropped if this has changed meanwhile.
        self._forgotten = 0

    def known(self, key: str) -> RepositoryContext:
        return self._known.get(key) or RepositoryContext()

    def forget(self, key: str) -> None:
        self._known.pop(key, None)
        self._forgotten += 1
        if self._latest and self._latest[0] == key:
            self._latest = None
        self.refresh()

    def forget_all(self) -> None:
        self._known.clear()
        self._forgotten += 1
        self.refresh()

    def is_at(self, key: str, request: CompletionRequest) -> bool:
        latest = self._latest
        return latest is not None and (latest[0], latest[1].prefix) == (key, request.prefix)

    def note_cursor(self, key: str, request: CompletionRequest) -> None:
        self._latest = key, request
        self.refresh()

    def refresh(self) -> None:
        self._is_stale = True
        if self._latest and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._look_up_after_pauses())

    async def look_up_now(self, key: str, request: CompletionRequest) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._look_up(key, request), _LOOKUP_LIMIT_S)

    def close(self) -> None:
        self._latest = None
        if self._task:
            self._task.cancel()
        self._task = None

    async def _look_up_after_pauses(self) -> None:
        while self._is_stale and self._latest:
            self._is_stale, asked = False, self._latest
            (key, request), (looked_up_at, line) = asked, self._last
            is_due = time.monotonic() - looked_up_at > _INTERVAL_S or line != _line_of(*asked)
            await asyncio.sleep(_PAUSE_S if is_due or key not in self._known else _LONG_PAUSE_S)
            if self._latest is asked:
                earlier = self.known(key)
                await self._look_up(key, request)
                if self._latest is asked and self.known(key) != earlier:
                    self.on_new(key, len(request.prefix))

    async def _look_up(self, key: str, request: CompletionRequest) -> None:
        if not (place := self._locate(key)):
            return
        (workspace, path), forgotten = place, self._forgotten
        self._last = time.monotonic(), _line_of(key, request)
        found = await workspace.context(path, request, self._windows())
        if forgotten == self._forgotten:
            self._known[key] = found
        found = await workspace.with_steering(path, request, found)
        if forgotten == self._forgotten:
            self._known[key] = found


def _line_of(key: str, request: CompletionRequest) -> tuple[str, int]:
    return key, request.prefix.count("\n")
