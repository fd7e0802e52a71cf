"""What one editor's requests get from the workspace. It is looked up in pauses."""

import asyncio
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ghostfill.daemon.editors.editor import Editor
from ghostfill.daemon.link.messages import MemberList
from ghostfill.daemon.link.uris import path_of
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace.imports import import_edits
from ghostfill.daemon.workspace.lookups import Lookups
from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.grammars.text.edit import Edit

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
        self.lookups = Lookups(self._place_to_look_up, lambda: editor.service.windows)
        self._editor = editor
        self._documents = editor.documents
        self._roots: tuple[str, ...] = ()
        self.exclusions: Exclusions | None = None
        self._workspaces: dict[Workspace, Path] = {}
        # The editor's latest list of members: its document, the text up to the dot, and the names.
        self._listed: tuple[str, str, tuple[bytes, ...]] = "", "", ()
        # The version of each document that the index has.
        self._sent: dict[str, int] = {}

    def set_roots(self, uris: tuple[str, ...]) -> None:
        self._roots = uris
        self._join_workspaces()

    def set_exclusions(self, exclusions: Exclusions | None) -> None:
        """None turns context off. All that was found under other exclusions is forgotten."""
        self.exclusions = exclusions
        self._join_workspaces()

    def forget(self, uri: str) -> None:
        self.lookups.forget(uri)
        self._sent.pop(uri, None)
        self._send_buffer(uri)

    def note_members(self, listed: MemberList) -> None:
        lead = self._documents[listed.uri].text[: listed.offset][-_LEAD:]
        names = sorted(set(filter(_NAME.fullmatch, listed.names[:_MOST_LISTED])))
        self._listed = listed.uri, lead, tuple(map(str.encode, names))

    def added_to(self, uri: str, request: CompletionRequest) -> CompletionRequest:
        """The request, with the context that has been looked up so far."""
        known = self.lookups.known(uri)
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

    def note_cursor(self, uri: str, request: CompletionRequest) -> None:
        if not request.file.is_commit_message:
            self.lookups.note_cursor(uri, request)

    def close(self) -> None:
        self.lookups.close()
        self.set_roots(())

    def _join_workspaces(self) -> None:
        if pool := self._editor.rights.workspaces:
            earlier, joined = self._workspaces, {}
            if exclusions := self.exclusions:
                paths = filter(None, map(path_of, self._roots))
                joined = {pool.join(e, exclusions, self.lookups.refresh): e for e in paths}
            # Innermost first, since a file belongs to the nearest root.
            ordered = sorted(filter(None, joined), key=lambda each: -len(each.root.parts))
            self._workspaces = {each: joined[each] for each in ordered}
            for workspace in set(earlier) - set(self._workspaces):
                pool.leave(workspace, self.lookups.refresh)
            self._sent.clear()
            self.lookups.forget_all()

    def _place_to_look_up(self, uri: str) -> tuple[Workspace, str] | None:
        if not ((place := self._place_of(uri)) and self._editor.may_share(uri)):
            return None
        # The lookup itself carries this document's text.
        self._send_buffers(keeping=uri)
        return place.workspace, place.path

    def _send_buffers(self, keeping: str) -> None:
        """Send the index each changed buffer, in the order of their last edits."""
        for uri, document in sorted(self._documents.items(), key=lambda each: each[1].version):
            if uri != keeping and self._sent.get(uri) != document.version:
                self._sent[uri] = document.version
                self._send_buffer(uri)

    def _send_buffer(self, uri: str) -> None:
        if (place := self._place_of(uri)) and self._editor.may_share(uri):
            place.workspace.note_buffer(place.path, self._documents[uri].text)
        elif place:
            place.workspace.note_buffer(place.path, None)

    def _place_of(self, uri: str) -> WorkspaceFile | None:
        return self.place_of_key(str(file)) if self._workspaces and (file := path_of(uri)) else None
