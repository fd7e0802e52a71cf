"""Scrubbing a file of the log that was written under earlier rules."""

import contextlib
import os
import re
import shutil
from collections import Counter
from io import BufferedReader
from pathlib import Path

import orjson

from ghostfill.daemon.config.retention import LogCode
from ghostfill.daemon.events.files import allow_renaming, open_locked
from ghostfill.daemon.events.reader import skip_byte_order_mark
from ghostfill.daemon.events.schema import FORMAT_VERSION
from ghostfill.daemon.events.scrub import Scrubber
from ghostfill.daemon.link.files import open_owner_only, retry_while_in_use

# How Ghostfill's and Tabby's records start. A power cut can leave zeros in place of bytes.
_RECORD_START = re.compile(rb'\0|\{\s*(?:"(?:version|user|ts)"|"\w{0,7}$)|\{$')


def scrub_file(path: Path, scrubber: Scrubber, log_code: LogCode) -> Counter[str]:
    """Counts `lines`, and those `changed`, `torn` or `left`. A kill leaves the old file whole."""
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
                    scrubbed = _scrubbed(content, scrubber, log_code, counts)
                    counts.update(lines=1, changed=scrubbed != content)
                    new.write(scrubbed + line[len(content) :])
                new.flush()
                os.fsync(new.fileno())
            if counts["changed"]:
                shutil.copymode(path, draft)
                allow_renaming(old)
                retry_while_in_use(lambda: os.replace(draft, path))
        finally:
            draft.unlink(missing_ok=True)
    return counts


def _scrubbed(line: bytes, scrubber: Scrubber, log_code: LogCode, counts: Counter[str]) -> bytes:
    try:
        record = orjson.loads(line.decode(errors="replace"))
    except ValueError:
        # Nothing reads a torn record, and what is left of it does not tell which file it is from.
        if _RECORD_START.match(line):
            counts.update(torn=1)
            return b""
    else:
        with contextlib.suppress(ValueError, TypeError, LookupError, AttributeError):
            if record.get("version", 0) <= FORMAT_VERSION:
                scrubbed = scrubber.scrub(record, log_code)
                return line if scrubbed == record else orjson.dumps(scrubbed)
    counts.update(left=bool(line.strip()))
    return line
