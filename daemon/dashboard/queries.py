"""What the page shows, read from the log. With a `user`, only that user's records count."""

import time
from collections import OrderedDict
from pathlib import Path
from typing import Any

import orjson

from ghostfill.daemon.events.reader import (
    Completed,
    Proposed,
    Record,
    find_files,
    read_lines,
    read_records,
)
from ghostfill.daemon.events.stats import Stats, Tally

_ROWS = 100
_HOUR_MS = 3_600_000
_PERIODS = {
    1: (_HOUR_MS, 24),
    7: (6 * _HOUR_MS, 28),
    30: (24 * _HOUR_MS, 30),
    90: (72 * _HOUR_MS, 30),
}
DAYS = tuple(_PERIODS)
_SHOWN_CHARACTERS = 120


def overview(folder: Path, user: str | None, days: int, kind: str, before: int) -> dict[str, Any]:
    """Return totals, chart periods, and the latest rows of `kind` older than `before` (ms)."""
    width, count = _PERIODS[days]
    since = (int(time.time() * 1000) // width - count + 1) * width
    stats, periods = Stats(), [Tally() for _ in range(count)]
    rows = OrderedDict[str, dict[str, Any]]()
    for record in read_records(find_files(folder, since), since):
        if user is not None and record.user != user:
            continue
        stats.add(record, [periods[min((record.ts - since) // width, count - 1)]])
        event = record.event
        if (
            (made := event.completion or event.next_edit)
            and record.ts < before
            and _is_of(kind, made)
        ):
            rows[made.completion_id] = _row(record, made)
            if len(rows) > _ROWS + 1:
                rows.popitem(last=False)
        for name in ("dismiss", "typed_through", "select"):
            feedback = getattr(event, name)
            if feedback and (row := rows.get(feedback.completion_id)) and row["fate"] != "select":
                row["fate"] = name
        if (outcome := event.next_edit_outcome) and (row := rows.get(outcome.completion_id)):
            row["fate"] = outcome.kind
    return {
        "stats": stats.report(),
        "periods": [each.report() | {"ts": since + at * width} for at, each in enumerate(periods)],
        "rows": list(reversed(rows.values()))[:_ROWS],
        "has_older": len(rows) > _ROWS,
    }


def records_of(folder: Path, user: str | None, completion_id: str, since: int) -> list[Any]:
    """Return the raw log records of one completion, including its feedback and outcome."""
    found, marker = [], orjson.dumps(completion_id)
    for path in find_files(folder, since):
        for line in (each for each in read_lines(path) if marker in each):
            try:
                record = orjson.loads(line)
                (fields,) = record["event"].values()
                if fields["completion_id"] == completion_id and user in (None, record["user"]):
                    found.append(record)
            except (ValueError, LookupError, TypeError, AttributeError):
                continue
    return found[:_ROWS]


def _is_of(kind: str, completion: Completed | Proposed) -> bool:
    if isinstance(completion, Proposed):
        return kind == "next_edit" and completion.source is not None
    return {
        "next_edit": False,
        "shown": completion.length > 0,
        "silent": completion.length == 0,
        "steered": completion.tokens.get("rejected", 0) > 0,
    }.get(kind, True)


def _row(record: Record, completion: Completed | Proposed) -> dict[str, Any]:
    segments, replaces = (
        completion.segments,
        completion.replaces if isinstance(completion, Proposed) else 0,
    )
    line = segments.prefix[-_SHOWN_CHARACTERS:].rpartition("\n")[2] if segments else ""
    return {
        "id": completion.completion_id,
        "ts": record.ts,
        "user": record.user,
        "where": (segments and segments.filepath) or completion.language,
        "line": line.lstrip(),
        "removed": ((segments and segments.suffix) or "")[: min(replaces, _SHOWN_CHARACTERS)],
        "text": completion.choices[0].text[:_SHOWN_CHARACTERS] if completion.choices else "",
        "silence": completion.silence,
        "ms": completion.timings_ms.get("total"),
        "fate": None,
    }
