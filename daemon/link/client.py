"""Finding the daemon, starting it if there is none, and stopping it."""

import asyncio
import contextlib
import os
import subprocess
import sys
import threading
import time
from importlib.metadata import version
from typing import Any

import aiohttp
import filelock
from packaging.version import Version

from ghostfill.daemon.link import messages
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.files import open_owner_only
from ghostfill.daemon.link.runtime import PROOF_HEADER, Address, RuntimeFiles
from ghostfill.daemon.link.tls import tls_context

_POLL_S = 0.03
_ANSWER_S = 10
_START_S = 60
_STOP_S = 30
# The daemon outlives its editor. On Windows it gets a hidden console, which its children share.
_DETACHED: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    _DETACHED = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}


class DaemonClient:
    """Controls the local daemon. aiohttp ignores proxy variables by default, so none is used."""

    def __init__(self, http: aiohttp.ClientSession) -> None:
        self.files = RuntimeFiles()
        self._http = http

    async def find(self) -> Address | None:
        """Return the daemon's address, if the server there replies with the expected proof."""
        address = self.files.read()
        if address is None:
            return None
        try:
            async with asyncio.timeout(_ANSWER_S), self._call("HEAD", address) as reply:
                return address if reply.headers.get(PROOF_HEADER) == address.proof else None
        except (aiohttp.ClientError, TimeoutError):
            return None

    async def find_or_start(self) -> Address:
        address = await self.find()
        return await self._start() if address is None or _is_outdated(address) else address

    async def connect(self) -> aiohttp.ClientWebSocketResponse:
        try:
            address = await self.find_or_start()
            if address.link_version != messages.LINK_VERSION:
                raise UserError(
                    f"The running daemon is version {address.version} and this editor's server is "
                    f"{version('ghostfill')}. Run `ghostfill stop`, and restart your editors."
                )
            return await open_link(self._http, address.url, address.token)
        except (aiohttp.ClientError, OSError) as error:
            raise UserError(f"Cannot reach the daemon: {str(error) or 'it timed out'}") from error

    async def status(self, address: Address) -> dict[str, Any]:
        async with self._call("POST", address) as reply:
            report: dict[str, Any] = await reply.json()
            return report

    async def stop(self, address: Address) -> None:
        """Returns once the daemon has flushed its log."""
        with contextlib.suppress(aiohttp.ClientError):
            async with self._call("POST", address, messages.STOP_ROUTE):
                pass
        try:
            async with asyncio.timeout(_STOP_S):
                while (found := self.files.read()) and found.token == address.token:
                    await asyncio.sleep(_POLL_S)
        except TimeoutError:
            raise UserError(f"The daemon (process {address.pid}) did not stop.") from None

    def _call(
        self, method: str, address: Address, route: str = messages.STATUS_ROUTE
    ) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientResponse]:
        url, headers = address.url + route, _headers(address.token)
        return self._http.request(method, url, headers=headers, allow_redirects=False)

    async def _start(self) -> Address:
        self.files.prepare()
        lock = filelock.AsyncFileLock(self.files.start_lock, mode=0o600, run_in_executor=False)
        async with asyncio.timeout(_START_S), lock:
            # Another editor may have started it while we waited for the lock.
            if address := await self.find():
                if not _is_outdated(address):
                    return address
                await self.stop(address)
            started_at, process = time.time(), self._spawn()
            while (address := await self.find()) is None:
                if process.returncode is not None:
                    said = self.files.log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
                    said = self.files.crashes.latest(started_at) or said.removeprefix("Error: ")
                    raise UserError(said or "The daemon died at its start.")
                await asyncio.sleep(_POLL_S)
            return address

    def _spawn(self) -> subprocess.Popen[bytes]:
        environment = dict(os.environ)
        for name in ("GHOSTFILL_HOME", "GHOSTFILL_MODEL", "GHOSTFILL_CHAT_TEMPLATE"):
            if os.path.exists(environment.get(name, "")):
                environment[name] = os.path.abspath(environment[name])
        with open(self.files.log, "wb", opener=open_owner_only) as log:
            process = subprocess.Popen(
                # -P and cwd: do not import from the editor's folder, or hold it open.
                [sys.executable, "-P", "-m", "ghostfill", "serve", "--for-editors"],
                cwd=self.files.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **_DETACHED,
            )
        # Reap the daemon if it exits before this process does.
        threading.Thread(target=process.wait, daemon=True).start()
        return process


async def open_link(
    http: aiohttp.ClientSession, url: str, secret: str, heartbeat_s: float | None = None
) -> aiohttp.ClientWebSocketResponse:
    return await http.ws_connect(
        url + messages.LINK_ROUTE,
        headers=_headers(secret),
        max_msg_size=messages.LARGEST_MESSAGE_BYTES,
        heartbeat=heartbeat_s,
        ssl=tls_context() if url.lower().startswith("https:") else True,
    )


def _is_outdated(address: Address) -> bool:
    """Only a newer version replaces a daemon, so two editors never keep replacing each other's."""
    return address.is_for_editors and is_older(address)


def is_older(address: Address) -> bool:
    ours = (Version(version("ghostfill")), messages.LINK_VERSION)
    return (Version(address.version), address.link_version) < ours


def _headers(secret: str) -> dict[str, str]:
    version = str(messages.LINK_VERSION)
    return {"Authorization": f"Bearer {secret}", messages.VERSION_HEADER: version}
