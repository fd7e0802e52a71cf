"""Workspace context for the owner's HTTP clients, from a workspace that an editor has open."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from ghostfill.daemon.workspace.lookups import Lookups
from ghostfill.daemon.workspace.pool import Workspaces
from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.documents.windows import WindowSize


class ClientContext:
    def __init__(self, workspaces: Workspaces, windows: Callable[[], Sequence[WindowSize]]) -> None:
        self._workspaces = workspaces
        self._workspace: Workspace | None = None
        self._lookups = Lookups(self._locate, windows)

    async def added_to(self, request: CompletionRequest) -> CompletionRequest:
        """The client's own snippets come first."""
        name = "" if request.file.is_commit_message else request.file.path
        if not (name and (place := self._workspaces.holding(name))):
            return request
        workspace, path = place
        if workspace is not self._workspace:
            self._workspace = workspace
            self._lookups.close()
            self._lookups.forget_all()
        if request.policy.waits_for_context:
            await self._lookups.look_up_now(path, request)
        else:
            self._lookups.note_cursor(path, request)
        # Meanwhile the privacy settings may have changed, which replaces the workspace.
        if self._workspace is not workspace or self._workspaces.holding(name) != place:
            return request
        known = self._lookups.known(path)
        context = replace(known, snippets=(*request.context.snippets, *known.snippets))
        return replace(request, file=replace(request.file, relative_path=path), context=context)

    def close(self) -> None:
        self._lookups.close()

    def _locate(self, path: str) -> tuple[Workspace, str] | None:
        return (self._workspace, path) if self._workspace else None
