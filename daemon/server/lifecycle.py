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
from aiohttp.http import HttpProcessingError

from ghostfill.daemon.config import limits
from ghostfill.daemon.config.folders import Folders
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.dashboard.routes import DashboardRoutes
from ghostfill.daemon.events.log import EventLog
from ghostfill.daemon.http.access import Access
from ghostfill.daemon.http.keys import KeyStore
from ghostfill.daemon.http.sockets import accept, listen, local_url_of, url_of
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.messages import LINK_VERSION
from ghostfill.daemon.link.runtime import Address, RuntimeFiles
from ghostfill.daemon.models.loaders import make_loader
from ghostfill.daemon.server.app import build_app
from ghostfill.daemon.server.battery import follow_battery
from ghostfill.daemon.server.config_file import ConfigFile
from ghostfill.daemon.server.links import Links
from ghostfill.daemon.server.owner import OwnerRoutes
from ghostfill.daemon.server.watchdog import Watchdog, limit_shutdown
from ghostfill.daemon.service.service import Service

_SHUTDOWN_S = 2.0
# How long a daemon started by an editor waits for the previous one to exit.
_HANDOVER_S = 10.0

_log = logging.getLogger(__name__)
_http_log = logging.getLogger(f"{__name__}.http")
# Drop aiohttp's log of a malformed request, which quotes it and so may contain an API key.
_http_log.addFilter(
    lambda record: not isinstance((record.exc_info or (0, 0))[1], HttpProcessingError)
)


@contextlib.asynccontextmanager
async def running_service(
    settings: Settings, folders: Folders, *, checks_again: bool = False
) -> AsyncIterator[Service]:
    """Create the service. On exit, record the requests in flight and flush the events log."""
    events = EventLog(folders.events, settings.retention)
    loader = make_loader(folders, checks_again=checks_again)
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
    """Serve until stopped. The port is bound first, so that a conflict fails before any load."""
    settings, keys = load_settings(), KeyStore(folders.keys_file)
    stop = _stop_on_signals()
    with (
        listen(settings, takes_any_port=for_editors, has_named_keys=keys.is_in_use) as listener,
        _registration(listener, for_editors) as (address, publish),
        Watchdog() as watchdog,
        contextlib.suppress(asyncio.CancelledError),
    ):
        async with running_service(settings, folders) as service:
            watch(service)
            config = ConfigFile(folders.config_file, load_settings, service)
            service.on_work = watchdog.arm
            access = Access(service, keys, address)
            links = Links(service, access, config.choose_model)
            app = build_app(service, access)
            owner, dashboard = OwnerRoutes(service, links, address, stop), DashboardRoutes(service)
            app.add_routes([*links.table(), *owner.table(), *dashboard.table()])
            app.on_shutdown.extend([links.close, dashboard.close])
            async with _serving(service, app, listener, config):
                publish()
                if for_editors:
                    # Keep running if the load fails, to report the error and see a config fix.
                    service.host.load()
                    await _until_idle(service, links)
                else:
                    await load_or_fail(service)
                    url, host = url_of(listener), service.host
                    _log.info("Ready at %s with %s on %s.", url, host.name, host.device)
                    if host.offer:
                        _log.info("%s", host.offer.advice)
                    await asyncio.Event().wait()


def _stop_on_signals() -> Callable[[], None]:
    serving = asyncio.current_task()
    assert serving is not None

    def stop() -> None:
        # A second signal must not interrupt the flushing of the log.
        if not serving.cancelling():
            serving.cancel()

    def terminate() -> None:
        limit_shutdown()
        stop()

    # Windows has no such handlers; there Ctrl+C cancels this task all the same.
    with contextlib.suppress(NotImplementedError):
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, terminate)
    return stop


@contextlib.contextmanager
def _registration(
    listener: socket.socket, for_editors: bool
) -> Iterator[tuple[Address, Callable[[], None]]]:
    """Take the single-instance lock. Yield the address, and a function that publishes it."""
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
    lock = filelock.FileLock(files.instance_lock, mode=0o600)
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


async def _until_idle(service: Service, links: Links) -> None:
    while True:
        grace = service.settings.exit_after_s
        is_needed = bool(links.open)
        left = max(links.last_open_at, service.last_request_at) + grace - time.monotonic()
        if left <= 0 and not is_needed:
            return
        await asyncio.sleep(max(grace, 1) if is_needed else left)


@contextlib.asynccontextmanager
async def _serving(
    service: Service, app: web.Application, listener: socket.socket, config: ConfigFile
) -> AsyncIterator[None]:
    runner = web.AppRunner(
        app,
        handler_cancellation=True,
        access_log=None,
        logger=_http_log,
        # This also bounds the wait for a request's headers.
        keepalive_timeout=limits.STALL_S,
        shutdown_timeout=_SHUTDOWN_S,
    )
    await runner.setup()
    assert runner.server is not None
    accepting = await accept(listener, runner.server)
    watching = [*map(asyncio.create_task, (config.follow(), follow_battery(service.note_battery)))]
    try:
        yield
    finally:
        for each in watching:
            each.cancel()
        accepting.close()
        await service.close()
        await runner.cleanup()
