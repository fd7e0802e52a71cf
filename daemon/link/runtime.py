"""The files by which a daemon is found: its address, its locks and its log."""

import hashlib
import json
import os
import socket
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import platformdirs

from ghostfill.daemon.link.files import write_atomically

PROOF_HEADER = "Ghostfill-Proof"


@dataclass(frozen=True)
class Address:
    url: str
    # The client's secret, and the daemon's: after a crash its port may pass to another program.
    token: str
    proof: str
    pid: int
    version: str
    link_version: int
    is_for_editors: bool

    @property
    def viewer_token(self) -> str:
        """For a browser, which keeps addresses in its history: it can only read the log."""
        return hashlib.sha256(f"viewer {self.token}".encode()).hexdigest()[:32]


class RuntimeFiles:
    def __init__(self) -> None:
        self.folder = home_folder() or platformdirs.user_state_path("ghostfill", appauthor=False)
        # A home folder may be shared between machines.
        stem = f"daemon-{socket.gethostname().partition('.')[0]}"
        self._address = self.folder / f"{stem}.json"
        self.log = self.folder / f"{stem}.log"
        # The daemon holds this from its start until its events are flushed.
        self.life_lock = self.folder / f"{stem}.lock"
        self.start_lock = self.folder / f"{stem}.start.lock"

    def prepare(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def read(self) -> Address | None:
        try:
            stored = json.loads(self._address.read_bytes())
            return Address(**{each.name: stored[each.name] for each in fields(Address)})
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def publish(self, address: Address) -> None:
        write_atomically(self._address, json.dumps(asdict(address)).encode())

    def withdraw(self) -> None:
        self._address.unlink(missing_ok=True)


def home_folder() -> Path | None:
    home = os.environ.get("GHOSTFILL_HOME")
    return Path(home).expanduser().absolute() if home else None


def config_file() -> Path:
    folder = home_folder() or platformdirs.user_config_path("ghostfill", appauthor=False)
    return folder / "config.toml"
