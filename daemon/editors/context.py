"""What one editor's requests get from the workspace. It is looked up in pauses."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ghostfill.daemon.editors.documents import EditorDocuments
from ghostfill.daemon.editors.uris import path_of
from ghostfill.daemon.link.messages import Edit, Imports, MemberList
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.service.switches import is_commit_message
from ghostfill.daemon.workspace.imports import import_edits
from ghostfill.daemon.workspace.pool import Workspaces
from ghostfill.daemon.workspace.process import Context, Workspace
from ghostfill.engine.core.request import CompletionRequest, language_of

_PAUSE_S = 0.1
# A lookup takes a core from the model for a tenth of a second. So the next one is made only after
# some seconds, or in a longer pause.
_INTERVAL_S, _LONG_PAUSE_S = 4.0, 0.6
_LOOKUP_LIMIT_S = 1.5
_LARGEST_FOR_IMPORTS = 400_000
_MOST_LISTED = 1000
_LEAD = 200
_NAME = re.compile(r"\w{1,80}", re.ASCII)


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
        self._roots: tuple[str, ...] = ()
        self.exclusions: Exclusions | None = None
        self._workspaces: list[Workspace] = []
        self._known: dict[str, Context] = {}
        # The editor's latest list of members: its document, the text up to the dot, and the names.
        self._listed: tuple[str, str, tuple[bytes, ...]] = "", "", ()
        # An ordered set of the documents that have changed since the index last saw them.
        self._unsent: dict[str, None] = {}
        self._latest: tuple[str, CompletionRequest] | None = None
        self._lookup: asyncio.Task[None] | None = None
        self._is_stale = False
        self._looked_up_at = 0.0

    def set_roots(self, uris: tuple[str, ...]) -> None:
        self._roots = uris
        self._join_workspaces()

    def set_exclusions(self, exclusions: Exclusions | None) -> None:
        """None turns context off. All that was found under other exclusions is forgotten."""
        self.exclusions = exclusions
        self._known.clear()
        self._join_workspaces()
        self._schedule_lookup()

    def note_change(self, uri: str) -> None:
        self._unsent.pop(uri, None)
        self._unsent[uri] = None

    def note_close(self, uri: str) -> None:
        self._known.pop(uri, None)
        if self._latest and self._latest[0] == uri:
            self._latest = None
        self.note_change(uri)
        self._send_buffers(keeping=None)

    def note_members(self, listed: MemberList) -> None:
        lead = self._documents.by_uri[listed.uri].text[: listed.offset][-_LEAD:]
        names = sorted(set(filter(_NAME.fullmatch, listed.names[:_MOST_LISTED])))
        self._listed = listed.uri, lead, tuple(map(str.encode, names))

    def added_to(self, uri: str, request: CompletionRequest) -> CompletionRequest:
        """With what is known so far."""
        known = self._known.get(uri, Context())
        listed_uri, lead, names = self._listed
        before, dot, typed = request.prefix[-2 * _LEAD :].rpartition(".")
        is_listed = (
            listed_uri == uri and (before + dot).endswith(lead) and _NAME.fullmatch(typed or "_")
        )
        members = replace(known.members, at_cursor=names if is_listed else ())
        path = self.path_in_workspace(uri)
        return replace(request, relative_path=path, context=known.snippets, members=members)

    async def imports_for(self, uri: str, text: str, start: int, end: int) -> Imports | None:
        """What `text[start:end]`, which has just been accepted, needs."""
        if uri not in self._documents.by_uri or len(text) > _LARGEST_FOR_IMPORTS:
            return None
        # An earlier cell may hold the import.
        if (request := self._documents.identify(uri)).is_cell:
            return None
        accepted = language_of(request).name, text, start, end
        if (place := self._place_of(uri)) and self._may_share(uri):
            found = await place[0].import_edits(place[1], *accepted)
        else:
            name = Path(request.filepath or "").name
            found = await asyncio.to_thread(import_edits, None, name, *accepted)
        above = text[: text.rfind("\n", 0, start) + 1]
        return Imports(uri, above, tuple(Edit(*each) for each in found)) if found else None

    def path_in_workspace(self, uri: str) -> str | None:
        return place[1] if (place := self._place_of(uri)) else None

    def is_at(self, uri: str, request: CompletionRequest) -> bool:
        latest = self._latest
        return latest is not None and (latest[0], latest[1].prefix) == (uri, request.prefix)

    def note_cursor(self, uri: str, request: CompletionRequest) -> None:
        if not is_commit_message(request):
            self._latest = uri, request
            self._schedule_lookup()

    async def look_up_now(self, uri: str, request: CompletionRequest) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._look_up(uri, request), _LOOKUP_LIMIT_S)

    def close(self) -> None:
        if self._lookup:
            self._lookup.cancel()
        self.set_roots(())

    def _join_workspaces(self) -> None:
        if pool := self._pool:
            earlier, joined = self._workspaces, []
            if exclusions := self.exclusions:
                paths = filter(None, map(path_of, self._roots))
                joined = [pool.join(path, exclusions, self._schedule_lookup) for path in paths]
            # Innermost first, since a file belongs to the nearest root.
            self._workspaces = sorted(filter(None, joined), key=lambda each: -len(each.root.parts))
            for workspace in set(earlier) - set(self._workspaces):
                pool.leave(workspace, self._schedule_lookup)
            self._unsent = dict.fromkeys(self._documents.by_uri)

    def _schedule_lookup(self) -> None:
        self._is_stale = True
        if self._workspaces and (self._lookup is None or self._lookup.done()):
            self._lookup = asyncio.create_task(self._look_up_after_pauses())

    async def _look_up_after_pauses(self) -> None:
        while self._is_stale and self._latest:
            self._is_stale, asked = False, self._latest
            is_due = (
                time.monotonic() - self._looked_up_at > _INTERVAL_S or asked[0] not in self._known
            )
            await asyncio.sleep(_PAUSE_S if is_due else _LONG_PAUSE_S)
            if self._latest is asked:
                (uri, request), earlier = asked, self._known.get(asked[0], Context())
                await self._look_up(uri, request)
                if self._latest is asked and self._known.get(uri, earlier) != earlier:
                    self._on_new(uri, len(request.prefix))

    async def _look_up(self, uri: str, request: CompletionRequest) -> None:
        if (place := self._place_of(uri)) and self._may_share(uri):
            # The lookup itself carries this document's text.
            self._send_buffers(keeping=uri)
            self._looked_up_at = time.monotonic()
            found = await place[0].context(place[1], request)
            if uri in self._documents.by_uri and place[0] in self._workspaces:
                self._known[uri] = found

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
        if self._workspaces and (file := path_of(uri)):
            for workspace in self._workspaces:
                if path := workspace.path_of(file):
                    return workspace, path
        return None
