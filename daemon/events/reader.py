"""Reading Ghostfill's or Tabby's events log as a stream. Unreadable lines are skipped."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path
from typing import TypeVar

import msgspec

from ghostfill.daemon.events.files import day_of, log_files
from ghostfill.daemon.events.schema import Record
from ghostfill.daemon.link.errors import UserError

# What a decoder raises for a line that is no record.
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_LONGEST_LINE_BYTES = 32 * 2**20
_BUFFER_BYTES = 2**18
_WARNINGS_FOR_A_FILE = 3

_Kind = TypeVar("_Kind", bound=Record)
_log = logging.getLogger(__name__)


def decoder_of(kind: type[_Kind]) -> Callable[[bytes], _Kind]:
    return msgspec.json.Decoder(kind, strict=False).decode


def find_files(place: Path, since_ms: int = 0) -> list[Path]:
    """`place` is a log folder, or one file."""
    if os.path.exists(place) and not os.path.isdir(place):
        return [place]
    first_day = str(datetime.fromtimestamp(since_ms / 1000, UTC).date())
    return [each for each in log_files(place) if day_of(each) >= first_day]


def read_records(files: Iterable[Path], kind: type[_Kind], since_ms: int = 0) -> Iterator[_Kind]:
    decode = decoder_of(kind)
    for path in files:
        skipped = 0
        for number, (_, line) in enumerate(read_lines(path), 1):
            try:
                record = decode(line)
            except UNREADABLE as error:
                if line.strip() and (skipped := skipped + 1) <= _WARNINGS_FOR_A_FILE:
                    _log.warning("Skipping line %d of %s: %s", number, path, _fault(error))
                continue
            if record.ts >= since_ms:
                yield record
        if skipped > _WARNINGS_FOR_A_FILE:
            _log.warning("Skipped %d lines of %s in all.", skipped, path)


def read_lines(path: Path, offset: int = 0) -> Iterator[tuple[int, bytes]]:
    """Each line from `offset` on, with its own offset. An overlong one is cut."""
    try:
        with path.open("rb", _BUFFER_BYTES) as file:
            assert isinstance(file, BufferedReader)
            # A pipe can neither seek nor tell.
            offset = file.seek(offset) if offset else skip_byte_order_mark(file, path)
            is_start = True
            while line := file.readline(_LONGEST_LINE_BYTES):
                if is_start:
                    yield offset, line
                offset, is_start = offset + len(line), line.endswith(b"\n")
    except FileNotFoundError:
        return  # retention took it meanwhile
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from error


def skip_byte_order_mark(file: BufferedReader, path: Path) -> int:
    start = file.peek(3)[:3]
    if start.startswith((b"\xff\xfe", b"\xfe\xff", b"{\0", b"\0{")):
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    return len(file.read(3 * (start == b"\xef\xbb\xbf")))


def _fault(error: Exception) -> str:
    if not isinstance(error, msgspec.ValidationError):
        return "it is torn, or not one JSON object in UTF-8."
    return (
        "a newer Ghostfill wrote it."
        if "<=" in str(error) and "$.version" in str(error)
        else str(error)
    )
