"""From the settings to a running generator: a model on this machine, or an upstream."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from ghostfill.daemon.config.folders import Folders
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.models.chat_template import read_chat_template
from ghostfill.daemon.models.choice import choose_model, fetch_in_background
from ghostfill.daemon.models.host import Loader, Source
from ghostfill.daemon.models.progress import Progress
from ghostfill.daemon.models.self_check_cache import SelfCheckCache
from ghostfill.daemon.models.store import ModelStore
from ghostfill.daemon.upstream.generator import UpstreamGenerator
from ghostfill.engine.local.generator import Options
from ghostfill.engine.local.loading import Runtime, find_device, load_model
from ghostfill.engine.model.self_check import Diagnosis

_Result = TypeVar("_Result")


def make_loader(folders: Folders, *, retry_default: bool, checks_again: bool = False) -> Loader:
    store, diagnoses = ModelStore(folders.models), SelfCheckCache(folders.checks_file)

    async def load(settings: Settings, progress: Progress) -> Source:
        nonlocal retry_default
        if settings.upstream:
            remote = await UpstreamGenerator.connect(settings.upstream, settings)
            return Source(remote.upstream.name, remote)
        template = read_chat_template(settings.chat_template) if settings.chat_template else None
        device = await _in_abandonable_thread(lambda: find_device(settings.device))
        choice = await _in_abandonable_thread(
            lambda: choose_model(store, settings.model, device, progress)
        )
        known = None if checks_again else diagnoses.find(choice.path, device)
        loaded = await load_model(
            choice.path,
            Runtime(settings.device, settings.threads, settings.context_tokens),
            Options(settings.layout, settings.min_confidence, not settings.low_power, template),
            known if settings.self_check else Diagnosis(),
        )
        if settings.self_check and loaded.diagnosis and loaded.diagnosis != known:
            diagnoses.keep(choice.path, device, loaded.diagnosis)
        if retry_default and choice.to_retry and not settings.low_power:
            retry_default = False
            fetch_in_background(store, choice.to_retry)
        return Source(choice.name, loaded.generator, choice.size_bytes, loaded.warnings)

    return load


async def _in_abandonable_thread(work: Callable[[], _Result]) -> _Result:
    """Unlike `asyncio.to_thread`, this does not hold up the exit until a download is over."""
    result: Future[_Result] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work())
        except (Exception, asyncio.CancelledError) as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(result)
