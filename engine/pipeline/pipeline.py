"""The path that every request takes: the cache, a generation under way, or a new one."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from ghostfill.engine.core.buffer import Buffer
from ghostfill.engine.core.generator import CancellationToken, Generator, SharedCancellation
from ghostfill.engine.core.request import (
    ABORTED,
    Completion,
    CompletionRequest,
    Continuation,
    FinishReason,
    Request,
    silent,
)
from ghostfill.engine.core.stop_text import StopTextBuffer, clip_scores
from ghostfill.engine.pipeline.cache import Key, SuggestionCache, key_of
from ghostfill.engine.pipeline.completer import Completer

# Takes each part of a text that will no longer change.
Listener = Callable[[str], None]

_log = logging.getLogger(__name__)


@dataclass
class _Flight:
    """A generation under way, which identical requests share."""

    key: Key
    cancellation: SharedCancellation
    committed: str = ""
    listeners: list[Listener] = field(default_factory=list)

    def listen(self, listener: Listener) -> None:
        self.listeners.append(listener)
        if self.committed:
            listener(self.committed)

    def commit(self, text: str) -> None:
        self.committed += text
        for listener in self.listeners:
            listener(text)


class Pipeline:
    def __init__(self, generator: Generator, *, constrained: bool = True) -> None:
        self._generator = generator
        self._completer = Completer(generator, constrained=constrained)
        self._suggestions = SuggestionCache()
        self._flights: dict[asyncio.Task[Completion], _Flight] = {}

    async def complete(
        self,
        request: Request,
        cancellation: CancellationToken | None = None,
        on_commit: Listener = lambda _: None,
    ) -> Completion:
        """Always returns: a cancelled or failed request gives an empty completion that says so."""
        cancellation = cancellation or CancellationToken()
        if isinstance(request, Continuation):
            return await _guarded(self._carry_on(request, cancellation, on_commit))
        buffer = Buffer.of(request.prefix, request.suffix)
        key = key_of(request, buffer)
        is_repeatable = request.sampling.temperature == 0
        if not cancellation.is_background:
            self._supersede(key)
        completion = self._suggestions.find(key, buffer) if is_repeatable else None
        if completion is None:
            task = self._join(key, cancellation) if is_repeatable else None
            task = task or self._start(
                request, buffer, _Flight(key, SharedCancellation(cancellation))
            )
            self._flights[task].listen(lambda text: on_commit(buffer.restore(text)))
            completion = await asyncio.shield(task)
        if is_repeatable and completion.stop not in ABORTED:
            if cancellation.is_background or cancellation.reason:
                self._suggestions.add(key, completion)
            else:
                self._suggestions.note_shown(key, buffer, completion)
        if cancellation.reason:
            return replace(
                completion, text="", stop=cancellation.reason, silence=cancellation.reason
            )
        return replace(completion, text=buffer.restore(completion.text))

    def _join(self, key: Key, cancellation: CancellationToken) -> asyncio.Task[Completion] | None:
        for task, flight in self._flights.items():
            if flight.key == key and flight.cancellation.reason is None:
                flight.cancellation.add(cancellation)
                return task
        return None

    def _supersede(self, key: Key) -> None:
        newer, text = key
        for flight in self._flights.values():
            older, older_text = flight.key
            is_same_document = (older.caller, older.document) == (newer.caller, newer.document)
            if is_same_document and newer.document is not None and older_text != text:
                flight.cancellation.cancel(FinishReason.SUPERSEDED)

    def _start(
        self, request: CompletionRequest, buffer: Buffer, flight: _Flight
    ) -> asyncio.Task[Completion]:
        work = self._completer.complete(
            request, buffer, flight.cancellation, _from_any_thread(flight.commit)
        )
        task = asyncio.create_task(_guarded(work))
        self._flights[task] = flight
        task.add_done_callback(self._flights.pop)
        return task

    async def _carry_on(
        self, request: Continuation, cancellation: CancellationToken, on_commit: Listener
    ) -> Completion:
        self._generator.preempt()
        output = StopTextBuffer(request.stop, _from_any_thread(on_commit))
        report = await self._generator.continue_text(request, output, cancellation)
        output.finish()
        # The listener hears of every part before the caller gets the whole.
        await asyncio.sleep(0)
        stop = report.finish_reason or FinishReason.STOP_TEXT
        text = "" if stop in ABORTED else output.text
        return Completion(
            text=text,
            stop=stop,
            silence=None if text else stop,
            error=report.error,
            prompt=report.prompt,
            generated=output.text,
            scores=clip_scores(report.scores, text.encode()),
            prompt_scores=report.prompt_scores,
            usage=report.usage,
        )


def _from_any_thread(listener: Listener) -> Listener:
    loop = asyncio.get_running_loop()

    def pass_on(text: str) -> None:
        loop.call_soon_threadsafe(listener, text)

    return pass_on


async def _guarded(work: Awaitable[Completion]) -> Completion:
    try:
        return await work
    except Exception as error:  # a fault in one request must not cost the next
        _log.exception("A completion failed")
        return silent(FinishReason.FAILED, type(error).__name__)
