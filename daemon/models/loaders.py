"""From the settings to a running generator: a model on this machine, or an upstream."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeVar

from ghostfill.daemon.config.folders import Folders
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.models.catalogue import FALLBACK
from ghostfill.daemon.models.chat_template import read_chat_template
from ghostfill.daemon.models.choice import ChosenModel, better_default, choose_default, choose_named
from ghostfill.daemon.models.gguf_names import size_of
from ghostfill.daemon.models.host import Loader, OpenedModel
from ghostfill.daemon.models.rejections import Rejection, reject, rejected_defaults
from ghostfill.daemon.models.self_check_cache import SelfCheckCache
from ghostfill.daemon.models.store import ModelStore, Progress
from ghostfill.daemon.upstream.generator import UpstreamGenerator
from ghostfill.engine.core.threads import run_in_thread
from ghostfill.engine.local.generator import PromptOptions
from ghostfill.engine.local.loading import Loaded, Runtime, find_device, load_model
from ghostfill.engine.model.backend import ModelError
from ghostfill.engine.model.self_check import Diagnosis, SelfCheckError

_Result = TypeVar("_Result")
_CANNOT_FILL_IN = Rejection("It cannot fill in trivial gaps.", is_usable=True)


def make_loader(folders: Folders, *, checks_again: bool = False) -> Loader:
    store, self_checks = ModelStore(folders.models), SelfCheckCache(folders.checks_file)

    async def load(settings: Settings, progress: Progress) -> OpenedModel:
        if settings.upstream:
            remote = await UpstreamGenerator.connect(settings.upstream, settings)
            return OpenedModel(remote.upstream.name, remote)
        template = read_chat_template(settings.chat_template) if settings.chat_template else None
        device = await _in_thread(lambda: find_device(settings.device))
        options = PromptOptions(settings.layout, template)
        local = _LocalLoad(store, self_checks, checks_again, settings, options, device, progress)
        return await (local.named(settings.model) if settings.model else local.default())

    return load


@dataclass(frozen=True)
class _LocalLoad:
    store: ModelStore
    self_checks: SelfCheckCache
    checks_again: bool
    settings: Settings
    options: PromptOptions
    device: str
    progress: Progress

    async def named(self, name: str) -> OpenedModel:
        choice = await _in_thread(lambda: choose_named(self.store, name, self.progress))
        return _opened(choice, await self._open(choice))

    async def default(self) -> OpenedModel:
        """The first default that works. One that only continues a prefix is the last resort."""
        rejected = rejected_defaults(self.store) if self.settings.self_check else {}
        try:
            opened = await self._first_sound(rejected)
        except (UserError, ModelError) as error:
            usable = next((name for name, each in rejected.items() if each.is_usable), None)
            if usable is None:
                raise UserError(" ".join([*_notices(rejected), str(error)])) from error
            del rejected[usable]
            opened = await self.named(usable)
        notices = (f"{each} {opened.name} is used instead." for each in _notices(rejected))
        return replace(opened, warnings=(*notices, *opened.warnings))

    async def _first_sound(self, rejected: dict[str, Rejection]) -> OpenedModel:
        """Adds each default that fails to `rejected`."""
        while True:
            choice = await _in_thread(
                lambda: choose_default(self.store, self.device, rejected, self.progress)
            )
            try:
                loaded = await self._open(choice)
            except ModelError as error:
                if choice.name == FALLBACK:
                    raise
                rejected[choice.name] = Rejection(str(error).removesuffix(".") + ".")
                # Any other failure, such as a lack of memory, may have passed by the next start.
                if isinstance(error, SelfCheckError):
                    reject(self.store, choice.name, choice.path, rejected[choice.name])
                continue
            if choice.name == FALLBACK or not (loaded.diagnosis or Diagnosis()).cannot_fill_in:
                offer = better_default(self.store, choice.name, self.device, loaded)
                return replace(_opened(choice, loaded), offer=offer)
            await loaded.generator.close()
            rejected[choice.name] = _CANNOT_FILL_IN
            reject(self.store, choice.name, choice.path, _CANNOT_FILL_IN)

    async def _open(self, choice: ChosenModel) -> Loaded:
        settings = self.settings
        known = None if self.checks_again else self.self_checks.find(choice.path, self.device)
        loaded = await load_model(
            choice.path,
            Runtime(settings.device, settings.threads, settings.context_tokens),
            self.options,
            known if settings.self_check else Diagnosis(),
        )
        if settings.self_check and loaded.diagnosis and loaded.diagnosis != known:
            self.self_checks.keep(choice.path, self.device, loaded.diagnosis)
        return loaded


def _opened(choice: ChosenModel, loaded: Loaded) -> OpenedModel:
    size = size_of(choice.path)
    return OpenedModel(choice.name, loaded.generator, size, loaded.warnings, loaded.speed)


def _notices(rejected: dict[str, Rejection]) -> list[str]:
    return [each.notice(name) for name, each in rejected.items()]


async def _in_thread(work: Callable[[], _Result]) -> _Result:
    return await asyncio.wrap_future(run_in_thread(work))
