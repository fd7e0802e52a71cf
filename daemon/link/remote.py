"""A daemon on another machine, named by the `remote` and `remote_key` settings."""

import asyncio
import os
from dataclasses import dataclass, field

import aiohttp
from yarl import URL

from ghostfill.daemon.link import messages
from ghostfill.daemon.link.client import open_link
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.runtime import config_file, is_loopback
from ghostfill.daemon.link.secret_files import is_or_leads_to_secret_file
from ghostfill.daemon.link.setting_names import flattened, setting_near, split_names
from ghostfill.daemon.link.text_files import read_toml

_CONNECT_S = 10
_REFUSALS = {
    401: "it refused the key in remote_key",
    403: "it refused the connection; it needs a key from `ghostfill keys add`",
    409: "it runs another version of Ghostfill",
    503: "none of its daemons is ready",
}


@dataclass(frozen=True)
class Remote:
    url: str
    key: str = field(repr=False)
    # This machine's own patterns.
    secret_files: frozenset[str] = frozenset()

    def may_have(self, path: str, language: str) -> bool:
        """A secret file stays on this machine."""
        return not is_or_leads_to_secret_file(path, language, self.secret_files)

    async def connect(self, http: aiohttp.ClientSession) -> aiohttp.ClientWebSocketResponse:
        try:
            async with asyncio.timeout(_CONNECT_S):
                return await open_link(http, self.url, self.key, messages.HEARTBEAT_S)
        except aiohttp.WSServerHandshakeError as error:
            reason = _REFUSALS.get(error.status, f"it answered with HTTP {error.status}")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            reason = str(error) or "it timed out"
        raise UserError(f"Cannot use the daemon at {self.url}: {reason}.")

    async def status(self, http: aiohttp.ClientSession) -> messages.Status:
        """Connect and return the status, which is always the daemon's first message."""
        async with await self.connect(http) as socket:
            first = (await socket.receive(_CONNECT_S)).data
        status = messages.decode(first) if isinstance(first, str) else None
        if not isinstance(status, messages.Status):
            raise UserError(f"The daemon at {self.url} did not say how it stands.")
        return status


def find_remote() -> Remote | None:
    """Return the configured remote, if any. The local daemon reports an unreadable config."""
    try:
        stored = read_toml(config_file())
    except UserError:
        stored = {}
    address, key = (
        str(os.environ.get(f"GHOSTFILL_{name.upper()}") or stored.get(name, ""))
        for name in ("remote", "remote_key")
    )
    if not address:
        return None
    if not _is_private(address):
        raise UserError(
            "The remote setting must be https://HOST, with the key in remote_key. Plain http would "
            "send your code and key in the clear, so it is only for this machine."
        )
    own = (value for name, value in flattened(stored) if setting_near(name, ["secret_files"]))
    lists = map(split_names, (*own, os.environ.get("GHOSTFILL_SECRET_FILES")))
    patterns = (str(each) for listed in lists if isinstance(listed, list) for each in listed)
    return Remote(address.rstrip("/"), key, frozenset(patterns))


def _is_private(address: str) -> bool:
    try:
        url = URL(address)
        if url.user or url.scheme != "http":
            return url.scheme == "https" and not url.user
        return is_loopback(url.host or "")
    except ValueError:
        return False
