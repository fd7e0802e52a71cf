"""The process that reads the log for the dashboard, so that completions do not wait for it.

It takes a `Job` on each line of its input, and answers with a line of JSON.
"""

import contextlib
import gc
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from cachetools import LRUCache

from ghostfill.daemon.config.errors import UserError
from ghostfill.daemon.dashboard.index import Index, StaleError, lines_of
from ghostfill.daemon.dashboard.query import Job, Query
from ghostfill.daemon.dashboard.rows import Search, listed_rows
from ghostfill.daemon.events.reader import UNREADABLE
from ghostfill.daemon.link.reasons import explain
from ghostfill.daemon.privacy.tracebacks import log_without_text

_DAY_MS = 86_400_000
_VIEWS = 64
# After this long, the page is told how far the reading has come, and asks again.
_READING_S = 0.5
# For each day of a period: how long an open page still counts the records that have left it.
_EXPIRED_MS = 60_000
_NICENESS = 5


@dataclass
class _View:
    index: Index
    starts: tuple[int, ...]
    search: Search
    is_read: bool = False


class Reader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # By user and period.
        self._views = LRUCache[tuple[str | None, int], _View](_VIEWS)

    def answer(self, job: Job) -> dict[str, Any]:
        query, view = job.query, self._view_for(job)
        try:
            if (progress := view.index.catch_up(time.monotonic() + _READING_S)) is not None:
                return {"progress": progress}
            view.is_read = True
            if query.id:
                return _records(view.index, query.id)
            if view.search.text != query.search:
                view.search = Search(query.search)
            return _overview(view.index, query, view.search)
        except StaleError:
            del self._views[job.user, query.days]
            return {"progress": 0}

    def _view_for(self, job: Job) -> _View:
        query, view = job.query, self._views.get(key := (job.user, job.query.days))
        since = int(time.time() * 1000) - query.days * _DAY_MS
        oldest_allowed = since - _EXPIRED_MS * query.days * query.is_update
        has_expired = view and view.is_read and view.index.oldest_ms < oldest_allowed
        if view is None or has_expired or view.starts != query.starts:
            index = Index(self._folder, job.user, since, sorted(query.starts))
            view = self._views[key] = _View(index, query.starts, Search(""))
        return view


def _overview(index: Index, query: Query, search: Search) -> dict[str, Any]:
    version = f"{index.since_ms}-{index.read_bytes}"
    if version == query.version:
        return {"version": version}
    stats = index.stats.report()
    return listed_rows(index, query, search) | {
        "version": version,
        "stats": stats,
        "periods": index.stats.report_periods(),
        "explanations": {reason: explain(reason) for reason in stats["silences"]},
    }


def _records(index: Index, row_id: str) -> dict[str, Any]:
    row, records = index.by_id.get(row_id), []
    for line in lines_of(row) if row else ():
        with contextlib.suppress(*UNREADABLE):
            record = msgspec.json.decode(line)
            # After a scrub, another user's record may lie at the same offset.
            if msgspec.json.encode(row_id) not in msgspec.json.encode(record):
                raise StaleError
            records.append(record)
    return {"records": records, "explanation": row and row.reason and explain(row.reason)}


def main() -> None:
    log_without_text()
    if sys.platform != "win32":
        os.nice(_NICENESS)
    # Rows hold no cycles, and the collector would walk all of them again and again.
    gc.disable()
    reader = Reader(Path(sys.argv[1]))
    with contextlib.suppress(BrokenPipeError, KeyboardInterrupt):
        for line in sys.stdin.buffer:
            try:
                reply = reader.answer(msgspec.json.decode(line, type=Job))
            except UserError as error:
                reply = {"problem": str(error)}
            sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
