"""What one editor's requests get from the workspace. It is looked up in pauses."""

import asyncio
import contextlib
import re
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ghostfill.daemon.editors.editor import Editor
from ghostfill.daemon.link.messages import MemberList
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace.imports import import_edits
from ghostfill.daemon.workspace.process import Workspace
from ghostfill.daemon.workspace.uris import path_of
from ghostfill.engine.core.request import CompletionRequest, RepositoryContext
from ghostfill.grammars.text.edit import Edit

_PAUSE_S = 0.1
# A lookup takes a core from the model for a tenth of a second. So the next one is made only after
# some seconds, or in a longer pause.
_INTERVAL_S, _LONG_PAUSE_S = 4.0, 0.6
_LOOKUP_LIMIT_S = 1.5
_LARGEST_FOR_IMPORTS = 400_000
_MOST_LISTED = 1000
_LEAD = 200
_NAME = re.compile(r"\w{1,80}", re.ASCII)


class WorkspaceFile(NamedTuple):
    """A file of a workspace."""

    workspace: Workspace
    path: str
    # The workspace's folder as the editor names it, which may be a link.
    root: Path

    def key_of(self, path: str) -> str:
        return str(self.root / path)

    def path_of(self, key: str) -> str | None:
        return self.workspace.path_of(Path(key)) if Path(key).is_absolute() else None


class EditorContext:
    def __init__(self, editor: Editor) -> None:
        # Called with the document and the cursor whose context has changed.
        self.on_new: Callable[[str, int], None] = lambda *_: None
        self._editor = editor
        self._documents = editor.documents
        self._roots: tuple[str, ...] = ()
        self.exclusions: Exclusions | None = None
        self._workspaces: dict[Workspace, Path] = {}
        self._known: dict[str, RepositoryContext] = {}
        # The editor's latest list of members: its document, the text up to the dot, and the names.
        self._listed: tuple[str, str, tuple[bytes, ...]] = "", "", ()
        # The version of each document that the index has.
        self._sent: dict[str, int] = {}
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

    def forget(self, uri: str) -> None:
        self._known.pop(uri, None)
        self._sent.pop(uri, None)
        if self._latest and self._latest[0] == uri:
            self._latest = None
        self._send_buffer(uri)

    def note_members(self, listed: MemberList) -> None:
        lead = self._documents[listed.uri].text[: listed.offset][-_LEAD:]
        names = sorted(set(filter(_NAME.fullmatch, listed.names[:_MOST_LISTED])))
        self._listed = listed.uri, lead, tuple(map(str.encode, names))

    def added_to(self, uri: str, request: CompletionRequest) -> CompletionRequest:
        """The request, with the context that has been looked up so far."""
        known = self._known.get(uri, RepositoryContext())
        listed_uri, lead, names = self._listed
        before, dot, typed = request.prefix[-2 * _LEAD :].rpartition(".")
        is_listed = (
            listed_uri == uri and (before + dot).endswith(lead) and _NAME.fullmatch(typed or "_")
        )
        context = replace(
            known, members=replace(known.members, at_cursor=names if is_listed else ())
        )
        file = replace(request.file, relative_path=self.path_in_workspace(uri))
        return replace(request, file=file, context=context)

    async def imports_for(self, uri: str, text: str, start: int, end: int) -> list[Edit[str]]:
        """What `text[start:end]` needs. A notebook's cell gets none: another may hold them."""
        documents = self._documents
        if uri not in documents or len(text) > _LARGEST_FOR_IMPORTS or documents.cells_around(uri):
            return []
        file = documents.identity(uri)
        new_code = file.language.name, text, start, end
        place = self._place_of(uri) if self._editor.may_share(uri) else None
        if (
            place
            and (found := await place.workspace.import_edits(place.path, *new_code)) is not None
        ):
            return found
        return await asyncio.to_thread(import_edits, None, Path(file.path or "").name, *new_code)

    def path_in_workspace(self, uri: str) -> str | None:
        return place.path if (place := self._place_of(uri)) else None

    def place_of_key(self, key: str) -> WorkspaceFile | None:
        for workspace, root in self._workspaces.items() if Path(key).is_absolute() else ():
            if path := workspace.path_of(Path(key)):
                return WorkspaceFile(workspace, path, root)
        return None

    def shared_place(self, key: str) -> WorkspaceFile | None:
        """Its place, if the index may have its text. The index gets the other open texts first."""
        uri = self._documents.uri_of(key)
        if uri and not self._editor.may_share(uri):
            return None
        self._send_buffers(keeping=uri or "")
        return self.place_of_key(key)

    def is_at(self, uri: str, request: CompletionRequest) -> bool:
        latest = self._latest
        return latest is not None and (latest[0], latest[1].prefix) == (uri, request.prefix)

    def note_cursor(self, uri: str, request: CompletionRequest) -> None:
        if not request.file.is_commit_message:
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
        if pool := self._editor.rights.workspaces:
            earlier, joined = self._workspaces, {}
            if exclusions := self.exclusions:
                paths = filter(None, map(path_of, self._roots))
                joined = {pool.join(e, exclusions, self._schedule_lookup): e for e in paths}
            # Innermost first, since a file belongs to the nearest root.
            ordered = sorted(filter(None, joined), key=lambda each: -len(each.root.parts))
            self._workspaces = {each: joined[each] for each in ordered}
            for workspace in set(earlier) - set(self._workspaces):
                pool.leave(workspace, self._schedule_lookup)
            self._sent.clear()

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
                (uri, request), earlier = asked, self._known.get(asked[0], RepositoryContext())
                await self._look_up(uri, request)
                if self._latest is asked and self._known.get(uri, earlier) != earlier:
                    self.on_new(uri, len(request.prefix))

    async def _look_up(self, uri: str, request: CompletionRequest) -> None:
        if (place := self._place_of(uri)) and self._editor.may_share(uri):
            # The lookup itself carries this document's text.
            self._send_buffers(keeping=uri)
            self._looked_up_at = time.monotonic()
            found = await place.workspace.context(place.path, request)
            if uri in self._documents and place.workspace in self._workspaces:
                self._known[uri] = found

    def _send_buffers(self, keeping: str) -> None:
        """Send the index each changed buffer, in the order of their last edits."""
        for uri, document in sorted(self._documents.items(), key=lambda each: each[1].version):
            if uri != keeping and self._sent.get(uri) != document.version:
                self._sent[uri] = document.version
                self._send_buffer(uri)

    def _send_buffer(self, uri: str) -> None:
        if (place := self._place_of(uri)) and self._editor.may_share(uri):
            snapshot = self._documents[uri].snapshot()
            edited_at = snapshot.edits[-1].new_end if snapshot.edits else None
            place.workspace.note_buffer(place.path, snapshot.text, edited_at)
        elif place:
            place.workspace.note_buffer(place.path, None)

    def _place_of(self, uri: str) -> WorkspaceFile | None:
        return self.place_of_key(str(file)) if self._workspaces and (file := path_of(uri)) else None
