"""Parsing parts of the log, on several cores if there is much of it."""

import gc
import multiprocessing
import os
import sys
import threading
from concurrent.futures import Future, ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from ghostfill.daemon.events.columns import RecordBatch, batch_of
from ghostfill.daemon.events.reader import read_chunks
from ghostfill.engine.model.threads import usable_threads

PART_BYTES = 24 * 2**20
# Less than this is parsed before other processes would have started.
_PARALLEL_BYTES = 2 * PART_BYTES
_MOST_PROCESSES = 6
# A fork saves each process its imports, but is safe only on Linux.
_START = "fork" if sys.platform == "linux" else "spawn"


class Part(NamedTuple):
    """The lines that begin between two offsets of a file."""

    path: Path
    start: int
    stop: int
    since_ms: int
    user: str | None

    def parse(self) -> RecordBatch:
        return batch_of(read_chunks(self.path, self.start, self.stop), self.since_ms, self.user)


def start_parsing(parts: list[Part]) -> list[Future[RecordBatch] | None]:
    """None for a part that the caller is to parse itself. The processes end with the last part."""
    if sum(each.stop - each.start for each in parts) < _PARALLEL_BYTES:
        return [None] * len(parts)
    count, context = min(usable_threads(), _MOST_PROCESSES), multiprocessing.get_context(_START)
    pool = ProcessPoolExecutor(count, context, initializer=_prepare_process)
    futures: list[Future[RecordBatch] | None] = [pool.submit(each.parse) for each in parts]
    pool.shutdown(wait=False)
    return futures


def _prepare_process() -> None:
    def end_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    # Records hold no cycles.
    gc.disable()
