"""Appending records to `events/YYYY-MM-DD.json`, off the request's path."""

import contextlib
import logging
import math
import os
import queue
import threading
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson

from ghostfill.daemon.config.retention import LogCode, Retention
from ghostfill.daemon.events import files
from ghostfill.daemon.events.cursor_text import CursorText
from ghostfill.daemon.events.schema import FORMAT_VERSION
from ghostfill.daemon.events.scrub import Scrubber
from ghostfill.daemon.privacy.scanner import tokens_in

# If the disk hangs, records are dropped rather than memory filled.
_BACKLOG = 10_000
# Delay writing so that the reply is sent first: the two compete for the GIL.
_REPLY_FIRST_S = 0.02
# Records that wait hold their files' text. Past this much, further ones are logged without any.
_BACKLOG_CHARACTERS = 64_000_000

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Entry:
    # None if the text is only to be noted.
    record: dict[str, Any] | None
    log_code: LogCode
    source: CursorText | None
    added_at: float = field(default_factory=time.monotonic)

    @property
    def characters(self) -> int:
        return self.source.size if self.source else 0


class EventLog:
    def __init__(self, folder: Path, retention: Retention) -> None:
        self.folder = folder
        self.retention = retention
        self._backlog: queue.Queue[_Entry | None] = queue.Queue(_BACKLOG)
        # Each counter is changed by one thread only.
        self._queued_characters = self._done_characters = 0
        self._scrubber = Scrubber()
        self._is_failing = False
        self._pruned_for: tuple[Path, Retention] | None = None
        self._writer = threading.Thread(target=self._write_all, name="events", daemon=True)
        self._writer.start()

    def add(
        self,
        kind: str,
        fields: dict[str, Any],
        user: str | None = None,
        source: CursorText | None = None,
    ) -> None:
        """Never blocks and never raises. Any text in `fields` is at the cursor of `source`."""
        record = {
            "version": FORMAT_VERSION,
            "user": user,
            "ts": int(time.time() * 1000),
            "event": {kind: fields},
        }
        is_logged = source is None or source.is_logged
        self._put(_Entry(record, is_logged and self.retention.code, source))

    def note_text(self, source: CursorText) -> None:
        """A document before an edit, which may take words out of its strings and comments."""
        if self.retention.code == "masked":
            self._put(_Entry(None, "masked", source))

    def close(self) -> None:
        """Returns once every record that was added has been written."""
        self._backlog.put(None)
        self._writer.join()

    def _put(self, entry: _Entry) -> None:
        if self._queued_characters - self._done_characters > _BACKLOG_CHARACTERS:
            entry = _Entry(entry.record, False, None)
        try:
            self._backlog.put_nowait(entry)
            self._queued_characters += entry.characters
        except queue.Full as error:
            self._report(error)

    def _write_all(self) -> None:
        # The scanner loads beside the model, and not while the first record waits.
        if self.retention.code:
            with contextlib.suppress(Exception):
                tokens_in("")
        while (entry := self._backlog.get()) is not None:
            time.sleep(max(entry.added_at + _REPLY_FIRST_S - time.monotonic(), 0))
            try:
                if entry.record:
                    self._append(self._scrubber.scrub(entry.record, entry.log_code, entry.source))
                    self._is_failing = False
                elif entry.source:
                    self._scrubber.note_text(entry.source)
            except Exception as error:  # one record must not end the writer
                self._report(error)
            self._done_characters += entry.characters

    def _append(self, record: dict[str, Any]) -> None:
        line = orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE)
        path = self.folder / f"{datetime.fromtimestamp(record['ts'] / 1000, UTC).date()}.json"
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A full file that cannot be rotated yet grows past its size, so that no record is lost.
        if not self._append_if_room(path, line, self.retention.part_bytes):
            self._append_if_room(path, line, math.inf)
            self._pruned_for = None
        if self._pruned_for != (path, self.retention):
            self._pruned_for = path, self.retention
            if not files.prune(self.folder, self.retention):
                self._pruned_for = None

    def _append_if_room(self, path: Path, line: bytes, most_bytes: float) -> bool:
        """A full file is rotated instead."""
        # Opened for each record, so that the file may be deleted or shared with another process.
        with files.open_locked(path, "a+b") as file:
            if size := file.seek(0, os.SEEK_END):
                if size + len(line) > most_bytes:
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
