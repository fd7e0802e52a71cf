"""The worker process holds one workspace's index and exchanges JSON lines on stdin and stdout.

It is a separate process because parsing holds the GIL, which would delay the daemon's completions.
"""

import contextlib
import faulthandler
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.privacy.tracebacks import log_without_text
from ghostfill.daemon.workspace.choice import choose_snippets
from ghostfill.daemon.workspace.imports import import_edits
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.members import members_nearby
from ghostfill.daemon.workspace.surroundings import Surroundings
from ghostfill.daemon.workspace.tree import Tree
from ghostfill.daemon.workspace.watcher import Watcher

_NICENESS = 5
_HANG_S = 60
# If watching has failed, a query re-lists the folders when the last listing is older than this.
_POLL_S = 2.0
# A workspace with fewer members says nothing about the ones that it lacks.
_FEWEST_MEMBERS, _MOST_MEMBERS = 300, 50_000


class _Worker:
    def __init__(self, tree: Tree, *, watches: bool) -> None:
        self._indexer = Indexer(tree)
        self._inbox = queue.SimpleQueue[Callable[[], None]]()
        self._watcher = (
            Watcher(tree.root, self._on_change, self._on_watch_failure) if watches else None
        )
        self._polled_at: float | None = None
        self._deferred_queries: list[dict[str, Any]] = []
        self._members_sent_at = 0

    def run(self) -> None:
        threading.Thread(target=self._read_stdin, daemon=True).start()
        indexer, reported = self._indexer, -1
        while True:
            work = indexer.step if indexer.is_busy and self._inbox.empty() else self._inbox.get()
            # Exit if a grammar's scanner hangs, so that the daemon starts another worker.
            faulthandler.dump_traceback_later(_HANG_S, exit=True)
            work()
            faulthandler.cancel_dump_traceback_later()
            if not indexer.is_busy:
                self._on_idle()
                if reported != (reported := indexer.index.changes):
                    _send({"changed": len(indexer.index)})

    def _on_idle(self) -> None:
        if self._watcher and self._watcher.folders != self._indexer.listings.keys():
            self._watcher.watch(self._indexer.listings)
        while self._deferred_queries:
            self._answer(self._deferred_queries.pop())

    def _read_stdin(self) -> None:
        for line in sys.stdin.buffer:
            self._inbox.put(partial(self._handle, orjson.loads(line)))
        os._exit(0)

    def _handle(self, message: dict[str, Any]) -> None:
        if "id" not in message:
            text = None if message["text"] is None else message["text"].encode()
            self._indexer.note_buffer(message["path"], text, message["edited_at"])
            return
        if self._polled_at is not None and time.monotonic() - self._polled_at > _POLL_S:
            self._polled_at = time.monotonic()
            self._note_folders(set(self._indexer.listings))
        if message["waits"]:
            self._deferred_queries.append(message)
        else:
            self._indexer.step_buffers()
            self._answer(message)

    def _answer(self, query: dict[str, Any]) -> None:
        indexer, index = self._indexer, self._indexer.index
        file = query["path"], query["language"]
        if "accepted" in query:
            _send({"id": query["id"], "edits": import_edits(indexer, *file, *query["accepted"])})
            return
        # A list from half of the files would make the other half's members look made up.
        if self._members_sent_at != index.changes and not indexer.is_busy:
            self._members_sent_at = index.changes
            names = sorted(name for name, _ in index.members.most_common(_MOST_MEMBERS))
            names = names if len(names) >= _FEWEST_MEMBERS else []
            _send({"members": b" ".join(names).decode(errors="ignore")})
        here = Surroundings(*file, query["prefix"], query["suffix"])
        snippets, receivers = choose_snippets(indexer, here), members_nearby(index, here)
        _send({"id": query["id"], "snippets": snippets, "receivers": receivers})

    def _on_change(self, folders: set[str]) -> None:
        self._inbox.put(partial(self._note_folders, folders))

    def _on_watch_failure(self, reason: str) -> None:
        self._inbox.put(partial(self._poll_instead, reason))

    def _note_folders(self, folders: set[str]) -> None:
        for folder in folders:
            self._indexer.note_folder(folder)

    def _poll_instead(self, reason: str) -> None:
        self._watcher, self._polled_at = None, 0.0
        _send({"warning": f"Cannot watch the workspace, so it is polled while you type: {reason}"})


def _send(message: dict[str, Any]) -> None:
    sys.stdout.buffer.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()


def main() -> None:
    log_without_text()
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.nice(_NICENESS)
    setup = orjson.loads(sys.stdin.buffer.readline())
    root = Path(os.fsdecode(bytes.fromhex(setup["root"])))
    secret, disabled = frozenset(setup["secret_files"]), frozenset(setup["disabled_languages"])
    tree = Tree(root, Exclusions(secret, disabled), lambda problem: _send({"warning": problem}))
    try:
        _Worker(tree, watches=setup["watches"]).run()
    except (BrokenPipeError, KeyboardInterrupt):
        os._exit(0)


if __name__ == "__main__":
    main()
