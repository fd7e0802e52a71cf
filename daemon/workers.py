"""A child process that holds one object, and calls its methods for the daemon.

Work that keeps the GIL for long, such as parsing, would otherwise delay completions.
"""

import asyncio
import contextlib
import faulthandler
import itertools
import os
import pickle
import queue
import sys
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, BinaryIO, Concatenate, Generic, ParamSpec, TypeVar

from ghostfill.daemon.privacy.tracebacks import log_without_text

_State = TypeVar("_State")
_Result = TypeVar("_Result")
_Arguments = ParamSpec("_Arguments")
_NICENESS = 5
_HANG_S = 60
# A worker that leaves this much unread has stopped, and is ended.
_MOST_UNREAD_BYTES = 256 * 2**20


class Inbox(queue.SimpleQueue[Callable[[], object]]):
    """In the child: the work that it does next, in order."""

    def notify(self, value: object, number: int | None = None) -> None:
        """Send the daemon a notice, or the result of the call with that number."""
        message = pickle.dumps((number, value))
        sys.stdout.buffer.write(len(message).to_bytes(4) + message)
        sys.stdout.buffer.flush()


class Worker(Generic[_State]):
    def __init__(
        self, make: Callable[[Inbox], _State], on_notice: Callable[[Any], None] = lambda _: None
    ) -> None:
        self.process: asyncio.subprocess.Process | None = None
        self._on_notice = on_notice
        self._numbers = itertools.count()
        self._calls: dict[int, asyncio.Future[Any]] = {}
        self._unsent = [pickle.dumps(make)]
        self.running = asyncio.create_task(self._run())

    def call(
        self,
        method: Callable[Concatenate[_State, _Arguments], _Result],
        *arguments: _Arguments.args,
        **keywords: _Arguments.kwargs,
    ) -> asyncio.Future[_Result | None]:
        """The result is None if the process ends first."""
        number, result = next(self._numbers), asyncio.Future[_Result | None]()
        if self.running.done():
            result.set_result(None)
        else:
            self._calls[number] = result
            self._unsent.append(pickle.dumps((number, method, arguments, keywords)))
            self._flush()
        return result

    async def close(self) -> None:
        self.running.cancel()
        await asyncio.wait([self.running])

    def _flush(self) -> None:
        if (pipe := self.process and self.process.stdin) and not pipe.is_closing():
            pipe.writelines(self._unsent)
            self._unsent = []
            if pipe.transport.get_write_buffer_size() > _MOST_UNREAD_BYTES:
                self.running.cancel()

    async def _run(self) -> None:
        # With `-P`, no module is imported from the working folder.
        command, pipe = (sys.executable, "-P", "-m", __name__), asyncio.subprocess.PIPE
        try:
            self.process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
            self._flush()
            while output := self.process.stdout:
                size = int.from_bytes(await output.readexactly(4))
                number, value = pickle.loads(await output.readexactly(size))
                if number is None:
                    self._on_notice(value)
                elif not (result := self._calls.pop(number)).done():
                    result.set_result(value)
        except (OSError, EOFError):
            pass
        finally:
            if self.process:
                with contextlib.suppress(ProcessLookupError):
                    self.process.kill()
                await self.process.communicate()
            for result in (each for each in self._calls.values() if not each.done()):
                result.set_result(None)


def _take_standard_input() -> BinaryIO:
    """Returns the daemon's pipe, and leaves the null device in its place.

    On Windows, any use of a pipe waits behind a pending read. A child such as git would hang at
    its start, and so would loading a library that brings its own C runtime.
    """
    pipe = os.dup(sys.stdin.fileno())
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), sys.stdin.fileno())
    return open(pipe, "rb")


def _serve() -> None:
    log_without_text()
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            os.nice(_NICENESS)
    inbox = Inbox()
    calls = _take_standard_input()
    state = pickle.load(calls)(inbox)

    def answer(number: int, method: Any, arguments: Any, keywords: Any) -> None:
        inbox.notify(method(state, *arguments, **keywords), number)

    def read_calls() -> None:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                inbox.put(partial(answer, *pickle.load(calls)))
        os._exit(0)

    threading.Thread(target=read_calls, daemon=True).start()
    with contextlib.suppress(BrokenPipeError, KeyboardInterrupt):
        for work in iter(inbox.get, None):
            # A grammar's scanner can hang. The daemon then starts another worker.
            faulthandler.dump_traceback_later(_HANG_S, exit=True)
            work()
            faulthandler.cancel_dump_traceback_later()
    os._exit(0)


if __name__ == "__main__":
    _serve()
