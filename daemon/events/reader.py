"""Reading Ghostfill's or Tabby's events log as a stream. Unreadable lines are skipped."""

import contextlib
import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from io import BufferedReader
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from ghostfill.daemon.events.files import day_of, log_files
from ghostfill.daemon.events.schema import Record
from ghostfill.daemon.link.errors import UserError

# What a decoder raises for a line that is no record.
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_LONGEST_LINE_BYTES = 32 * 2**20
# A chunk's records then stay in the processor's cache.
_CHUNK_BYTES = 2**18
_WARNINGS_FOR_A_FILE = 3

_Kind = TypeVar("_Kind", bound=Record)
_Offsets = NDArray[np.intp]
_log = logging.getLogger(__name__)


class LogChunk(NamedTuple):
    """Whole lines. Only a file's last line, or an overlong one that was cut, lacks its end."""

    offset: int
    data: bytes
    # Where each line ends in the data.
    ends: _Offsets
    first_line: int


@cache
def decoder_of(kind: type[Record]) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, strict=False)


def find_files(place: Path, since_ms: int = 0) -> list[Path]:
    """`place` is a log folder, or one file."""
    if os.path.exists(place) and not os.path.isdir(place):
        return [place]
    first_day = str(datetime.fromtimestamp(since_ms / 1000, UTC).date())
    return [each for each in log_files(place) if day_of(each) >= first_day]


def read_records(files: Iterable[Path], kind: type[_Kind], since_ms: int = 0) -> Iterator[_Kind]:
    for path in files:
        with warnings_about(path) as warn:
            for chunk in read_chunks(path):
                yield from (e for e in decode_chunk(chunk, kind, warn)[0] if e.ts >= since_ms)


@contextlib.contextmanager
def warnings_about(path: Path) -> Iterator[Callable[[int, Exception], None]]:
    skipped = 0

    def warn(line: int, error: Exception) -> None:
        nonlocal skipped
        if (skipped := skipped + 1) <= _WARNINGS_FOR_A_FILE:
            _log.warning("Skipping line %d of %s: %s", line, path, _fault(error))

    yield warn
    if skipped > _WARNINGS_FOR_A_FILE:
        _log.warning("Skipped %d lines of %s in all.", skipped, path)


def read_chunks(path: Path, start: int = 0, stop: int = sys.maxsize) -> Iterator[LogChunk]:
    """The lines that begin between these offsets. They are numbered from 1."""
    try:
        with path.open("rb") as file:
            assert isinstance(file, BufferedReader)
            # A pipe can neither seek nor tell.
            offset = file.seek(start - 1) + _skip_line(file) if start else 0
            offset, line = offset or skip_byte_order_mark(file, path), 1
            while offset < stop and (data := file.read(min(_CHUNK_BYTES, stop - offset))):
                rest = b"" if data.endswith(b"\n") else file.readline(_LONGEST_LINE_BYTES)
                data += rest
                is_cut = len(rest) == _LONGEST_LINE_BYTES and not rest.endswith(b"\n")
                ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1
                ends = ends if data.endswith(b"\n") else np.append(ends, len(data))
                yield LogChunk(offset, data, ends, line)
                offset += len(data) + (_skip_line(file) if is_cut else 0)
                line += len(ends)
    except FileNotFoundError:
        return  # retention took it meanwhile
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from error


def decode_chunk(
    chunk: LogChunk, kind: type[_Kind], on_fault: Callable[[int, Exception], None]
) -> tuple[list[_Kind], _Offsets, _Offsets, int]:
    """Its records, where each starts and ends in the file, and where reading should go on."""
    (offset, data, ends, first_line), decoder = chunk, decoder_of(kind)
    starts = np.concatenate(([0], ends[:-1]))
    with contextlib.suppress(*UNREADABLE):
        if len(records := decoder.decode_lines(data)) == len(ends):
            return records, starts + offset, ends + offset, offset + len(data)
    records, kept, done = [], [], len(data)
    for at, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        try:
            records.append(decoder.decode(line := data[start:end]))
            kept.append(at)
        except UNREADABLE as error:
            if line.strip():
                on_fault(first_line + at, error)
            # The last line may still be growing.
            done = start if len(line) < _LONGEST_LINE_BYTES and line[-1:] != b"\n" else done
    return records, starts[kept] + offset, ends[kept] + offset, offset + done


def _skip_line(file: BufferedReader) -> int:
    skipped = 0
    while part := file.readline(_CHUNK_BYTES):
        skipped += len(part)
        if part.endswith(b"\n"):
            break
    return skipped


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
