"""Which model a run uses, and which it offers. A model is fetched unasked only if none works."""

import logging
import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.messages import ModelOffer
from ghostfill.daemon.models.catalogue import FALLBACK, parse_hub_name
from ghostfill.daemon.models.defaults import (
    DEFAULT_BYTES,
    fitting_default,
    keep_default,
    stored_default,
    wanted_default,
)
from ghostfill.daemon.models.store import ModelStore, Progress
from ghostfill.daemon.models.tabby_names import gguf_equivalent
from ghostfill.engine.local.loading import Loaded

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ChosenModel:
    name: str
    path: Path


def choose_named(store: ModelStore, named: str, progress: Progress) -> ChosenModel:
    if not os.path.isfile(named) and (equivalent := gguf_equivalent(named)):
        _log.info("The GGUF equivalent of Tabby's %s is %s.", named, equivalent)
        named = equivalent
    path = store.pull(named, progress)
    return ChosenModel(named if parse_hub_name(named) else path.stem, path)


def choose_default(
    store: ModelStore, device: str, passed_over: Collection[str], progress: Progress
) -> ChosenModel:
    if name := stored_default(store, device, passed_over) or (FALLBACK if passed_over else None):
        return ChosenModel(name, store.pull(name, progress))
    wanted = _offer_of(wanted_default(store.folder, device))
    if others := store.installed():
        raise UserError(
            f"No default model is on disk. To fetch one ({wanted.megabytes:,} MB), run "
            f"`ghostfill models pull {wanted.name}`. Or set `model` to {' or '.join(others)}."
        )
    try:
        return ChosenModel(wanted.name, store.pull(wanted.name, progress))
    except UserError as error:
        _log.warning("%s", error)
        _log.warning("The default model, %s, is unavailable. Using %s.", wanted.name, FALLBACK)
    return ChosenModel(FALLBACK, store.pull(FALLBACK, progress))


def better_default(store: ModelStore, name: str, device: str, loaded: Loaded) -> ModelOffer | None:
    """Notes which default suits the device, for the next start. Returns it if it is not on disk."""
    if name in DEFAULT_BYTES:
        fitting = fitting_default(name, loaded.speed.shown_s, loaded.free_bytes)
        keep_default(store.folder, device, fitting)
    wanted = wanted_default(store.folder, device)
    return None if store.find(wanted) else _offer_of(wanted)


def _offer_of(name: str) -> ModelOffer:
    return ModelOffer(name, round(DEFAULT_BYTES[name] / 1e6))
