"""One editor's workspace context. A key never waits for it: it is looked up in the pauses."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ghostfill.daemon.editors.documents import Documents
from ghostfill.daemon.workspace.pool import Workspaces
from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.core.request import CompletionRequest, Snippet

_PAUSE_S = 0.1
_PATIENCE_S = 1.5


class EditorContext:
    def __init__(
        self,
        workspaces: Workspaces | None,
        documents: Documents,
        may_share: Callable[[str], bool],
        on_new: Callable[[str, int], None],
    ) -> None:
        """`on_new` is told the document and cursor whose context has changed."""
        self._pool = workspaces
        self._documents = documents
        self._may_share = may_share
        self._on_new = on_new
        self._workspaces: list[Workspace] = []
        self._snippets: dict[str, tuple[Snippet, ...]] = {}
        # Buffers that the index has not seen as they are, each with the place of its last edit.
        self._unsent: dict[str, int | None] = {}
        self._latest: tuple[str, CompletionRequest] | None = None
        self._lookup: asyncio.Task[None] | None = None
        self._is_stale = False

    def set_roots(self, uris: tuple[str, ...]) -> None:
        if pool := self._pool:
            earlier = self._workspaces
            joined = (pool.join(path, self._look_again) for uri in uris if (path := _path_of(uri)))
            # The innermost root of a file is its own.
            self._workspaces = sorted(filter(None, joined), key=lambda each: -len(each.root.parts))
            for workspace in set(earlier) - set(self._workspaces):
                pool.leave(workspace, self._look_again)
            self._unsent = dict.fromkeys(self._documents.by_uri)

    def note_change(self, uri: str, edited_at: int | None = None) -> None:
        """Also when it has been opened or closed."""
        self._unsent.pop(uri, None)
        self._unsent[uri] = edited_at
        if uri not in self._documents.by_uri:
            self._snippets.pop(uri, None)
            self._send_buffers(keeping=None)

    def known(self, uri: str) -> tuple[Snippet, ...]:
        return self._snippets.get(uri, ())

    def is_at(self, uri: str, request: CompletionRequest) -> bool:
        latest = self._latest
        return latest is not None and (latest[0], latest[1].prefix) == (uri, request.prefix)

    def note_cursor(self, uri: str, request: CompletionRequest) -> None:
        self._latest = uri, request
        self._look_again()

    async def fresh(self, uri: str, request: CompletionRequest) -> tuple[Snippet, ...]:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._look_up(uri, request), _PATIENCE_S)
        return self.known(uri)

    def close(self) -> None:
        if self._lookup:
            self._lookup.cancel()
        for uri in self._documents.by_uri:
            if place := self._place_of(uri):
                place[0].note_buffer(place[1], None)
        self.set_roots(())

    def _look_again(self) -> None:
        self._is_stale = True
        if self._workspaces and (self._lookup is None or self._lookup.done()):
            self._lookup = asyncio.create_task(self._keep_up())

    async def _keep_up(self) -> None:
        while self._is_stale and self._latest:
            self._is_stale, asked = False, self._latest
            await asyncio.sleep(_PAUSE_S)
            if self._latest is asked:
                (uri, request), earlier = asked, self.known(asked[0])
                await self._look_up(uri, request)
                if self._latest is asked and self.known(uri) != earlier:
                    self._on_new(uri, len(request.prefix))

    async def _look_up(self, uri: str, request: CompletionRequest) -> None:
        if (place := self._place_of(uri)) and self._may_share(uri):
            # The question carries the text of its own document.
            self._send_buffers(keeping=uri)
            snippets = await place[0].context(place[1], request)
            if uri in self._documents.by_uri:
                self._snippets[uri] = snippets

    def _send_buffers(self, keeping: str | None) -> None:
        for uri in [each for each in self._unsent if each != keeping]:
            edited_at, document = self._unsent.pop(uri), self._documents.by_uri.get(uri)
            if place := self._place_of(uri):
                text = document.text if document and self._may_share(uri) else None
                place[0].note_buffer(place[1], text, edited_at)

    def _place_of(self, uri: str) -> tuple[Workspace, str] | None:
        if self._workspaces and (file := _path_of(uri)):
            for workspace in self._workspaces:
                if path := workspace.path_of(file):
                    return workspace, path
        return None


def _path_of(uri: str) -> Path | None:
    parts = urlsplit(uri)
    path = url2pathname(parts.path)
    return Path(path) if parts.scheme == "file" and path.isprintable() else None
