"""The files by which a daemon is found: its address, its locks and its log."""

import contextlib
import hashlib
import ipaddress
import json
import os
import socket
from dataclasses import asdict, dataclass, fields
from functools import cache
from pathlib import Path

import machineid
import platformdirs

from ghostfill.daemon.link.crashes import Crashes
from ghostfill.daemon.link.files import retry_while_in_use, write_atomically

PROOF_HEADER = "Ghostfill-Proof"


@dataclass(frozen=True)
class Address:
    url: str
    # `token` authenticates clients; `proof` the daemon, whose port may be reused after a crash.
    token: str
    proof: str
    pid: int
    version: str
    link_version: int
    is_for_editors: bool

    @property
    def viewer_token(self) -> str:
        """A read-only token for the dashboard, since browsers keep URLs in their history."""
        return hashlib.sha256(f"viewer {self.token}".encode()).hexdigest()[:32]


class RuntimeFiles:
    def __init__(self) -> None:
        self.folder = home_folder() or platformdirs.user_state_path("ghostfill", appauthor=False)
        # A home folder may be shared between machines.
        stem = f"daemon-{_machine()}"
        self._address = self.folder / f"{stem}.json"
        self.log = self.folder / f"{stem}.log"
        # The daemon holds this from its start until its events are flushed.
        self.instance_lock = self.folder / f"{stem}.lock"
        # Releases up to 0.2 lock a file of this folder's name before they start a daemon. So an
        # editor that still runs one of them cannot start a daemon that logs code in the clear.
        self.start_lock = self.folder / f"{stem}.start.lock" / "lock"
        self.crashes = Crashes(self.folder / stem)

    def prepare(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # This fails if it is the folder already.
        with contextlib.suppress(OSError):
            self.start_lock.parent.unlink()
        self.start_lock.parent.mkdir(mode=0o700, exist_ok=True)

    def read(self) -> Address | None:
        try:
            stored = json.loads(self._address.read_bytes())
            return Address(**{each.name: stored[each.name] for each in fields(Address)})
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def publish(self, address: Address) -> None:
        write_atomically(self._address, json.dumps(asdict(address)).encode())

    def withdraw(self) -> None:
        retry_while_in_use(lambda: self._address.unlink(missing_ok=True))


@cache
def _machine() -> str:
    """A Mac's host name changes with the network that it is on."""
    try:
        return str(machineid.hashed_id("ghostfill")[:12])
    except machineid.MachineIdNotFound:
        return socket.gethostname().partition(".")[0]


def home_folder() -> Path | None:
    home = os.environ.get("GHOSTFILL_HOME")
    return Path(home).expanduser().absolute() if home else None


def config_file() -> Path:
    folder = home_folder() or platformdirs.user_config_path("ghostfill", appauthor=False)
    return folder / "config.toml"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
