"""Predicting next edits with the model that the settings choose."""

import asyncio
import logging
from collections.abc import Callable

from ghostfill.daemon.config import limits
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.models.host import Loader, ModelHost
from ghostfill.engine.core.completion import FinishReason
from ghostfill.engine.model.fim import FAMILIES
from ghostfill.engine.next_edit.asking import RewriteError
from ghostfill.engine.next_edit.formats import FORMATS
from ghostfill.engine.next_edit.predictor import predict
from ghostfill.engine.next_edit.request import NextEditRequest, Proposal
from ghostfill.engine.next_edit.trained import TrainedModel

_log = logging.getLogger(__name__)


class NextEditService:
    def __init__(
        self, settings: Settings, main: ModelHost, loader: Loader, on_change: Callable[[], None]
    ) -> None:
        self._settings = settings
        self._main = main
        self._loader = loader
        self._on_change = on_change
        # For `next_edit_model`. It is loaded at the first request.
        self._own: ModelHost | None = None
        self._failure: str | None = None
        self._closing: set[asyncio.Task[None]] = set()

    @property
    def problem(self) -> str | None:
        cause = self._own and (self._own.problem or self._failure)
        return f"The next-edit model failed: {cause}" if cause else None

    def reconfigure(self, settings: Settings) -> None:
        self._settings = settings
        if self._own and (wanted := _own_settings(settings)):
            self._own.reconfigure(wanted)
        elif self._own:
            self._closing.add(closing := asyncio.create_task(self._own.close()))
            closing.add_done_callback(self._closing.discard)
            self._own = None

    async def predict(self, request: NextEditRequest) -> Proposal | str:
        """The proposal, or the reason for silence. It never waits for a model to load."""
        loop = asyncio.get_running_loop()
        deadline = loop.call_later(limits.COMPLETION_S, request.cancellation.cancel)
        try:
            return await self._with_a_model(request) or await predict(request, None)
        except Exception:  # a bug costs one request, and not the editor's link
            _log.exception("Predicting a next edit failed")
            return FinishReason.FAILED
        finally:
            deadline.cancel()

    def preempt(self) -> None:
        """A second local model would go on using the cores that ghost text now needs."""
        if self._own and self._own.model:
            self._own.model.generator.preempt()

    async def close(self) -> None:
        await asyncio.gather(*self._closing, *([self._own.close()] if self._own else []))

    async def _with_a_model(self, request: NextEditRequest) -> Proposal | str | None:
        settings, host = self._settings, self._main
        if wanted := _own_settings(settings):
            host = self._own = self._own or ModelHost(self._loader, wanted, self._on_change)
            host.load_if_missing()
        if host.model is None or (settings.low_power and not wanted):
            return None
        async with host.using() as model:
            assert model is not None
            name = settings.next_edit_format if wanted else None
            asked = TrainedModel(model.generator, FORMATS[name]) if name else model.generator
            try:
                found, failure = await predict(request, asked), None
            except RewriteError as error:
                found, failure = None, str(error)
        if wanted and failure != self._failure:
            self._failure = failure
            self._on_change()
        return found


def _own_settings(settings: Settings) -> Settings | None:
    """Those with which a loader gives the next-edit model, if there is one."""
    if not (settings.next_edit and (settings.next_edit_model or settings.next_edit_upstream)):
        return None
    return settings.model_copy(
        update={
            "model": settings.next_edit_model,
            "upstream": settings.next_edit_upstream,
            "upstream_model": settings.next_edit_model,
            "upstream_key": settings.next_edit_key,
            "chat_template": None,
            # It fills no gaps, so its markers for that do not matter, and need no check.
            "fim_format": FAMILIES[0].name,
            "self_check": False,
        }
    )
