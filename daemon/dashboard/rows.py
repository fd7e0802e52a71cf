"""Choosing the rows that the page lists."""

import contextlib
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np

from ghostfill.daemon.dashboard.index import LogIndex
from ghostfill.daemon.dashboard.query import Query
from ghostfill.daemon.dashboard.search import Search
from ghostfill.daemon.dashboard.texts import RowText, text_of
from ghostfill.daemon.events.columns import FollowUpKind, Label, Numbers
from ghostfill.daemon.events.reader import UNREADABLE
from ghostfill.daemon.events.schema import ABANDONED
from ghostfill.daemon.link.reasons import explain

_SHOWN_CHARACTERS = 120
# A longer list loses its newest rows, since the user is reading further down.
_MOST_ROWS = 2000
_ONLY_OF_NEXT_EDITS = ("undone", "ignored")


def listed_rows(index: LogIndex, query: Query, search: Search, deadline: float) -> dict[str, Any]:
    """Newest first. They go by position in the log, since many may share a millisecond."""
    chosen, last = _chosen(index, query, search), _row_named(index, query.until)
    reach = 0 if last is None else int((chosen >= last).sum())
    wanted = query.more or (0 if reach else Query().more)
    above = search.first_matches(index, chosen[:reach], reach, deadline)
    older = search.first_matches(index, chosen[reach:], wanted + 1, deadline)
    reached = np.concatenate((above, older[:wanted]))
    listed = reached[-_MOST_ROWS:].tolist()
    opened = {number for each in query.open if (number := _row_named(index, each)) is not None}
    numbers = sorted({*listed, *opened}, reverse=True)
    rows, apart = _summaries(index, numbers, opened), opened.difference(listed)
    for at, number in enumerate(numbers[1:], 1):
        if apart & {number, previous := numbers[at - 1]}:
            rows[at]["follows_gap"] = bool(((chosen < previous) & (chosen > number)).any())
    return {
        "rows": rows,
        "until": rows[numbers.index(listed[-1])]["id"] if listed else "",
        "newer": len(reached) - len(listed),
        "has_older": len(older) > wanted,
    }


def _row_named(index: LogIndex, completion_id: str) -> int | None:
    numbers = index.rows_with(completion_id) if completion_id else np.empty(0, np.intp)
    texts = zip(numbers.tolist(), _texts(index, numbers.tolist()), strict=True)
    return next((at for at, each in texts if each.answered.completion_id == completion_id), None)


def _texts(index: LogIndex, numbers: list[int]) -> Iterable[RowText]:
    lines = index.lines_at(index.rows[numbers])
    return (text_of(index, number, line) for number, line in zip(numbers, lines, strict=True))


def _chosen(index: LogIndex, query: Query, search: Search) -> Numbers:
    """By all but the search."""
    rows, has_search = index.rows, bool(search.wanted)
    is_chosen = np.array([_is_wanted(e, query, has_search) for e in index.labels], np.bool_)
    is_chosen = is_chosen[rows["label"]]
    if file := query.file.strip().lower():
        is_chosen &= np.array([file in e.lower() for e in index.paths], np.bool_)[rows["path"]]
    if query.kind == "steered":
        is_chosen &= rows["is_steered"]
    if query.outcome:
        is_chosen &= rows["outcome"] == FollowUpKind.__members__.get(query.outcome.upper(), 0)
    return np.flatnonzero(is_chosen)[::-1]


def _is_wanted(label: Label, query: Query, has_search: bool) -> bool:
    values = label._replace(model=label.model or "unknown")
    for name in ("language", "reason", "model", "user", "source"):
        if getattr(query, name) not in ("", getattr(values, name)):
            return False
    if query.outcome in ("shown", "silent") and (query.outcome == "silent") != bool(label.reason):
        return False
    if label.is_next_edit:
        is_sought = has_search or query.source or query.outcome in _ONLY_OF_NEXT_EDITS
        return bool(label.source and (query.kind == "next_edit" or is_sought))
    if query.kind == "next_edit" or (query.kind == "shown" and label.reason):
        return False
    return bool(query.reason or has_search or label.reason not in ABANDONED)


def _summaries(index: LogIndex, numbers: list[int], opened: set[int]) -> list[dict[str, Any]]:
    labels, paths, summaries = list(index.labels), list(index.paths), []
    for number, found in zip(numbers, _texts(index, numbers), strict=True):
        row, answered = index.rows[number], found.answered
        label, kind = labels[row["label"]], FollowUpKind(row["outcome"])
        following = (answered.segments and answered.segments.suffix) or ""
        removed = min(answered.replaces, _SHOWN_CHARACTERS) if label.source else 0
        summary = label._asdict() | {
            "id": answered.completion_id,
            "ts": int(row["ts"]),
            "path": paths[row["path"]],
            "outcome": kind.name.lower() if kind else "silent" if label.reason else "shown",
            "line": found.line[-_SHOWN_CHARACTERS:].lstrip(),
            "removed": following[:removed],
            "text": found.text[:_SHOWN_CHARACTERS],
            "characters": found.characters,
            "masking": answered.masking,
            "ms": answered.timings_ms.total,
        }
        if number in opened:
            summary["records"] = _records(index, number, answered.completion_id)
            summary["explanation"] = label.reason and explain(label.reason)
        summaries.append(summary)
    return summaries


def _records(index: LogIndex, number: int, completion_id: str) -> list[object]:
    follow_ups, records = index.follow_ups[index.follow_ups["row"] == number], []
    for line in (*index.lines_at(index.rows[[number]]), *index.lines_at(follow_ups)):
        with contextlib.suppress(*UNREADABLE):
            record = msgspec.json.decode(line)
            # Ids may share a hash, and after a scrub another record may lie at the same offset.
            if msgspec.json.encode(completion_id) in msgspec.json.encode(record):
                records.append(record)
    return records
