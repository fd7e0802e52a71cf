"""From the settings to a running generator: a model on this machine, or an upstream."""

import asyncio
from functools import partial

from ghostfill.daemon.config.folders import Folders
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.models.chat_template import read_chat_template
from ghostfill.daemon.models.choice import better_default, choose_model
from ghostfill.daemon.models.gguf_names import size_of
from ghostfill.daemon.models.host import Loader, OpenedModel
from ghostfill.daemon.models.self_check_cache import SelfCheckCache
from ghostfill.daemon.models.store import ModelStore, Progress
from ghostfill.daemon.upstream.generator import UpstreamGenerator
from ghostfill.engine.core.threads import run_in_thread
from ghostfill.engine.local.generator import PromptOptions
from ghostfill.engine.local.loading import Runtime, find_device, load_model
from ghostfill.engine.model.self_check import Diagnosis


def make_loader(folders: Folders, *, checks_again: bool = False) -> Loader:
    store, self_checks = ModelStore(folders.models), SelfCheckCache(folders.checks_file)

    async def load(settings: Settings, progress: Progress) -> OpenedModel:
        if settings.upstream:
            remote = await UpstreamGenerator.connect(settings.upstream, settings)
            return OpenedModel(remote.upstream.name, remote)
        template = read_chat_template(settings.chat_template) if settings.chat_template else None
        device = await asyncio.wrap_future(run_in_thread(lambda: find_device(settings.device)))
        choose = partial(choose_model, store, settings.model, device, progress)
        choice = await asyncio.wrap_future(run_in_thread(choose))
        known = None if checks_again else self_checks.find(choice.path, device)
        loaded = await load_model(
            choice.path,
            Runtime(settings.device, settings.threads, settings.context_tokens),
            PromptOptions(settings.layout, template),
            known if settings.self_check else Diagnosis(),
        )
        if settings.self_check and loaded.diagnosis and loaded.diagnosis != known:
            self_checks.keep(choice.path, device, loaded.diagnosis)
        offer = None if settings.model else better_default(store, choice.name, device, loaded)
        size = size_of(choice.path)
        return OpenedModel(
            choice.name, loaded.generator, size, loaded.warnings, loaded.speed, offer
        )

    return load
