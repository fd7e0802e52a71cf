"""For the commands about the log: selecting its records, and printing them safely."""

import os
import re
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.events.reader import find_files, read_records
from ghostfill.daemon.events.schema import Record
from ghostfill.daemon.link.errors import UserError

Since = Annotated[str | None, typer.Option(help="Such as 12h, 7d, 2w or 2026-01-31.")]
Events = Annotated[Path | None, typer.Option(help="Another log's folder or file, such as Tabby's.")]

_Kind = TypeVar("_Kind", bound=Record)
_UNIT_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def chosen_files(events: Path | None, since_ms: int = 0) -> list[Path]:
    place = Path(os.path.expanduser(events)) if events else find_folders().events
    if events and not os.path.exists(place):
        raise UserError(f"There is no log at {place}.")
    return find_files(place, since_ms)


def chosen_records(events: Path | None, since: str | None, kind: type[_Kind]) -> Iterator[_Kind]:
    since_ms = parse_since(since)
    return read_records(chosen_files(events, since_ms), kind, since_ms)


def plain(text: str, style: str = "") -> Text:
    """Wrap logged text so that neither Rich markup nor terminal escapes in it take effect."""
    kept = (each if each.isprintable() or each == "\n" else " " for each in text)
    return Text("".join(kept), style)


def table(*headings: str | Text, **options: Any) -> Table:
    """`options` apply to each column."""
    made = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        made.add_column(heading, **options)
    return made


def parse_since(since: str | None) -> int:
    if not since:
        return 0
    try:
        if span := re.fullmatch(r"(\d{1,6}) ?([smhdw])", since.lower()):
            return max(int((time.time() - int(span[1]) * _UNIT_S[span[2]]) * 1000), 0)
        return max(int(datetime.fromisoformat(since).timestamp() * 1000), 0)
    except (ValueError, OverflowError):
        raise UserError(
            f"--since takes a span such as 12h or 7d, or a date such as 2026-01-31, not {since!r}."
        ) from None
