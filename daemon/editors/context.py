"""One editor's workspace snippets. They are looked up in pauses, so no keystroke waits."""

import asyncio
import contextlib
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ghostfill.daemon.editors.documents import EditorDocuments
from ghostfill.daemon.workspace.pool import Workspaces
from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.documents.windows import Snippet

_PAUSE_S = 0.1
_LOOKUP_LIMIT_S = 1.5


class EditorContext:
    def __init__(
        self,
        workspaces: Workspaces | None,
        documents: EditorDocuments,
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
        # An ordered set of the documents that have changed since the index last saw them.
        self._unsent: dict[str, None] = {}
        self._latest: tuple[str, CompletionRequest] | None = None
        self._lookup: asyncio.Task[None] | None = None
        self._is_stale = False

    def set_roots(self, uris: tuple[str, ...]) -> None:
        if pool := self._pool:
            earlier = self._workspaces
            paths = filter(None, map(_path_of, uris))
            joined = (pool.join(path, self._schedule_lookup) for path in paths)
            # Innermost first, since a file belongs to the nearest root.
            self._workspaces = sorted(filter(None, joined), key=lambda each: -len(each.root.parts))
            for workspace in set(earlier) - set(self._workspaces):
                pool.leave(workspace, self._schedule_lookup)
            self._unsent = dict.fromkeys(self._documents.by_uri)

    def note_change(self, uri: str) -> None:
        self._unsent.pop(uri, None)
        self._unsent[uri] = None

    def note_close(self, uri: str) -> None:
        self._snippets.pop(uri, None)
        if self._latest and self._latest[0] == uri:
            self._latest = None
        self.note_change(uri)
        self._send_buffers(keeping=None)

    def known(self, uri: str) -> tuple[Snippet, ...]:
        return self._snippets.get(uri, ())

    def is_at(self, uri: str, request: CompletionRequest) -> bool:
        latest = self._latest
        return latest is not None and (latest[0], latest[1].prefix) == (uri, request.prefix)

    def note_cursor(self, uri: str, request: CompletionRequest) -> None:
        self._latest = uri, request
        self._schedule_lookup()

    async def fresh(self, uri: str, request: CompletionRequest) -> tuple[Snippet, ...]:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._look_up(uri, request), _LOOKUP_LIMIT_S)
        return self.known(uri)

    def close(self) -> None:
        if self._lookup:
            self._lookup.cancel()
        self.set_roots(())

    def _schedule_lookup(self) -> None:
        self._is_stale = True
        if self._workspaces and (self._lookup is None or self._lookup.done()):
            self._lookup = asyncio.create_task(self._look_up_after_pauses())

    async def _look_up_after_pauses(self) -> None:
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
            # The lookup itself carries this document's text.
            self._send_buffers(keeping=uri)
            snippets = await place[0].context(place[1], request)
            if uri in self._documents.by_uri:
                self._snippets[uri] = snippets

    def _send_buffers(self, keeping: str | None) -> None:
        for uri in [each for each in self._unsent if each != keeping]:
            del self._unsent[uri]
            if (place := self._place_of(uri)) and self._may_share(uri):
                document = self._documents.by_uri[uri]
                changes = document.history.recent()
                place[0].note_buffer(place[1], document.text, changes[-1].end if changes else None)
            elif place:
                place[0].note_buffer(place[1], None)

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
