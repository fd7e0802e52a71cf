"""The results of self-checks, so that each model, device and build is checked once.

The file is only a cache: if it cannot be read or written, the check runs again.
"""

import contextlib
import hashlib
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ghostfill.daemon.link.files import write_atomically
from ghostfill.engine.local.loading import build_of_runtime
from ghostfill.engine.model.self_check import Diagnosis

_STORED = TypeAdapter(dict[str, Diagnosis])
_MAX_KEPT = 50


class SelfCheckCache:
    def __init__(self, path: Path) -> None:
        self._path = path

    def find(self, model: Path, device: str) -> Diagnosis | None:
        with contextlib.suppress(OSError):
            return self._read().get(_key(model, device))
        return None

    def keep(self, model: Path, device: str, diagnosis: Diagnosis) -> None:
        with contextlib.suppress(OSError):
            kept = dict(list(self._read().items())[-_MAX_KEPT:]) | {_key(model, device): diagnosis}
            write_atomically(self._path, _STORED.dump_json(kept))

    def _read(self) -> dict[str, Diagnosis]:
        try:
            return _STORED.validate_json(self._path.read_bytes())
        except (OSError, ValidationError):
            return {}


def _key(model: Path, device: str) -> str:
    status = model.stat()
    file = (model.resolve(), status.st_size, status.st_mtime_ns)
    about = (*file, device, build_of_runtime(), version("ghostfill"))
    return hashlib.sha256(repr(about).encode()).hexdigest()[:24]
