"""The results of self-checks, so that each model, device and build is checked once.

The file is only a cache: if it cannot be read or written, the check runs again.
"""

import contextlib
import hashlib
import os
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ghostfill.daemon.link.runtime import open_owner_only
from ghostfill.engine.diagnosis import Diagnosis
from ghostfill.engine.loading import build_of_runtime
from ghostfill.engine.model.devices import Device

_STORED = TypeAdapter(dict[str, Diagnosis])
_MOST_KEPT = 50


class Diagnoses:
    def __init__(self, path: Path) -> None:
        self._path = path

    def find(self, model: Path, device: Device) -> Diagnosis | None:
        with contextlib.suppress(OSError):
            return self._read().get(_key(model, device))
        return None

    def keep(self, model: Path, device: Device, diagnosis: Diagnosis) -> None:
        draft = self._path.with_suffix(f".{os.getpid()}")
        with contextlib.suppress(OSError):
            kept = dict(list(self._read().items())[-_MOST_KEPT:]) | {_key(model, device): diagnosis}
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            try:
                with open(draft, "wb", opener=open_owner_only) as file:
                    file.write(_STORED.dump_json(kept))
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)

    def _read(self) -> dict[str, Diagnosis]:
        try:
            return _STORED.validate_json(self._path.read_bytes())
        except (OSError, ValidationError):
            return {}


def _key(model: Path, device: Device) -> str:
    status = model.stat()
    file = (model.resolve(), status.st_size, status.st_mtime_ns)
    about = (*file, device, build_of_runtime(), version("ghostfill"))
    return hashlib.sha256(repr(about).encode()).hexdigest()[:24]
