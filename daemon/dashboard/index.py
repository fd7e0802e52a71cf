"""One period of the log in memory: its totals, and where each completion's records are.

It follows the log as that grows, and holds no code.
"""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ghostfill.daemon.events.files import day_of
from ghostfill.daemon.events.reader import UNREADABLE, decoder_of, find_files, read_lines
from ghostfill.daemon.events.schema import OWN_PROBES, Answered, Record
from ghostfill.daemon.events.stats import Stats

_LINES_BETWEEN_CLOCKS = 2000
_decode = decoder_of(Record)


class StaleError(Exception):
    """A file that was read has been scrubbed, cut or deleted since."""


@dataclass(slots=True)
class _LogFile:
    path: Path
    size: int = 0
    read_bytes: int = 0


@dataclass(slots=True)
class Row:
    id: str
    ts: int
    language: str
    path: str
    model: str
    user: str | None
    # Set only for a next edit.
    source: str | None
    reason: str | None
    is_steered: bool
    outcome: str
    # The file, offset and length of its own record, and then of those that follow it up.
    records: list[tuple[_LogFile, int, int]]


class LogIndex:
    def __init__(
        self, folder: Path, user: str | None, since_ms: int, period_starts: Sequence[int]
    ) -> None:
        """With a `user`, only that user's records count."""
        self.since_ms = since_ms
        self.oldest_ms = math.inf
        self.stats = Stats(period_starts)
        self.rows: list[Row] = []
        self.by_id: dict[str, Row] = {}
        self._folder = folder
        self._user = user
        # By day and inode, since a full file gets a new name.
        self._files: dict[tuple[str, int], _LogFile] = {}
        self._names: dict[str, str] = {}

    @property
    def read_bytes(self) -> int:
        return sum(each.read_bytes for each in self._files.values())

    def catch_up(self, deadline: float) -> float | None:
        """If time runs out, returns the share of the log that has been read."""
        for file in self._list_files():
            if file.read_bytes < file.size and not self._read(file, deadline):
                return self.read_bytes / sum(each.size for each in self._files.values())
        return None

    def _list_files(self) -> list[_LogFile]:
        found = {}
        for path in find_files(self._folder, self.since_ms):
            with contextlib.suppress(FileNotFoundError):
                status = path.stat()
                key = day_of(path), status.st_ino
                file = found[key] = self._files.get(key) or _LogFile(path)
                file.path, file.size = path, status.st_size
        if any(key not in found or e.size < e.read_bytes for key, e in self._files.items()):
            raise StaleError
        self._files = found
        return list(found.values())

    def _read(self, file: _LogFile, deadline: float) -> bool:
        since, user, add_to_stats = self.since_ms, self._user, self.stats.add
        for number, (offset, line) in enumerate(read_lines(file.path, file.read_bytes), 1):
            if not number % _LINES_BETWEEN_CLOCKS and time.monotonic() > deadline:
                return False
            try:
                record = _decode(line)
            except UNREADABLE:
                # The last line may still be growing.
                file.read_bytes = offset + len(line) * line.endswith(b"\n")
                continue
            file.read_bytes = offset + len(line)
            if record.ts >= since and (user is None or record.user == user):
                add_to_stats(record)
                self._add(record, (file, offset, len(line)))
        return True

    def _add(self, record: Record, place: tuple[_LogFile, int, int]) -> None:
        event = record.event
        if answered := event.completion or event.next_edit:
            if record.ts < self.oldest_ms:
                self.oldest_ms = record.ts
            if answered.protocol not in OWN_PROBES and (event.completion or answered.source):
                self.rows.append(row := self._row(record, answered, place))
                self.by_id[row.id] = row
            return
        feedback = event.dismiss or event.select or event.typed_through or event.next_edit_outcome
        follow_up = feedback or event.outcome or event.extend
        if follow_up and (known := self.by_id.get(follow_up.completion_id)):
            known.records.append(place)
            if feedback:
                known.outcome = _outcome_after(known.outcome, record)

    def _row(self, record: Record, answered: Answered, place: tuple[_LogFile, int, int]) -> Row:
        shared = self._names.setdefault
        path = (answered.segments and answered.segments.filepath) or ""
        model = answered.model or "unknown"
        reason = None if answered.length or answered.source else answered.silence or "unknown"
        return Row(
            answered.completion_id,
            record.ts,
            shared(answered.language, answered.language),
            shared(path, path),
            shared(model, model),
            record.user and shared(record.user, record.user),
            answered.source,
            reason and shared(reason, reason),
            answered.tokens.rejected > 0,
            "silent" if reason else "shown",
            [place],
        )


def lines_of(row: Row) -> Iterator[bytes]:
    for file, offset, length in row.records:
        try:
            with file.path.open("rb", buffering=0) as opened:
                opened.seek(offset)
                line = opened.read(length)
        except FileNotFoundError:
            raise StaleError from None
        yield line


def _outcome_after(earlier: str, record: Record) -> str:
    event = record.event
    if event.select:
        return "partly_accepted" if event.select.kind and earlier != "accepted" else "accepted"
    if event.next_edit_outcome:
        return event.next_edit_outcome.kind or earlier
    if earlier == "shown":
        return "typed_through" if event.typed_through else "dismissed"
    return earlier
