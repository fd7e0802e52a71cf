"""The default model: the largest that the measured speed of a device allows."""

import contextlib
from pathlib import Path

from ghostfill.daemon.models.catalogue import DEFAULT_BYTES
from ghostfill.engine.model.profile import profile_of

_WANTED_SHOWN_S = 0.1
# A model is given up only if it is this slow, so that a busy moment does not change the default.
_TOO_SLOW_S = 0.2


def default_model(models: Path, device: str) -> str:
    with contextlib.suppress(OSError, ValueError):
        if (name := _record(models, device).read_text()) in DEFAULT_BYTES:
            return name
    return profile_of(device).default_model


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
