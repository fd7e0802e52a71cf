"""The watcher reports changes on disk, in the indexed folders only."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path

import watchfiles

_STEP_MS = 150
_LONGEST_BURST_MS = 600


class Watcher:
    def __init__(
        self, root: Path, on_change: Callable[[set[str]], None], on_failure: Callable[[str], None]
    ) -> None:
        """Both callbacks run on the watcher's thread. `on_change` gets the folders to re-list."""
        self.folders: frozenset[str] = frozenset()
        self._root = root
        self._on_change = on_change
        self._on_failure = on_failure
        self._stop = threading.Event()

    def watch(self, folders: Iterable[str]) -> None:
        self._stop.set()
        self.folders, self._stop = frozenset(folders), threading.Event()
        threading.Thread(target=self._run, args=(self.folders, self._stop), daemon=True).start()

    def _run(self, folders: frozenset[str], stop: threading.Event) -> None:
        is_new = True
        try:
            for changes in watchfiles.watch(
                *(self._root / each for each in folders),
                watch_filter=None,
                recursive=False,
                step=_STEP_MS,
                debounce=_LONGEST_BURST_MS,
                stop_event=stop,
                rust_timeout=1000,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                # Anything may have changed before the watches were in place.
                if touched := set(folders) if is_new else {self._folder_of(p) for _, p in changes}:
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
