"""The connection to the daemon. It reconnects on demand, and never blocks the editor."""

import asyncio
import importlib
import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ghostfill.daemon.link.messages import (
    Ask,
    AskNextEdit,
    Cancel,
    Message,
    Reply,
    State,
    Status,
    decode,
    send_all,
)

if TYPE_CHECKING:
    from aiohttp import ClientWebSocketResponse

    from ghostfill.daemon.link.remote import Remote

_RETRY_S = 5.0
# This many disconnects within the window are a crash loop: wait one window before retrying.
_CRASHES = 4
_CRASH_WINDOW_S = 180.0


class Connection:
    def __init__(
        self, snapshot: Callable[[], Iterable[Message]], on_notice: Callable[[Message], None]
    ) -> None:
        """`snapshot` gives the messages that bring a new daemon up to date.

        `on_notice` gets every message that is no reply.
        """
        self.ids = itertools.count()
        # The daemon that was last connected to, if it is on another machine.
        self.remote: Remote | None = None
        self._snapshot = snapshot
        self._on_notice = on_notice
        self._task: asyncio.Task[None] | None = None
        self._outbox: asyncio.Queue[Message] | None = None
        self._waiting: dict[int, tuple[Ask | AskNextEdit, asyncio.Future[Reply]]] = {}
        self._held: list[Message] = []
        self._retry_at = 0.0
        self._losses: deque[float] = deque(maxlen=_CRASHES)

    def open(self, *, at_once: bool = False) -> None:
        if self._task is None and (at_once or time.monotonic() >= self._retry_at):
            self._task = asyncio.create_task(self._run())

    def send(self, message: Message) -> None:
        """Drop the message if disconnected: the snapshot is sent again on reconnecting."""
        if self._outbox is not None:
            self._outbox.put_nowait(message)

    def send_when_connected(self, message: Message) -> None:
        self.open(at_once=True)
        if self._outbox is None:
            self._held.append(message)
        self.send(message)

    async def ask(self, ask: Ask | AskNextEdit) -> Reply:
        self.open()
        self.abandon(ask.uri, type(ask))
        if self._task is None:
            return Reply(ask.id, silence="no_daemon")
        _, reply = self._waiting[ask.id] = ask, asyncio.Future[Reply]()
        self.send(ask)
        try:
            return await reply
        except asyncio.CancelledError:
            self.send(Cancel(ask.id))
            raise
        finally:
            self._waiting.pop(ask.id, None)

    def abandon(self, uri: str, kind: type = object) -> None:
        """Resolve the pending requests for `uri` with an empty reply, since they are stale."""
        for ask, _ in list(self._waiting.values()):
            if ask.uri == uri and isinstance(ask, kind):
                self._resolve(Reply(ask.id, silence="superseded"))

    def _resolve(self, reply: Reply) -> None:
        if (waiting := self._waiting.pop(reply.id, None)) and not waiting[1].done():
            waiting[1].set_result(reply)

    async def _run(self) -> None:
        # Import in a thread: it is slow, and would delay replies to the editor.
        await asyncio.to_thread(importlib.import_module, "ghostfill.daemon.link.remote")
        import aiohttp

        from ghostfill.daemon.link.client import DaemonClient
        from ghostfill.daemon.link.errors import UserError
        from ghostfill.daemon.link.remote import find_remote

        started_at = time.time()
        try:
            async with aiohttp.ClientSession() as http:
                local, remote = DaemonClient(http), find_remote()
                self.remote = remote
                socket = await (remote.connect(http) if remote else local.connect())
                await self._exchange_messages(socket)
            if remote:
                self._note_loss(f"{remote.url} keeps dropping the connection.")
            else:
                crash = local.files.crashes.latest(started_at)
                self._note_loss(f"The daemon keeps ending. Its log is {local.files.log}", crash)
        except UserError as error:
            self._retry_at = time.monotonic() + _RETRY_S
            self._on_notice(Status(State.FAILED, problem=str(error)))
        finally:
            self._task = self._outbox = None
            for number in list(self._waiting):
                self._resolve(Reply(number, silence="no_daemon"))

    async def _exchange_messages(self, socket: "ClientWebSocketResponse") -> None:
        outbox = self._outbox = asyncio.Queue()
        for message in (*self._snapshot(), *self._held, *(e for e, _ in self._waiting.values())):
            outbox.put_nowait(message)
        self._held.clear()
        sending = asyncio.create_task(send_all(outbox, socket.send_str))
        try:
            async for frame in socket:
                match decode(frame.data) if isinstance(frame.data, str) else None:
                    case Reply() as reply:
                        self._resolve(reply)
                    case notice if notice:
                        self._on_notice(notice)
        finally:
            sending.cancel()

    def _note_loss(self, loop_problem: str, crash: str | None = None) -> None:
        now = time.monotonic()
        self._losses.append(now)
        if len(self._losses) == _CRASHES and now - self._losses[0] < _CRASH_WINDOW_S:
            self._retry_at = now + _CRASH_WINDOW_S
            self._on_notice(Status(State.FAILED, problem=loop_problem))
        elif crash:
            self._on_notice(Status(State.FAILED, problem=crash))
        else:
            self._on_notice(Status(State.UNLOADED))
