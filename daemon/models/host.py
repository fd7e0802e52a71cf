"""The one model in memory: loading it, replacing it after a change or a crash, and unloading it."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field

from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.messages import DOWNLOAD_PAUSED, ModelOffer, State
from ghostfill.daemon.models.store import Progress
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.tasks import BackgroundTasks
from ghostfill.engine.model.backend import ModelError
from ghostfill.engine.model.speed import Speed
from ghostfill.engine.pipeline.pipeline import Pipeline

_LOAD_WAIT_S = 30.0
# After a failed load, requests trigger a retry no more often than this.
_RETRY_S = 30.0
# A change to any of these loads the model again.
_MODEL_SETTINGS = {
    "model",
    "device",
    "threads",
    "layout",
    "context_tokens",
    "self_check",
    "chat_template",
    "upstream",
    "upstream_key",
    "upstream_model",
    "upstream_timeout_s",
    "fim_format",
}

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OpenedModel:
    name: str
    generator: Generator
    size_bytes: int = 0
    # For the user: the model works, but not as well as it might.
    warnings: tuple[str, ...] = ()
    speed: Speed | None = None
    offer: ModelOffer | None = None


Loader = Callable[[Settings, Progress], Awaitable[OpenedModel]]


@dataclass
class LoadedModel:
    name: str
    generator: Generator
    pipeline: Pipeline
    settings: Settings = field(repr=False)
    # One future for each request that is using the model, resolved when it ends.
    uses: set[asyncio.Future[None]] = field(default_factory=set)

    async def retire(self) -> None:
        """Close the generator, once the requests that are using it have ended."""
        await asyncio.gather(*self.uses)
        await self.generator.close()


class ModelHost:
    def __init__(
        self,
        loader: Loader,
        settings: Settings,
        on_change: Callable[[], None],
        on_idle_failure: Callable[[], None] = lambda: None,
    ) -> None:
        self.model: LoadedModel | None = None
        # These keep their values while the model is unloaded.
        self.name: str | None = None
        self.device: str | None = None
        self.size_bytes = 0
        self.speed: Speed | None = None
        self.offer: ModelOffer | None = None
        self.warnings: tuple[str, ...] = ()
        self.problem: str | None = None
        self.progress: tuple[str, int] | None = None
        self._loader = loader
        self._settings = settings
        self._on_change = on_change
        self._on_idle_failure = on_idle_failure
        self._loading: asyncio.Task[None] | None = None
        self._supervising: asyncio.Task[None] | None = None
        self._failed_at = self._crashed_at = -math.inf
        self._users = 0
        self._idle_timer: asyncio.TimerHandle | None = None
        self._closing = BackgroundTasks()

    @property
    def state(self) -> State:
        if self._loading:
            return State.LOADING
        if self.model:
            return State.READY
        return State.FAILED if self.problem else State.UNLOADED

    def load(self) -> None:
        """Start loading. The current model serves until the new one is ready, or if it fails."""
        self._stop_loading()
        self.problem = None if self.problem == DOWNLOAD_PAUSED else self.problem
        self._loading = asyncio.create_task(self._load(self._settings))
        self._on_change()

    def load_if_missing(self) -> None:
        may_retry = self.problem is None or time.monotonic() - self._failed_at > _RETRY_S
        if self.model is None and self._loading is None and may_retry:
            self.load()

    def pause_download(self, is_paused: bool) -> None:
        """No request resumes it, but a change of settings or a restart does."""
        if is_paused and self.progress:
            self._stop_loading()
            self.problem, self._failed_at = DOWNLOAD_PAUSED, math.inf
            self._on_change()
        elif not is_paused and self.problem == DOWNLOAD_PAUSED:
            self.load()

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
        """Hold the model for a request, loading it if need be. None if it is not ready in time."""
        self._users += 1
        use = asyncio.get_running_loop().create_future()
        try:
            self.load_if_missing()
            if self.model is None:
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self.until_loaded(), _LOAD_WAIT_S)
            if model := self.model:
                model.uses.add(use)
                use.add_done_callback(model.uses.discard)
            yield model
        finally:
            use.set_result(None)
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
            source = await self._loader(settings, report)
        except (UserError, ModelError) as error:
            self.problem, self._failed_at = str(error), time.monotonic()
        except Exception as error:
            _log.exception("Loading the model failed")
            self.problem = f"Loading the model failed: {error!r}"
            self._failed_at = time.monotonic()
        else:
            generator = source.generator
            self.name, self.device, self.problem = source.name, generator.device, None
            for warning in (each for each in source.warnings if each not in self.warnings):
                _log.warning("%s", warning)
            self.size_bytes, self.warnings = source.size_bytes, source.warnings
            self.speed, self.offer = source.speed, source.offer
            pipeline = Pipeline(generator, self._on_idle_failure)
            self._replace(LoadedModel(source.name, generator, pipeline, settings))
        self._loading = self.progress = None
        self._on_change()

    async def _supervise(self, generator: Generator) -> None:
        """Load the model again after a crash. A second one soon after counts as a failed load."""
        cause = await generator.until_crashed()
        now, earlier = time.monotonic(), self._crashed_at
        self._crashed_at = now
        self._replace(None)
        if now - earlier < _RETRY_S:
            self.problem, self._failed_at = cause, now
            self._on_change()
        elif self._loading is None:
            self.load()

    def _stop_loading(self) -> None:
        if self._loading:
            self._loading.cancel()
        self._loading = self.progress = None

    def _replace(self, model: LoadedModel | None) -> None:
        if self.model:
            self._closing.start(self.model.retire())
        if self._supervising:
            self._supervising.cancel()
        self._supervising = asyncio.create_task(self._supervise(model.generator)) if model else None
        self.model = model
        self._restart_idle_timer()

    def _restart_idle_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
        # An upstream uses no local memory, so it is never unloaded.
        delay = 0 if self._settings.upstream else self._settings.unload_after_s
        if self.model and not self._users and delay:
            self._idle_timer = asyncio.get_running_loop().call_later(delay, self._unload)

    def _unload(self) -> None:
        if not self._users:
            self._replace(None)
            self._on_change()


def _differ(first: Settings, second: Settings) -> bool:
    return any(getattr(first, name) != getattr(second, name) for name in _MODEL_SETTINGS)
