"""The pool shares one index per workspace among all the editors that have it open."""

import asyncio
import os
from collections.abc import Callable
from pathlib import Path

from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.workspace.process import Workspace

_MOST_WORKSPACES = 16


class Workspaces:
    def __init__(self, settings: Callable[[], Settings]) -> None:
        self._settings = settings
        self._open: dict[Path, Workspace] = {}
        self._closing: set[asyncio.Task[None]] = set()

    def join(self, folder: Path, on_change: Callable[[], None]) -> Workspace | None:
        root = Path(os.path.realpath(folder))
        # The home folder and its ancestors are not projects, so they are not indexed.
        is_project = os.path.isdir(root) and not Path.home().resolve().is_relative_to(root)
        if root not in self._open and is_project and len(self._open) < _MOST_WORKSPACES:
            self._open[root] = Workspace(root, self._settings())
        if workspace := self._open.get(root):
            workspace.listeners.add(on_change)
        return workspace

    def leave(self, workspace: Workspace, on_change: Callable[[], None]) -> None:
        workspace.listeners.discard(on_change)
        if not workspace.listeners and self._open.get(workspace.root) is workspace:
            del self._open[workspace.root]
            closing = asyncio.create_task(workspace.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)

    async def close(self) -> None:
        await asyncio.gather(*self._closing, *(each.close() for each in self._open.values()))
