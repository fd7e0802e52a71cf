"""Scrubbing a file of the log that was written under earlier rules."""

import os
import shutil
from collections import Counter
from io import BufferedReader
from pathlib import Path

import orjson

from ghostfill.daemon.events.files import allow_renaming, open_locked
from ghostfill.daemon.events.reader import skip_byte_order_mark
from ghostfill.daemon.events.schema import FORMAT_VERSION
from ghostfill.daemon.events.scrub import Scrubber
from ghostfill.daemon.link.files import open_owner_only
from ghostfill.daemon.privacy.redaction import redact
from ghostfill.daemon.privacy.scanner import tokens_in


def scrub_file(path: Path, scrubber: Scrubber, *, keeps_code: bool) -> Counter[str]:
    """Count the `lines`, and those `changed` or `unreadable`. A kill leaves the old file whole."""
    path, counts = path.resolve(), Counter[str]()
    # Its name is fixed, so that the next run removes a draft that a kill left behind.
    draft = path.with_name(f".{path.name}.scrubbed")
    # A running daemon waits for the lock, and then appends to the new file.
    with open_locked(path, "rb") as old:
        try:
            assert isinstance(old, BufferedReader)
            skip_byte_order_mark(old, path)
            with open(draft, "wb", opener=open_owner_only) as new:
                for line in old:
                    content = line.rstrip(b"\r\n")
                    scrubbed = _as_record(content, scrubber, keeps_code)
                    counts.update(lines=1, unreadable=scrubbed is None and bool(content.strip()))
                    scrubbed = scrubbed or _as_text(content)
                    counts.update(changed=scrubbed != content)
                    new.write(scrubbed + line[len(content) :])
                new.flush()
                os.fsync(new.fileno())
            if counts["changed"]:
                shutil.copymode(path, draft)
                allow_renaming(old)
                os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)
    return counts


def _as_record(line: bytes, scrubber: Scrubber, keeps_code: bool) -> bytes | None:
    try:
        record = orjson.loads(line)
        if record.get("version", 0) > FORMAT_VERSION:
            return None
        scrubbed = scrubber.scrub(record, keeps_code=keeps_code)
    except (ValueError, TypeError, LookupError, AttributeError):
        return None
    return line if scrubbed == record else orjson.dumps(scrubbed)


def _as_text(line: bytes) -> bytes:
    """For a line that a crash cut short. The patterns need its escaped line ends as real ones."""
    text = line.decode(errors="surrogateescape").replace("\\n", "\n")
    return redact(text, tokens_in(text)).replace("\n", "\\n").encode(errors="surrogateescape")
