"""The one model in memory: loading it, replacing it, and unloading it when it is idle."""

import asyncio
import contextlib
import logging
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import TypeVar

from ghostfill.daemon.errors import UserError
from ghostfill.daemon.link.messages import State
from ghostfill.daemon.models.choice import choose_model, fetch_in_background
from ghostfill.daemon.models.progress import Progress
from ghostfill.daemon.models.store import ModelStore
from ghostfill.daemon.settings import Settings
from ghostfill.engine.decoding.local import LocalGenerator, Options
from ghostfill.engine.loading import find_device, load_model
from ghostfill.engine.model.backend import ModelError
from ghostfill.engine.pipeline import Pipeline

_LOAD_WAIT_S = 30.0
# A failed load is tried again at a request, but not at every key.
_RETRY_S = 30.0
_MODEL_SETTINGS = {
    "model",
    "device",
    "threads",
    "layout",
    "min_confidence",
    "constraint",
    "low_power",
}

_Result = TypeVar("_Result")
_log = logging.getLogger(__name__)

Loader = Callable[[Settings, Progress], Awaitable[tuple[str, LocalGenerator]]]


@dataclass(frozen=True)
class LoadedModel:
    generator: LocalGenerator
    pipeline: Pipeline
    settings: Settings = field(repr=False)


class ModelHost:
    def __init__(self, loader: Loader, settings: Settings, on_change: Callable[[], None]) -> None:
        self.model: LoadedModel | None = None
        # These outlive an unloading.
        self.name: str | None = None
        self.device: str | None = None
        self.problem: str | None = None
        self.progress: tuple[str, int] | None = None
        self._loader = loader
        self._settings = settings
        self._on_change = on_change
        self._loading: asyncio.Task[None] | None = None
        self._failed_at = -_RETRY_S
        self._users = 0
        self._idle_timer: asyncio.TimerHandle | None = None
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def state(self) -> State:
        if self._loading:
            return State.LOADING
        if self.model:
            return State.READY
        return State.FAILED if self.problem else State.UNLOADED

    def load(self) -> None:
        """The model in use stays until the new one is ready, and for good if that fails."""
        self._stop_loading()
        self._loading = asyncio.create_task(self._load(self._settings))
        self._on_change()

    def reconfigure(self, settings: Settings) -> None:
        earlier, self._settings = self._settings, settings
        self._restart_idle_timer()
        if self.model and not _differ(self.model.settings, settings):
            self._stop_loading()
            self.problem = None
            self._on_change()
        elif _differ(earlier, settings) or self.problem:
            self.load()

    @contextlib.asynccontextmanager
    async def using(self) -> AsyncIterator[LoadedModel | None]:
        """Loads the model if need be, and waits a while for it."""
        self._users += 1
        try:
            may_retry = self.problem is None or time.monotonic() - self._failed_at > _RETRY_S
            if self.model is None and self._loading is None and may_retry:
                self.load()
            if self.model is None:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self.until_loaded(), _LOAD_WAIT_S)
            yield self.model
        finally:
            self._users -= 1
            self._restart_idle_timer()

    async def until_loaded(self) -> None:
        while self._loading:
            await asyncio.wait([self._loading])

    async def close(self) -> None:
        self._stop_loading()
        self._replace(None)
        await asyncio.gather(*self._closing)

    async def _load(self, settings: Settings) -> None:
        loop, task = asyncio.get_running_loop(), asyncio.current_task()

        def report(step: str, done: int, total: int) -> None:
            progress = (step, 100 * done // max(total, 1))
            if self._loading is not task:
                raise asyncio.CancelledError  # ends a download that nobody wants any more
            if progress != self.progress:
                self.progress = progress
                loop.call_soon_threadsafe(self._on_change)

        try:
            name, generator = await self._loader(settings, report)
        except (UserError, ModelError) as error:
            self.problem, self._failed_at = str(error), time.monotonic()
        except Exception as error:
            _log.exception("Loading the model failed")
            self.problem = f"Loading the model failed: {error!r}"
            self._failed_at = time.monotonic()
        else:
            self.name, self.device, self.problem = name, generator.device, None
            pipeline = Pipeline(generator, constrained=settings.constraint)
            self._replace(LoadedModel(generator, pipeline, settings))
        self._loading = self.progress = None
        self._on_change()

    def _stop_loading(self) -> None:
        if self._loading:
            self._loading.cancel()
        self._loading = self.progress = None

    def _replace(self, model: LoadedModel | None) -> None:
        if self.model:
            closing = asyncio.create_task(self.model.generator.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        self.model = model
        self._restart_idle_timer()

    def _restart_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        if self.model and not self._users and (delay := self._settings.unload_after_s):
            self._idle_timer = asyncio.get_running_loop().call_later(delay, self._unload)

    def _unload(self) -> None:
        if not self._users:
            self._replace(None)
            self._on_change()


def store_loader(store: ModelStore, *, retry_default: bool) -> Loader:
    async def load(settings: Settings, progress: Progress) -> tuple[str, LocalGenerator]:
        nonlocal retry_default
        device = await _in_abandonable_thread(lambda: find_device(settings.device))
        choice = await _in_abandonable_thread(
            lambda: choose_model(store, settings.model, device, progress)
        )
        options = Options(settings.layout, settings.min_confidence, not settings.low_power)
        generator = await load_model(choice.path, device, settings.threads, options)
        if retry_default and choice.to_retry and not settings.low_power:
            retry_default = False
            fetch_in_background(store, choice.to_retry)
        return choice.name, generator

    return load


def _differ(first: Settings, second: Settings) -> bool:
    return any(getattr(first, name) != getattr(second, name) for name in _MODEL_SETTINGS)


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
