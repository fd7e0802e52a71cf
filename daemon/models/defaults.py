"""The default model: the largest under an open licence that a device's measured speed allows."""

import contextlib
from collections.abc import Collection
from pathlib import Path

from ghostfill.daemon.models.catalogue import FALLBACK, QWEN_BYTES, is_open
from ghostfill.daemon.models.store import ModelStore
from ghostfill.engine.model.profile import profile_of

DEFAULT_BYTES = {name: size for name, size in QWEN_BYTES.items() if is_open(name)}
_WANTED_SHOWN_S = 0.1
# A model is given up only if it is this slow, so that a busy moment does not change the default.
_TOO_SLOW_S = 0.2


def wanted_default(models: Path, device: str) -> str:
    """The default model that suits the device, whether or not it is on disk."""
    with contextlib.suppress(OSError, ValueError):
        if size := QWEN_BYTES.get(_record(models, device).read_text()):
            return [name for name, other in DEFAULT_BYTES.items() if other <= size][-1]
    return profile_of(device).default_model


def stored_default(store: ModelStore, device: str, passed_over: Collection[str] = ()) -> str | None:
    """Of those on disk, the wanted one; else the next smaller, the next larger, or the fallback."""
    names = list(DEFAULT_BYTES)
    end = names.index(wanted_default(store.folder, device)) + 1
    in_order = [*reversed(names[:end]), *names[end:], FALLBACK]
    return next((e for e in in_order if e not in passed_over and store.find(e)), None)


def fitting_default(current: str, shown_s: float, free_bytes: int) -> str:
    """A decode step reads all weights once, so its time grows with their size at most."""
    size = DEFAULT_BYTES[current]
    fitting = [
        name
        for name, other in DEFAULT_BYTES.items()
        if shown_s * other / size <= (_TOO_SLOW_S if name == current else _WANTED_SHOWN_S)
        and other - size <= free_bytes / 2
    ]
    return fitting[-1] if fitting else next(iter(DEFAULT_BYTES))


def keep_default(models: Path, device: str, name: str) -> None:
    with contextlib.suppress(OSError):
        _record(models, device).write_text(name)


def _record(models: Path, device: str) -> Path:
    return models / f".{device}.default"
