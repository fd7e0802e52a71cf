"""Which model a run uses: the one that was named, else the default, else the fallback."""

import contextlib
import logging
import os
import threading
from dataclasses import dataclass
from pathlib import Path

from ghostfill.daemon.config.errors import UserError
from ghostfill.daemon.models.catalogue import FALLBACK, parse_hub_name
from ghostfill.daemon.models.defaults import default_model, keep_default
from ghostfill.daemon.models.store import ModelStore, Progress
from ghostfill.daemon.models.tabby_names import gguf_equivalent

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Choice:
    name: str
    path: Path
    # The default model, if it is missing and has not been tried in this run.
    to_retry: str | None = None


def choose_model(store: ModelStore, named: str | None, device: str, progress: Progress) -> Choice:
    if named is not None:
        if not os.path.isfile(named) and (equivalent := gguf_equivalent(named)):
            _log.info("The GGUF equivalent of Tabby's %s is %s.", named, equivalent)
            named = equivalent
        path = store.pull(named, progress)
        return Choice(named if parse_hub_name(named) else path.stem, path)
    default = default_model(store.folder, device)
    if found := store.find(default):
        return Choice(default, found)
    failed_before = store.folder / f".{default}.unavailable"
    if failed_before.exists() and (fallback := store.find(FALLBACK)):
        _log.warning(
            "The default model, %s, has not been fetched yet. Using %s.", default, FALLBACK
        )
        return Choice(FALLBACK, fallback, to_retry=default)
    try:
        return Choice(default, store.pull(default, progress))
    except UserError as error:
        _log.warning("%s", error)
        _log.warning(
            "The default model, %s, is unavailable. Using %s for this run.", default, FALLBACK
        )
    fallback = store.pull(FALLBACK, progress)
    with contextlib.suppress(OSError):
        failed_before.touch()
    return Choice(FALLBACK, fallback)


def fetch_in_background(store: ModelStore, name: str, device: str) -> threading.Thread:
    """Fetch a model, and make it the device's default.

    The thread dies with the process, and the next start resumes its download.
    """

    def fetch() -> None:
        try:
            store.pull(name, lambda *_: None)
        except UserError as error:
            _log.info("The default model is still unavailable. %s", error)
        else:
            keep_default(store.folder, device, name)
            _log.info("Fetched the default model, %s. The next start will use it.", name)

    thread = threading.Thread(target=fetch, name="default-model", daemon=True)
    thread.start()
    return thread
