"""Predicting next edits, with the model for them if the settings name one."""

import asyncio
from collections.abc import Callable

from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.models.host import Loader, ModelHost
from ghostfill.engine.core.completion import Completion, silent
from ghostfill.engine.core.next_edit import NextEditRequest
from ghostfill.engine.core.suggestion import Proposal
from ghostfill.engine.core.tasks import BackgroundTasks
from ghostfill.engine.model.fim import FAMILIES
from ghostfill.engine.next_edit.predictor import USUAL_SOURCES, predict
from ghostfill.engine.next_edit.sources.formats import FORMATS
from ghostfill.engine.next_edit.sources.trained_model import TrainedModel


class NextEditPredictor:
    def __init__(self, settings: Settings, loader: Loader, on_change: Callable[[], None]) -> None:
        self._settings = settings
        self._loader = loader
        self._on_change = on_change
        # For `next_edit_model`. It is loaded at the first request.
        self._own: ModelHost | None = None
        self._failure: str | None = None
        self._closing = BackgroundTasks()

    @property
    def problem(self) -> str | None:
        cause = self._own and (self._own.problem or self._failure)
        return f"The next-edit model failed: {cause}" if cause else None

    def reconfigure(self, settings: Settings) -> None:
        self._settings = settings
        if self._own and (wanted := _own_settings(settings)):
            self._own.reconfigure(wanted)
        elif self._own:
            self._closing.start(self._own.close())
            self._own = None

    async def predict(self, request: NextEditRequest) -> Completion:
        """Uses the next-edit model if it is loaded, and never waits for it."""
        if wanted := _own_settings(self._settings):
            self._own = self._own or ModelHost(self._loader, wanted, self._on_change)
            self._own.load_if_missing()
        host, name = self._own, self._settings.next_edit_format
        if host and host.model and name:
            trained = TrainedModel(host.model.generator, FORMATS[name])
            async with host.using():
                found = await predict(request, (*USUAL_SOURCES, trained))
            if trained.error != self._failure:
                self._failure = trained.error
                self._on_change()
        else:
            found = await predict(request)
        return Completion(proposal=found) if isinstance(found, Proposal) else silent(found)

    def preempt(self) -> None:
        """A second local model would go on using the cores that ghost text now needs."""
        if self._own and self._own.model:
            self._own.model.generator.preempt()

    async def close(self) -> None:
        await asyncio.gather(*self._closing, *([self._own.close()] if self._own else []))


def _own_settings(settings: Settings) -> Settings | None:
    """The settings that load the next-edit model, or None if there is none."""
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
