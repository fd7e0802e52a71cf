"""Starting and stopping the daemon."""

import asyncio
import contextlib
import logging
import signal
import socket
from collections.abc import AsyncIterator

from aiohttp import web

from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.folders import Folders
from ghostfill.daemon.http.server import build_app, listen, url_of
from ghostfill.daemon.models.progress import Progress
from ghostfill.daemon.models.store import ModelStore
from ghostfill.daemon.service import Service
from ghostfill.daemon.settings import Settings

_GOODBYE_S = 2.0

_log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def running_service(settings: Settings, folders: Folders) -> AsyncIterator[Service]:
    """On the way out, every request is recorded and the log is flushed."""
    events = EventLog(folders.events)
    service = Service(settings, events)
    try:
        yield service
    finally:
        await service.close()
        events.close()


async def serve(settings: Settings, folders: Folders, progress: Progress) -> None:
    """Runs until SIGTERM or SIGINT. The port is taken before the model is touched."""
    serving = asyncio.current_task()
    assert serving is not None
    # Windows has no such handlers; there Ctrl+C cancels this task all the same.
    with contextlib.suppress(NotImplementedError):
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, _cancel_once, serving)
    with listen(settings) as listener, contextlib.suppress(asyncio.CancelledError):
        url = url_of(listener)
        async with running_service(settings, folders) as service, _answering(service, listener):
            await service.load(ModelStore(folders.models), progress, retry_default=True)
            assert service.model is not None
            _log.info(
                "Ready at %s with %s on %s.",
                url,
                service.model.name,
                service.model.generator.device,
            )
            await asyncio.Event().wait()


def _cancel_once(task: asyncio.Task[None]) -> None:
    """A second signal must not interrupt the flushing of the log."""
    if not task.cancelling():
        task.cancel()


@contextlib.asynccontextmanager
async def _answering(service: Service, listener: socket.socket) -> AsyncIterator[None]:
    runner = web.AppRunner(
        build_app(service), handler_cancellation=True, access_log=None, shutdown_timeout=_GOODBYE_S
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await service.close()
        await runner.cleanup()
