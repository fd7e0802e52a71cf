"""Appending records to `events/YYYY-MM-DD.json`, off the request's path."""

import contextlib
import logging
import os
import queue
import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from ghostfill.daemon.config.retention import Retention
from ghostfill.daemon.events import files
from ghostfill.daemon.events.schema import FORMAT_VERSION
from ghostfill.daemon.events.scrub import Scrubber
from ghostfill.daemon.privacy.scanner import tokens_in

# If the disk hangs, records are dropped rather than memory filled.
_BACKLOG = 10_000
# Delay writing so that the reply is sent first: the two compete for the GIL.
_REPLY_FIRST_S = 0.02

_log = logging.getLogger(__name__)


class EventLog:
    def __init__(self, folder: Path, retention: Retention) -> None:
        self.folder = folder
        self.retention = retention
        self._backlog: queue.Queue[tuple[dict[str, Any], bool] | None] = queue.Queue(_BACKLOG)
        self._scrubber = Scrubber()
        self._is_failing = False
        self._pruned_for: tuple[Path, Retention] | None = None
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
            self._backlog.put_nowait((record, self.retention.keeps_code))
        except queue.Full as error:
            self._report(error)

    def close(self) -> None:
        """Returns once every record that was added has been written."""
        self._backlog.put(None)
        self._writer.join()

    def _write_all(self) -> None:
        # The scanner loads beside the model, and not while the first record waits.
        if self.retention.keeps_code:
            with contextlib.suppress(Exception):
                tokens_in("")
        while (entry := self._backlog.get()) is not None:
            if self._backlog.empty():
                time.sleep(_REPLY_FIRST_S)
            try:
                self._append(*entry)
            except Exception as error:  # one record must not end the writer
                self._report(error)
            else:
                self._is_failing = False

    def _append(self, record: dict[str, Any], keeps_code: bool) -> None:
        scrubbed = self._scrubber.scrub(record, keeps_code=keeps_code)
        line = orjson.dumps(scrubbed, option=orjson.OPT_APPEND_NEWLINE)
        path = self.folder / f"{datetime.fromtimestamp(record['ts'] / 1000, UTC).date()}.json"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        while not self._append_if_room(path, line):
            self._pruned_for = None
        if self._pruned_for != (path, self.retention):
            self._pruned_for = path, self.retention
            files.prune(self.folder, self.retention)

    def _append_if_room(self, path: Path, line: bytes) -> bool:
        """A full file is rotated instead."""
        # Opened for each record, so that the file may be deleted or shared with another process.
        with files.open_locked(path, "a+b") as file:
            if size := file.seek(0, os.SEEK_END):
                if size + len(line) > self.retention.part_bytes:
                    files.rotate(path, file)
                    return False
                file.seek(-1, os.SEEK_END)
                # Start a new line if a crash left the last one incomplete.
                line = line if file.read(1) == b"\n" else b"\n" + line
            file.write(line)
        return True

    def _report(self, error: Exception) -> None:
        if not self._is_failing:
            reason = error.strerror if isinstance(error, OSError) else type(error).__name__
            _log.warning("Cannot write the events log in %s: %s", self.folder, reason)
        self._is_failing = True
