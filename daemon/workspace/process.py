"""This module starts one workspace's worker process, queries it, and restarts it if it exits."""

import asyncio
import contextlib
import itertools
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson

from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.engine.core.members import Members
from ghostfill.engine.core.request import CompletionRequest, language_of
from ghostfill.engine.documents.windows import Snippet

_MAX_STARTS = 3
_SIDE_CHARACTERS = 200_000
# Messages are dropped once this much is waiting for a worker that has stopped reading.
_MAX_BUFFERED_BYTES = 16 * 2**20

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Context:
    snippets: tuple[Snippet, ...] = ()
    members: Members = field(default_factory=Members)


class Workspace:
    def __init__(self, root: Path, exclusions: Exclusions, *, watches: bool = True) -> None:
        self.root = root
        self.exclusions = exclusions
        # Each is called when the index has caught up with a change.
        self.listeners: set[Callable[[], None]] = set()
        self.process: asyncio.subprocess.Process | None = None
        self._setup = {
            "root": os.fsencode(root).hex(),
            "secret_files": list(exclusions.secret_files),
            "disabled_languages": list(exclusions.languages),
            "watches": watches,
        }
        self._ids = itertools.count()
        self._buffers: dict[str, dict[str, Any]] = {}
        self._queries: dict[int, tuple[dict[str, Any], asyncio.Future[dict[str, Any]]]] = {}
        self._members: tuple[bytes, ...] = ()
        self._running = asyncio.create_task(self._run())

    def path_of(self, file: Path) -> str | None:
        """Return the path of `file` relative to the root, or None if it is outside the root."""
        real = Path(os.path.realpath(file))
        return real.relative_to(self.root).as_posix() if real.is_relative_to(self.root) else None

    def note_buffer(self, path: str, text: str | None, edited_at: int | None = None) -> None:
        """Send an open buffer's text, which overrides the file on disk. None means closed."""
        is_small = text is not None and len(text) <= 2 * _SIDE_CHARACTERS
        message = {"path": path, "text": text if is_small else None, "edited_at": edited_at}
        self._buffers.pop(path, None)
        self._buffers |= {path: message} if is_small else {}
        self._send(message)

    async def context(
        self, path: str, request: CompletionRequest, *, waits: bool = False
    ) -> Context:
        """With `waits`, wait for indexing to finish first."""
        prefix, suffix = request.prefix[-_SIDE_CHARACTERS:], request.suffix[:_SIDE_CHARACTERS]
        language = language_of(request).name
        answer = await self._ask(path, language, waits=waits, prefix=prefix, suffix=suffix)
        receivers = {
            receiver.encode(): tuple(map(str.encode, names))
            for receiver, names in answer.get("receivers", {}).items()
        }
        snippets = tuple(Snippet(*each) for each in answer.get("snippets", ()))
        return Context(snippets, Members(self._members, receivers))

    async def import_edits(
        self, path: str, language: str, text: str, start: int, end: int
    ) -> list[tuple[int, int, str]]:
        """The imports that `text[start:end]` needs."""
        answer = await self._ask(path, language, waits=False, accepted=(text, start, end))
        return [tuple(each) for each in answer.get("edits", ())]

    async def close(self) -> None:
        self._running.cancel()
        await asyncio.wait([self._running])

    async def _ask(self, path: str, language: str, **fields: Any) -> dict[str, Any]:
        """The answer is empty if there is no worker."""
        if self._running.done():
            return {}
        number, answer = next(self._ids), asyncio.Future[dict[str, Any]]()
        query = {"id": number, "path": path, "language": language} | fields
        self._queries[number] = query, answer
        self._send(query)
        try:
            return await answer
        finally:
            del self._queries[number]

    async def _run(self) -> None:
        try:
            for _ in range(_MAX_STARTS):
                await self._run_worker()
            _log.warning("No context from %s: its index keeps failing.", self.root)
        except OSError as error:
            _log.warning("No context from %s: %s", self.root, error.strerror)
        finally:
            for _, answer in self._queries.values():
                if not answer.done():
                    answer.set_result({})

    async def _run_worker(self) -> None:
        pipe = asyncio.subprocess.PIPE
        command = (sys.executable, "-P", "-m", "ghostfill.daemon.workspace.worker")
        process = self.process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, limit=_MAX_BUFFERED_BYTES
        )
        assert process.stdout is not None
        try:
            queries = (query for query, _ in self._queries.values())
            for message in (self._setup, *self._buffers.values(), *queries):
                self._send(message)
            async for line in process.stdout:
                if line.endswith(b"\n"):
                    self._handle_message(orjson.loads(line))
        finally:
            self.process = None
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    def _handle_message(self, message: dict[str, Any]) -> None:
        if "warning" in message:
            _log.warning("%s", message["warning"])
        elif "changed" in message:
            for listener in list(self.listeners):
                listener()
        elif "members" in message:
            self._members = tuple(message["members"].encode().split())
        elif (pending := self._queries.get(message["id"])) and not pending[1].done():
            pending[1].set_result(message)

    def _send(self, message: dict[str, Any]) -> None:
        pipe = self.process and self.process.stdin
        if (
            pipe
            and not pipe.is_closing()
            and pipe.transport.get_write_buffer_size() < _MAX_BUFFERED_BYTES
        ):
            pipe.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))
