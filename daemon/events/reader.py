"""Reading Ghostfill's or Tabby's events log as a stream. Unreadable lines are skipped."""

import logging
import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path
from typing import IO, Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ghostfill.daemon.config.errors import UserError, describe
from ghostfill.daemon.events.files import day_of, log_files
from ghostfill.daemon.events.log import FORMAT_VERSION

_LONGEST_LINE_BYTES = 32 * 2**20
_WARNINGS_FOR_A_FILE = 3
_LAST_MS = 32_503_680_000_000
_Amount = Annotated[float, Field(ge=0, le=10**12)]
_Count = Annotated[int, Field(ge=0, le=10**12)]
_Chance = Annotated[float, Field(ge=0, le=1)]

_log = logging.getLogger(__name__)


class Excerpt(BaseModel):
    filepath: str
    body: str


class Segments(BaseModel):
    prefix: str = ""
    suffix: str | None = None
    filepath: str | None = None


class Choice(BaseModel):
    text: str


class Decided(BaseModel):
    acceptance: _Chance | None = None


class Completed(BaseModel):
    """A completion event. Tabby's records have only the first four fields."""

    completion_id: str
    language: str = "unknown"
    segments: Segments | None = None
    choices: list[Choice] = []
    protocol: str = "tabby"
    model: str | None = None
    trigger: str | None = "automatic"
    max_tokens: _Count | None = None
    context: list[Excerpt] = []
    characters: _Count | None = None
    silence: str | None = None
    gate: Decided | None = None
    tokens: dict[str, _Count] = {}
    timings_ms: dict[str, _Amount] = {}

    @property
    def text(self) -> str:
        return self.choices[0].text if self.choices else ""

    @property
    def length(self) -> int:
        """The suggestion's length, which is logged even when `log_code` is off."""
        return len(self.text) if self.characters is None else self.characters


class Proposed(BaseModel):
    """A next edit, or the reason that there was none."""

    completion_id: str
    language: str = "unknown"
    source: str | None = None
    silence: str | None = None
    segments: Segments | None = None
    choices: list[Choice] = []
    replaces: _Count = 0
    timings_ms: dict[str, _Amount] = {}


class FollowUp(BaseModel):
    completion_id: str
    kind: str | None = None
    characters: _Count | None = None
    written: str = ""
    right_words: _Count = 0
    model: str = ""
    uncorrected: _Chance | None = None


class Event(BaseModel):
    completion: Completed | None = None
    view: FollowUp | None = None
    extend: FollowUp | None = None
    select: FollowUp | None = None
    typed_through: FollowUp | None = None
    dismiss: FollowUp | None = None
    outcome: FollowUp | None = None
    next_edit: Proposed | None = None
    next_edit_outcome: FollowUp | None = None


class Record(BaseModel):
    model_config = ConfigDict(cache_strings="keys")

    version: int = Field(default=0, le=FORMAT_VERSION)
    user: str | None = None
    ts: int = Field(ge=0, le=_LAST_MS)
    event: Event


def find_files(place: Path, since_ms: int = 0) -> list[Path]:
    """`place` is a log folder, or one file."""
    if os.path.exists(place) and not os.path.isdir(place):
        return [place]
    first_day = str(datetime.fromtimestamp(since_ms / 1000, UTC).date())
    return [each for each in log_files(place) if day_of(each) >= first_day]


def read_records(files: Iterable[Path], since_ms: int = 0) -> Iterator[Record]:
    for path in files:
        skipped = 0
        for number, line in enumerate(read_lines(path), 1):
            try:
                record = Record.model_validate_json(line) if line.strip() else None
            except ValidationError as error:
                if (skipped := skipped + 1) <= _WARNINGS_FOR_A_FILE:
                    _log.warning("Skipping line %d of %s: %s", number, path, _fault(error))
                continue
            if record and record.ts >= since_ms:
                yield record
        if skipped > _WARNINGS_FOR_A_FILE:
            _log.warning("Skipped %d lines of %s in all.", skipped, path)


def read_lines(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            skip_byte_order_mark(file, path)
            yield from _bounded_lines(file)
    except FileNotFoundError:
        return  # retention took it meanwhile
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from error


def skip_byte_order_mark(file: BufferedReader, path: Path) -> None:
    start = file.peek(3)[:3]
    if start.startswith((b"\xff\xfe", b"\xfe\xff", b"{\0", b"\0{")):
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    file.read(3 * (start == b"\xef\xbb\xbf"))


def _bounded_lines(file: IO[bytes]) -> Iterator[bytes]:
    while line := file.readline(_LONGEST_LINE_BYTES):
        yield line
        while len(line) == _LONGEST_LINE_BYTES and not line.endswith(b"\n"):
            line = file.readline(_LONGEST_LINE_BYTES)


def _fault(error: ValidationError) -> str:
    first = error.errors()[0]
    if first["loc"] == ("version",):
        return "a newer Ghostfill wrote it."
    is_torn = first["type"] == "json_invalid"
    return "it is torn, or not one JSON object in UTF-8." if is_torn else describe(error)
