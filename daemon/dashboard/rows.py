"""Choosing the rows that the page lists, and reading their text from the log."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from ghostfill.daemon.dashboard.index import LogIndex, Row, StaleError, lines_of
from ghostfill.daemon.dashboard.query import Query
from ghostfill.daemon.events.reader import UNREADABLE, decoder_of
from ghostfill.daemon.events.schema import ABANDONED, AnsweredWithCode, RecordWithCode

_SHOWN_CHARACTERS = 120
_FILTERS = ("language", "reason", "outcome", "model", "user", "source")
_decode = decoder_of(RecordWithCode)


class Search:
    """Looks in a row's id, path, cursor line and suggestion, in any letter case."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._wanted = text.strip().lower()
        # JSON escapes no part of a word, so most records need no decoding.
        self._word = max(re.findall(rb"\w+", self._wanted.encode()), key=len, default=b"")
        self._found: dict[tuple[str, int], bool] = {}

    def matches(self, row: Row) -> bool:
        if not self._wanted:
            return True
        if (found := self._found.get((row.id, row.ts))) is None:
            found = self._found[row.id, row.ts] = self._matches(row)
        return found

    def _matches(self, row: Row) -> bool:
        if self._word not in (line := next(lines_of(row))).lower():
            return False
        answered = _answered(row, line)
        return self._wanted in f"{row.id}\n{row.path}\n{_line(answered)}{answered.text}".lower()


def listed_rows(index: LogIndex, query: Query, search: Search) -> dict[str, Any]:
    """Newest first."""
    last, rows, end = index.by_id.get(query.until), index.rows, len(index.rows)
    # By position in the log, since many records may share a millisecond.
    end = next((at for at in reversed(range(end)) if rows[at] is last), end) if last else end
    listed = [each for each in _chosen(rows[end:], query) if search.matches(each)]
    older = filter(search.matches, _chosen(rows[:end], query))
    listed += islice(older, query.more)
    ids, until = {each.id for each in listed}, listed[-1].id if listed else ""
    listed += (index.by_id[each] for each in query.open if each in index.by_id and each not in ids)
    return {"rows": list(map(_summary, listed)), "until": until, "has_older": any(older)}


def _chosen(rows: list[Row], query: Query) -> Iterator[Row]:
    wanted = [(name, value) for name in _FILTERS if (value := getattr(query, name))]
    file, kind = query.file.strip().lower(), query.kind
    for row in reversed(rows):
        is_of_kind = {"shown": not row.reason, "steered": row.is_steered}.get(kind, True)
        if (
            is_of_kind
            and (row.source is not None) == (kind == "next_edit")
            and (query.reason or row.reason not in ABANDONED)
            and file in row.path.lower()
            and all(getattr(row, name) == value for name, value in wanted)
        ):
            yield row


def _summary(row: Row) -> dict[str, Any]:
    answered = _answered(row, next(lines_of(row)))
    following = (answered.segments and answered.segments.suffix) or ""
    return {name: getattr(row, name) for name in ("id", "ts", "path", *_FILTERS)} | {
        "line": _line(answered)[-_SHOWN_CHARACTERS:].lstrip(),
        "removed": following[: min(answered.replaces, _SHOWN_CHARACTERS)] if row.source else "",
        "text": answered.text[:_SHOWN_CHARACTERS],
        "characters": answered.length,
        "masking": answered.masking,
        "ms": answered.timings_ms.total,
        "records": len(row.records),
    }


def _answered(row: Row, line: bytes) -> AnsweredWithCode:
    try:
        event = _decode(line).event
    except UNREADABLE:
        # Totals skip the code, so they count a record whose code is damaged.
        return AnsweredWithCode(row.id)
    answered = event.completion or event.next_edit
    if answered is None or answered.completion_id != row.id:
        raise StaleError
    return answered


def _line(answered: AnsweredWithCode) -> str:
    return answered.segments.prefix.rpartition("\n")[2] if answered.segments else ""
