"""Starting and stopping the daemon."""

import asyncio
import contextlib
import logging
import os
import secrets
import signal
import socket
import time
from collections.abc import AsyncIterator, Callable, Iterator
from importlib.metadata import version

import filelock
from aiohttp import web

from ghostfill.daemon.config_file import ConfigFile
from ghostfill.daemon.errors import UserError
from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.folders import Folders
from ghostfill.daemon.http.owner import OwnerRoutes
from ghostfill.daemon.http.server import build_app, listen, local_url_of, url_of
from ghostfill.daemon.link.messages import LINK_VERSION
from ghostfill.daemon.link.runtime import Address, RuntimeFiles
from ghostfill.daemon.models.host import store_loader
from ghostfill.daemon.models.store import ModelStore
from ghostfill.daemon.service import Service
from ghostfill.daemon.settings import Settings

_GOODBYE_S = 2.0
# An editor's daemon waits this long for one that is on its way out.
_HANDOVER_S = 10.0

_log = logging.getLogger(__name__)


@contextlib.asynccontextmanager
async def running_service(
    settings: Settings, folders: Folders, *, retry_default: bool
) -> AsyncIterator[Service]:
    """On the way out, every request is recorded and the log is flushed."""
    events = EventLog(folders.events)
    loader = store_loader(ModelStore(folders.models), retry_default=retry_default)
    service = Service(settings, events, loader)
    try:
        yield service
    finally:
        await service.close()
        events.close()


async def load_or_fail(service: Service) -> None:
    service.host.load()
    await service.host.until_loaded()
    if service.host.problem:
        raise UserError(service.host.problem)


async def serve(
    load_settings: Callable[[], Settings],
    folders: Folders,
    watch: Callable[[Service], None],
    *,
    for_editors: bool,
) -> None:
    """Runs until it is told to stop. The port is taken before the model is touched."""
    settings = load_settings()
    stop = _stop_on_signals()
    with (
        listen(settings, takes_any_port=for_editors) as listener,
        _findable(listener, for_editors) as (address, publish),
        contextlib.suppress(asyncio.CancelledError),
    ):
        async with running_service(settings, folders, retry_default=True) as service:
            watch(service)
            config = ConfigFile(folders.config_file, load_settings, service)
            owner = OwnerRoutes(service, config, address, stop)
            async with _answering(service, owner, listener), _following(config):
                publish()
                if for_editors:
                    # It stays up without a model, to tell editors why and to see the fix.
                    service.host.load()
                    await _until_deserted(service, owner)
                else:
                    await load_or_fail(service)
                    host = service.host
                    _log.info(
                        "Ready at %s with %s on %s.", url_of(listener), host.name, host.device
                    )
                    await asyncio.Event().wait()


def _stop_on_signals() -> Callable[[], None]:
    serving = asyncio.current_task()
    assert serving is not None

    def stop() -> None:
        # A second signal must not interrupt the flushing of the log.
        if not serving.cancelling():
            serving.cancel()

    # Windows has no such handlers; there Ctrl+C cancels this task all the same.
    with contextlib.suppress(NotImplementedError):
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop)
    return stop


@contextlib.contextmanager
def _findable(
    listener: socket.socket, for_editors: bool
) -> Iterator[tuple[Address, Callable[[], None]]]:
    """Only one daemon at a time is the one that editors find."""
    files = RuntimeFiles()
    address = Address(
        url=local_url_of(listener),
        token=secrets.token_urlsafe(),
        proof=secrets.token_urlsafe(),
        pid=os.getpid(),
        version=version("ghostfill"),
        link_version=LINK_VERSION,
        is_for_editors=for_editors,
    )
    lock = filelock.FileLock(files.life_lock, mode=0o600)
    try:
        files.prepare()
        lock.acquire(timeout=_HANDOVER_S if for_editors else 0.5)
    except OSError as error:
        is_taken = isinstance(error, filelock.Timeout)
        reason = "another daemon is running" if is_taken else f"{files.folder}: {error.strerror}"
        if for_editors:
            raise UserError(f"Cannot start a daemon: {reason}. See `ghostfill status`.") from error
        _log.warning("Editors will not use this daemon: %s.", reason)
    if not lock.is_locked:
        yield address, lambda: None
        return
    try:
        yield address, lambda: files.publish(address)
    finally:
        files.withdraw()
        lock.release()


async def _until_deserted(service: Service, owner: OwnerRoutes) -> None:
    while True:
        grace = service.settings.exit_after_s
        is_needed = bool(owner.editors)
        left = max(owner.last_editor_at, service.last_request_at) + grace - time.monotonic()
        if left <= 0 and not is_needed:
            return
        await asyncio.sleep(max(grace, 1) if is_needed else left)


@contextlib.asynccontextmanager
async def _following(config: ConfigFile) -> AsyncIterator[None]:
    following = asyncio.create_task(config.follow())
    try:
        yield
    finally:
        following.cancel()


@contextlib.asynccontextmanager
async def _answering(
    service: Service, owner: OwnerRoutes, listener: socket.socket
) -> AsyncIterator[None]:
    runner = web.AppRunner(
        build_app(service, owner),
        handler_cancellation=True,
        access_log=None,
        shutdown_timeout=_GOODBYE_S,
    )
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await service.close()
        await runner.cleanup()
