"""The log as the dashboard shows it, read in a worker process."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
from cachetools import LRUCache

from ghostfill.daemon.dashboard.index import LogIndex, StaleError
from ghostfill.daemon.dashboard.query import Query
from ghostfill.daemon.dashboard.rows import listed_rows
from ghostfill.daemon.dashboard.search import Search, UnfinishedError
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.reasons import explain
from ghostfill.daemon.workers import Inbox

_DAY_MS = 86_400_000
_VIEWS = 64
# After this long, the page is told how far the reading has come, and asks again.
_READING_S = 0.5
# For each day of a period: how long an open page still counts the records that have left it.
_EXPIRED_MS = 60_000


@dataclass
class _View:
    index: LogIndex
    starts: tuple[int, ...]
    search: Search
    is_read: bool = False


class Reader:
    def __init__(self, folder: Path, _inbox: Inbox) -> None:
        self._folder = folder
        # By user and period.
        self._views = LRUCache[tuple[str | None, int], _View](_VIEWS)

    def answer(self, query: Query, user: str | None) -> bytes:
        """With `user`, only that user's records are seen."""
        try:
            return msgspec.json.encode(self._reply(query, user))
        except UserError as error:
            return msgspec.json.encode({"problem": str(error)})

    def _reply(self, query: Query, user: str | None) -> dict[str, Any]:
        view, deadline = self._view_for(query, user), time.monotonic() + _READING_S
        try:
            if (progress := view.index.catch_up(deadline)) is not None:
                return {"progress": progress}
            view.is_read = True
            if view.search.text != query.search:
                view.search = Search(query.search)
            return _overview(view.index, query, view.search)
        except UnfinishedError as error:
            return {"progress": error.progress, "is_searching": True}
        except StaleError:
            del self._views[user, query.days]
            return {"progress": 0}

    def _view_for(self, query: Query, user: str | None) -> _View:
        view = self._views.get(key := (user, query.days))
        since = int(time.time() * 1000) - query.days * _DAY_MS
        oldest_allowed = since - _EXPIRED_MS * query.days * query.is_update
        has_expired = view and view.is_read and view.index.oldest_ms < oldest_allowed
        if view is None or has_expired or view.starts != query.starts:
            index = LogIndex(self._folder, user, since, sorted(query.starts))
            view = self._views[key] = _View(index, query.starts, Search(""))
        return view


def _overview(index: LogIndex, query: Query, search: Search) -> dict[str, Any]:
    version = f"{index.since_ms}-{index.read_bytes}"
    if version == query.version:
        return {"version": version}
    stats = index.stats.report()
    return listed_rows(index, query, search, time.monotonic() + _READING_S) | {
        "version": version,
        "stats": stats,
        "has_earlier": index.has_earlier,
        "periods": index.stats.report_periods(),
        "explanations": {reason: explain(reason) for reason in stats["silences"]},
    }
