"""The process that reads the log for the dashboard, so that completions do not wait for it.

It takes a `Job` on each line of its input, and answers with a line of JSON.
"""

import contextlib
import gc
import os
import sys
import time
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

_DAY_MS = 86_400_000
_INDEXES = 4
# After this long, the page is told how far the reading has come, and asks again.
_READING_S = 0.5
# For each day of a period: how long an open page still counts the records that have left it.
_EXPIRED_MS = 60_000
_NICENESS = 5


class Reader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._indexes = LRUCache[tuple[object, ...], tuple[Index, Search]](_INDEXES)
        self._unfinished: set[tuple[object, ...]] = set()

    def answer(self, job: Job) -> dict[str, Any]:
        key = job.user, job.query.days, job.query.starts
        try:
            return self._answer(job, key)
        except StaleError:
            del self._indexes[key]
            return {"progress": 0}

    def _answer(self, job: Job, key: tuple[object, ...]) -> dict[str, Any]:
        query = job.query
        since = int(time.time() * 1000) - query.days * _DAY_MS
        index, search = self._indexes.get(key, (None, None))
        allowed_ms = _EXPIRED_MS * query.days if query.is_update else 0
        if index is None or (index.oldest_ms < since - allowed_ms and key not in self._unfinished):
            index, search = Index(self._folder, job.user, since, sorted(query.starts)), None
        if search is None or search.text != query.search:
            search = Search(query.search)
        self._indexes[key] = index, search
        self._unfinished.add(key)
        if (progress := index.catch_up(time.monotonic() + _READING_S)) is not None:
            return {"progress": progress}
        self._unfinished.discard(key)
        return _records(index, query.id) if query.id else _overview(index, query, search)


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
