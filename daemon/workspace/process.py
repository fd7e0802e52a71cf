"""One workspace: queries to its index, whose worker process is started again if it ends."""

import asyncio
import contextlib
import logging
import os
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from cachetools import LRUCache

from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workers import Worker
from ghostfill.daemon.workspace.retrieval.retriever import REMEMBERED_FILES
from ghostfill.daemon.workspace.worker import CursorInFile, IndexWorker
from ghostfill.engine.core.next_edit import Examples, Repeat
from ghostfill.engine.core.related import NO_RELATED_TEXT, RelatedText
from ghostfill.engine.core.request import CompletionRequest, RepositoryContext
from ghostfill.engine.documents.windows import WindowSize
from ghostfill.grammars.symbols.bindings.references import NameQuery, References
from ghostfill.grammars.text.edit import Edit

# After this many deaths within the window, the next start waits for one window.
_DEATHS, _WINDOW_S = 3, 60.0
_SIDE_CHARACTERS = 200_000
_WAIT_S = 3.0
_POLL_S = 0.02

_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)


class Workspace:
    def __init__(
        self,
        root: Path,
        exclusions: Exclusions,
        on_problem: Callable[[str | None], None] = lambda _: None,
        *,
        watches: bool = True,
    ) -> None:
        self.root = root
        self.exclusions = exclusions
        # Each is called when the index has caught up with a change.
        self.listeners: set[Callable[[], None]] = set()
        self._on_problem = on_problem
        self._buffers: dict[str, str] = {}
        self._members: tuple[bytes, ...] = ()
        self._related = LRUCache[tuple[str, str], RelatedText](REMEMBERED_FILES)
        self._start = partial(Worker, partial(IndexWorker, root, exclusions, watches), self._note)
        self.worker: Worker[IndexWorker] = self._start()
        self._supervising = asyncio.create_task(self._supervise())

    def path_of(self, file: Path) -> str | None:
        """Return the path of `file` relative to the root, or None if it is outside the root."""
        real = Path(os.path.realpath(file))
        return real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None

    def note_buffer(self, path: str, text: str | None) -> None:
        """Send an open buffer's text, which overrides the file on disk. None means closed."""
        self._buffers.pop(path, None)
        if text is not None and len(text) <= 2 * _SIDE_CHARACTERS:
            self._buffers[path] = text
        self.worker.call(IndexWorker.note_buffer, path, self._buffers.get(path))

    async def until_indexed(self) -> None:
        while await self.worker.call(IndexWorker.is_busy):
            await asyncio.sleep(_POLL_S)

    async def context(
        self, path: str, request: CompletionRequest, windows: Sequence[WindowSize]
    ) -> RepositoryContext:
        """With snippets for prompts of these sizes."""
        cursor, is_fresh = _cursor_of(path, request), request.policy.waits_for_context
        found = self.worker.call(IndexWorker.context, cursor, windows, is_fresh=is_fresh)
        context = await found or RepositoryContext()
        if (names := await self.worker.call(IndexWorker.new_members)) is not None:
            self._members = tuple(names.split())
        members = replace(context.members, workspace=self._members)
        related = self._related.get((request.caller, path), NO_RELATED_TEXT)
        return replace(context, members=members, related=related)

    async def with_steering(
        self, path: str, request: CompletionRequest, context: RepositoryContext
    ) -> RepositoryContext:
        """`context`, with what steers the keys that follow. That takes longer to find."""
        found = await self.worker.call(IndexWorker.steering, _cursor_of(path, request))
        related, by_receiver = found or (None, {})
        key = request.caller, path
        self._related[key] = related = related or self._related.get(key, NO_RELATED_TEXT)
        members = replace(
            context.members, by_receiver=by_receiver | {**context.members.by_receiver}
        )
        return replace(context, members=members, related=related)

    async def import_edits(
        self, path: str, language: str, text: str, start: int, end: int
    ) -> list[Edit[str]] | None:
        """The imports that `text[start:end]` needs. None if the index does not answer in time."""
        return await _in_time(
            self.worker.call(IndexWorker.imports, path, language, text, start, end)
        )

    async def references(self, query: NameQuery, seconds: float) -> References | None:
        return await _in_time(self.worker.call(IndexWorker.references, query, seconds))

    async def repeats(self, examples: list[Examples]) -> list[Repeat]:
        return await _in_time(self.worker.call(IndexWorker.repeats, examples)) or []

    async def read(self, path: str) -> str | None:
        return await _in_time(self.worker.call(IndexWorker.read, path))

    async def close(self) -> None:
        self._supervising.cancel()
        self._on_problem(None)
        await self.worker.close()

    async def _supervise(self) -> None:
        deaths = deque[float](maxlen=_DEATHS)
        while True:
            await asyncio.wait([self.worker.running])
            deaths.append(time.monotonic())
            if len(deaths) == _DEATHS and deaths[-1] - deaths[0] < _WINDOW_S:
                problem = f"No context from {self.root}: its index keeps failing."
                _log.warning("%s", problem)
                self._on_problem(problem)
                await asyncio.sleep(_WINDOW_S)
                self._on_problem(None)
            self.worker = self._start()
            for path, buffer in self._buffers.items():
                self.worker.call(IndexWorker.note_buffer, path, buffer)

    def _note(self, warning: str | None) -> None:
        if warning:
            _log.warning("%s", warning)
        for listener in () if warning else list(self.listeners):
            listener()


def _cursor_of(path: str, request: CompletionRequest) -> CursorInFile:
    sides = request.prefix[-_SIDE_CHARACTERS:], request.suffix[:_SIDE_CHARACTERS]
    return CursorInFile(path, request.file.language.name, *sides, request.caller)


async def _in_time(call: asyncio.Future[_Result | None]) -> _Result | None:
    with contextlib.suppress(TimeoutError):
        return await asyncio.wait_for(call, _WAIT_S)
    return None
