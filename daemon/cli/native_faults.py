"""Keeping the commands that run a model clear of native code that has crashed before."""

import contextlib
import os
import sys
from collections.abc import Iterator

from ghostfill.daemon.link.crashes import CrashFile
from ghostfill.daemon.link.runtime import RuntimeFiles
from ghostfill.engine.model.optional_parts import OptionalPart, parts_in_use


def switch_off_failed_parts() -> None:
    for part, cause in RuntimeFiles().crashes.failed_parts().items():
        OptionalPart(part).switch_off(cause)


@contextlib.contextmanager
def recording_faults(*, is_daemon: bool = False, prints_cause: bool = True) -> Iterator[CrashFile]:
    switch_off_failed_parts()
    crashes = RuntimeFiles().crashes
    with crashes.recording(prints_cause=prints_cause, forgets_earlier=is_daemon) as file:
        parts_in_use.on_change = file.note_uses
        yield file


@contextlib.contextmanager
def exiting_during_a_load() -> Iterator[None]:
    """A load cannot be stopped, and Metal aborts in an ordinary exit while it holds buffers."""
    try:
        yield
    except SystemExit as end:
        if parts_in_use.is_idle:
            raise
        if isinstance(end.code, str):
            print(end.code, file=sys.stderr)
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with contextlib.suppress(OSError):
                stream.flush()
        os._exit(1 if isinstance(end.code, str) else end.code or 0)
