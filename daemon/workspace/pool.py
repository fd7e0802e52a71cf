"""The pool shares one index per workspace among all the editors that have it open."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from ghostfill.daemon.link.uris import path_of
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.core.tasks import BackgroundTasks
from ghostfill.grammars.language import all_languages

_MOST_WORKSPACES = 16


class Workspaces:
    """Editors share a folder's index only if they exclude the same files from it."""

    def __init__(self, on_problem: Callable[[str, str | None], None]) -> None:
        """`on_problem` is told a workspace's name, and its problem or None."""
        self._on_problem = on_problem
        self._open: dict[tuple[Path, Exclusions], Workspace] = {}
        self._closing = BackgroundTasks()

    def join(
        self, folder: Path, exclusions: Exclusions, on_change: Callable[[], None]
    ) -> Workspace | None:
        root = Path(os.path.realpath(folder))
        indexed = {name for each in all_languages().values() if each.is_known for name in each.ids}
        key = root, replace(exclusions, languages=exclusions.languages & indexed)
        # The home folder and its ancestors are not projects, so they are not indexed.
        is_project = os.path.isdir(root) and not Path.home().resolve().is_relative_to(root)
        if key not in self._open and is_project and len(self._open) < _MOST_WORKSPACES:
            self._open[key] = Workspace(*key, partial(self._on_problem, str(root)))
        if workspace := self._open.get(key):
            workspace.listeners.add(on_change)
        return workspace

    def holding(self, name: str) -> tuple[Workspace, str] | None:
        """The open workspace that a client's file is in, and its path there.

        A relative name must be that of exactly one file.
        """
        file, found = path_of(name) or Path(name), dict[Path, tuple[Workspace, str]]()
        # The innermost comes last, and so wins.
        for workspace in sorted(self._open.values(), key=lambda each: len(each.root.parts)):
            whole = workspace.root / file
            is_named = name.isprintable() and (file.is_absolute() or os.path.isfile(whole))
            if is_named and (path := workspace.path_of(whole)):
                found[whole] = workspace, path
        return next(iter(found.values())) if len(found) == 1 else None

    def leave(self, workspace: Workspace, on_change: Callable[[], None]) -> None:
        workspace.listeners.discard(on_change)
        key = workspace.root, workspace.exclusions
        if not workspace.listeners and self._open.get(key) is workspace:
            del self._open[key]
            self._closing.start(workspace.close())

    async def close(self) -> None:
        await asyncio.gather(*self._closing, *(each.close() for each in self._open.values()))
