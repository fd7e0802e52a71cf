"""Appending records to `events/YYYY-MM-DD.json`, off the request's path."""

import logging
import os
import queue
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from ghostfill.daemon.link.runtime import open_owner_only

FORMAT_VERSION = 1
# If the disk hangs, records are dropped rather than memory filled.
_BACKLOG = 10_000

_log = logging.getLogger(__name__)


class EventLog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._backlog: queue.Queue[dict[str, Any] | None] = queue.Queue(_BACKLOG)
        self._is_failing = False
        self._writer = threading.Thread(target=self._write_all, name="events", daemon=True)
        self._writer.start()

    def add(self, kind: str, fields: dict[str, Any], user: str | None = None) -> None:
        """Never blocks and never raises."""
        record = {
            "version": FORMAT_VERSION,
            "user": user,
            "ts": int(time.time() * 1000),
            "event": {kind: fields},
        }
        try:
            self._backlog.put_nowait(record)
        except queue.Full as error:
            self._report(error)

    def close(self) -> None:
        """Returns once every record that was added has been written."""
        self._backlog.put(None)
        self._writer.join()

    def _write_all(self) -> None:
        while (record := self._backlog.get()) is not None:
            try:
                self._append(record)
            except (OSError, orjson.JSONEncodeError) as error:
                self._report(error)
            else:
                self._is_failing = False

    def _append(self, record: dict[str, Any]) -> None:
        line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
        day = datetime.fromtimestamp(record["ts"] / 1000, UTC).date()
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Opened for each record, so that the file may be deleted or shared with another process.
        with open(self._folder / f"{day}.json", "a+b", opener=open_owner_only) as file:
            if file.tell() > 0:
                file.seek(-1, os.SEEK_END)
                # A line torn by a crash must not take this record with it.
                line = line if file.read(1) == b"\n" else b"\n" + line
            file.write(line)

    def _report(self, error: Exception) -> None:
        if not self._is_failing:
            _log.warning("Cannot write the events log in %s: %r", self._folder, error)
        self._is_failing = True
