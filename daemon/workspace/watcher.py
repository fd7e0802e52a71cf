"""The watcher reports changes on disk, in the indexed folders only."""

import os
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

import psutil
import watchfiles
from watchfiles import Change

_STEP_MS = 150
_LONGEST_BURST_MS = 600
# The file systems through which WSL and Docker Desktop show Windows' drives.
_HOST_DRIVES = ("9p", "drvfs", "virtiofs")


def polling_choice(*folders: Path) -> bool | None:
    """For watchfiles' `force_polling`. None leaves it its default, which is to poll under WSL.

    Only Windows' drives need that, since they report no changes.
    """
    if sys.platform != "linux":
        return None
    kinds = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
    mounts = (next((e for e in (path, *path.parents) if e in kinds), path) for path in folders)
    return None if any(kinds.get(each) in _HOST_DRIVES for each in mounts) else False


class Watcher:
    def __init__(
        self, root: Path, on_change: Callable[[set[str]], None], on_failure: Callable[[str], None]
    ) -> None:
        """Both callbacks run on the watcher's thread. `on_change` gets the folders to re-list."""
        self.folders: frozenset[str] = frozenset()
        self._root = root
        # On macOS each further path restarts the watch, and on Windows each holds its folder open.
        self._is_recursive = sys.platform in ("darwin", "win32")
        self._on_change = on_change
        self._on_failure = on_failure
        self._stop = threading.Event()

    def watch(self, folders: Iterable[str]) -> None:
        is_running, self.folders = bool(self.folders), frozenset(folders)
        if not (is_running and self._is_recursive):
            self._stop.set()
            self._stop = threading.Event()
            threading.Thread(target=self._run, args=(self._stop,), daemon=True).start()

    def _run(self, stop: threading.Event) -> None:
        folders, is_new = self.folders, True
        paths = [self._root] if self._is_recursive else [self._root / each for each in folders]
        watched = set(paths)
        try:
            for changes in watchfiles.watch(
                # watchfiles can skip these itself, but then hides every other error too.
                *(each for each in paths if os.access(each, os.R_OK) or not os.path.exists(each)),
                watch_filter=None,
                recursive=self._is_recursive,
                force_polling=polling_choice(self._root),
                step=_STEP_MS,
                debounce=_LONGEST_BURST_MS,
                stop_event=stop,
                rust_timeout=1000,
                yield_on_timeout=True,
            ):
                # Anything may have changed before the watches were in place.
                changed = folders if is_new else {self._folder_of(path) for _, path in changes}
                touched = set(changed) & self.folders
                # A watch ends with its folder, even if another of that name is made at once.
                if any(kind is Change.deleted and Path(e) in watched for kind, e in changes):
                    self.folders, touched = frozenset(), set(folders)
                if touched:
                    self._on_change(touched)
                is_new = False
        except FileNotFoundError:
            self.folders = frozenset()
            stop.wait(1)
            self._on_change(set(folders))
        except (OSError, RuntimeError, ValueError) as error:
            self._on_failure(str(error))

    def _folder_of(self, path: str) -> str:
        parent = Path(path).parent
        is_below = parent != self._root and parent.is_relative_to(self._root)
        return f"{parent.relative_to(self._root).as_posix()}/" if is_below else ""
