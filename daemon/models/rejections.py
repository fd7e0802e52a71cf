"""The default models that failed their self-check here, so that later starts pass them over.

A record holds for one file and one release. Without it, the check just runs again.
"""

import contextlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ghostfill.daemon.link.files import write_atomically
from ghostfill.daemon.models.defaults import DEFAULT_BYTES
from ghostfill.daemon.models.store import ModelStore


@dataclass(frozen=True)
class Rejection:
    reason: str
    # It cannot fill in, but can complete from the prefix, which is better than nothing.
    is_usable: bool = False

    def notice(self, name: str) -> str:
        return f"The default model {name} is passed over. {self.reason}"


_STORED = TypeAdapter(dict[str, Rejection])


def rejected_defaults(store: ModelStore) -> dict[str, Rejection]:
    found = {}
    for name in DEFAULT_BYTES:
        with contextlib.suppress(OSError, ValidationError, KeyError):
            stored = _STORED.validate_json(_record(store, name).read_bytes())
            if model := store.find(name):
                found[name] = stored[_key(model)]
    return found


def reject(store: ModelStore, name: str, model: Path, rejection: Rejection) -> None:
    with contextlib.suppress(OSError):
        write_atomically(_record(store, name), _STORED.dump_json({_key(model): rejection}))


def forget_rejections(store: ModelStore) -> None:
    for name in DEFAULT_BYTES:
        _record(store, name).unlink(missing_ok=True)


def _record(store: ModelStore, name: str) -> Path:
    return store.folder / f".{name}.rejected"


def _key(model: Path) -> str:
    status = model.stat()
    releases = version("ghostfill"), version("llama-cpp-python")
    return " ".join(map(str, (status.st_size, status.st_mtime_ns, *releases)))
