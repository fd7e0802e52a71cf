"""Starting the process that reads the log when a page asks, and ending it when none does."""

import asyncio
import contextlib
import sys
from pathlib import Path

import msgspec

from ghostfill.daemon.dashboard.query import Job
from ghostfill.daemon.http.replies import RequestError

_IDLE_S = 180
_LARGEST_REPLY_BYTES = 2**28


class ReaderProcess:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()
        self._idle: asyncio.TimerHandle | None = None

    async def ask(self, job: Job) -> bytes:
        await self._turn.acquire()
        # A reply is read even if the page has left, or the next page would get it.
        exchange = asyncio.create_task(self._exchange(job))
        exchange.add_done_callback(lambda _: self._turn.release())
        if reply := await asyncio.shield(exchange):
            return reply
        raise RequestError(503, "The process that reads the log has ended. See the daemon's log.")

    async def close(self) -> None:
        if process := self._process:
            self._end()
            await process.wait()

    async def _exchange(self, job: Job) -> bytes:
        if self._idle:
            self._idle.cancel()
        if self._process is None or self._process.returncode is not None:
            command = (sys.executable, "-P", "-m", "ghostfill.daemon.dashboard.worker")
            pipe = asyncio.subprocess.PIPE
            self._process = await asyncio.create_subprocess_exec(
                *command, self._folder, stdin=pipe, stdout=pipe, limit=_LARGEST_REPLY_BYTES
            )
        assert self._process.stdin is not None and self._process.stdout is not None
        self._process.stdin.write(msgspec.json.encode(job) + b"\n")
        reply = await self._process.stdout.readline()
        self._idle = asyncio.get_running_loop().call_later(_IDLE_S, self._end)
        return reply

    def _end(self) -> None:
        process, self._process = self._process, None
        with contextlib.suppress(ProcessLookupError):
            if process:
                process.kill()
