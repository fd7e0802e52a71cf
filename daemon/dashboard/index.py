"""One period of the log in memory: its totals, and where each completion's records are.

It follows the log as that grows, and holds no code.
"""

import contextlib
import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import count, groupby
from pathlib import Path
from typing import TypeVar

import numpy as np

from ghostfill.daemon.dashboard.parsers import PART_BYTES, Part, start_parsing
from ghostfill.daemon.events.columns import (
    FollowUpKind,
    Label,
    Numbers,
    RecordBatch,
    Table,
    hash_of,
    joined,
)
from ghostfill.daemon.events.files import day_of, log_files
from ghostfill.daemon.events.reader import find_files
from ghostfill.daemon.events.stats import Stats

_Key = TypeVar("_Key")

_PLACE = [("file", "i4"), ("offset", "i8"), ("size", "i4")]
# `outcome` is a `FollowUpKind`, and `grown` the follow-up that holds a longer text, if any.
_ROW = np.dtype(
    [
        *_PLACE,
        *[("ts", "i8"), ("id", "u4"), ("label", "i4"), ("path", "i4"), ("is_steered", "?")],
        *[("outcome", "u1"), ("grown", "i4")],
    ]
)
_FOLLOW_UP = np.dtype([*_PLACE, ("row", "i4"), ("kind", "u1")])


class StaleError(Exception):
    """A file that was read has been scrubbed, cut or deleted since."""


@dataclass(slots=True)
class _LogFile:
    path: Path
    number: int
    size: int = 0
    read_bytes: int = 0


class LogIndex:
    def __init__(
        self, folder: Path, user: str | None, since_ms: int, period_starts: Sequence[int]
    ) -> None:
        """With a `user`, only that user's records count."""
        self.since_ms = since_ms
        self.oldest_ms = math.inf
        # Whether the log goes back further than this period.
        self.has_earlier = False
        self.stats = Stats(period_starts)
        self.rows: Table = np.empty(0, _ROW)
        self.follow_ups: Table = np.empty(0, _FOLLOW_UP)
        # What the numbers in a row stand for.
        self.labels: dict[Label, int] = {}
        self.paths: dict[str, int] = {}
        self._folder = folder
        self._user = user
        # By day and inode, since a full file gets a new name.
        self._files: dict[tuple[str, int], _LogFile] = {}
        self._numbers = count()
        self._parts: deque[tuple[_LogFile, Part, Future[RecordBatch] | None]] = deque()
        self._new: list[tuple[Table, Table]] = []

    @property
    def read_bytes(self) -> int:
        return sum(each.read_bytes for each in self._files.values())

    def catch_up(self, deadline: float) -> float | None:
        """If time runs out, returns the share of the log that has been read."""
        if not self._parts:
            self._plan()
        while self._parts:
            if time.monotonic() > deadline:
                return self.read_bytes / sum(each.size for each in self._files.values())
            file, part, future = self._parts[0]
            batch = future.result() if future else part.parse()
            self._parts.popleft()
            self._add(file, batch)
        # A file that was rotated meanwhile has given another one's lines.
        if self._new and self._list_files():
            raise StaleError
        self._join_new()
        return None

    def rows_with(self, completion_id: str) -> Numbers:
        """The latest first. Another id may have the same hash."""
        return np.flatnonzero(self.rows["id"] == hash_of(completion_id))[::-1]

    def lines_at(self, places: Table) -> Iterator[bytes]:
        """Of some rows or follow-ups."""
        paths = {each.number: each.path for each in self._files.values()}
        listed = places[["file", "offset", "size"]].tolist()
        for number, group in groupby(listed, lambda each: each[0]):
            try:
                with paths[number].open("rb", buffering=0) as file:
                    for _, offset, size in group:
                        file.seek(offset)
                        yield file.read(size)
            except FileNotFoundError:
                raise StaleError from None

    def _plan(self) -> None:
        self._list_files()
        since, user = self.since_ms, self._user
        planned = [
            (file, Part(file.path, start, min(start + PART_BYTES, file.size), since, user))
            for file in self._files.values()
            for start in range(file.read_bytes, file.size, PART_BYTES)
        ]
        futures = start_parsing([part for _, part in planned])
        self._parts.extend((*each, future) for each, future in zip(planned, futures, strict=True))

    def _list_files(self) -> bool:
        """Returns whether a known file has a new name."""
        found, is_renamed = {}, False
        for path in (paths := find_files(self._folder, self.since_ms)):
            with contextlib.suppress(FileNotFoundError):
                status = path.stat()
                key = day_of(path), status.st_ino
                file = found[key] = self._files.get(key) or _LogFile(path, next(self._numbers))
                is_renamed |= file.path != path
                file.path, file.size = path, status.st_size
        if any(key not in found or e.size < e.read_bytes for key, e in self._files.items()):
            raise StaleError
        self._files = found
        self.has_earlier |= self._user is None and len(log_files(self._folder)) > len(paths)
        return is_renamed

    def _add(self, file: _LogFile, batch: RecordBatch) -> None:
        file.read_bytes = max(batch.end, file.read_bytes)
        self.has_earlier |= batch.has_earlier
        owners, answers = self.stats.add(batch), batch.answers
        rows = np.zeros(len(answers), _ROW)
        for name in ("offset", "size", "ts", "id", "is_steered"):
            rows[name] = answers[name]
        rows["label"] = _numbers_in(self.labels, batch.labels)[answers["label"]]
        rows["path"] = _numbers_in(self.paths, batch.paths)[answers["path"]]
        is_kept = (owners >= 0) & (batch.follow_ups["kind"] != FollowUpKind.VIEW)
        follow_ups = np.zeros(is_kept.sum(), _FOLLOW_UP)
        for name in ("offset", "size", "kind"):
            follow_ups[name] = batch.follow_ups[name][is_kept]
        rows["file"] = follow_ups["file"] = file.number
        rows["grown"], follow_ups["row"] = -1, owners[is_kept]
        if len(answers):
            self.oldest_ms = min(self.oldest_ms, int(answers["ts"].min()))
        self._new.append((rows, follow_ups))

    def _join_new(self) -> None:
        if not self._new:
            return
        first = len(self.follow_ups)
        self.rows = joined([self.rows, *(rows for rows, _ in self._new)])
        self.follow_ups = joined([self.follow_ups, *(each for _, each in self._new)])
        self._new.clear()
        owners, kinds = (self.follow_ups[name][first:].copy() for name in ("row", "kind"))
        outcomes = self.rows["outcome"].copy()
        np.maximum.at(outcomes, owners, kinds * (kinds >= FollowUpKind.IGNORED))
        self.rows["outcome"] = outcomes
        grew = np.flatnonzero(kinds == FollowUpKind.EXTEND)
        self.rows["grown"][owners[grew]] = grew + first


def _numbers_in(known: dict[_Key, int], keys: list[_Key]) -> Numbers:
    return np.array([known.setdefault(each, len(known)) for each in keys], np.int32)
