"""The engine's entry point. It answers from the cache, a running generation, or a new one."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ghostfill.engine.core.buffer import Buffer
from ghostfill.engine.core.cancellation import CancellationToken, SharedCancellation
from ghostfill.engine.core.completion import ABORTED, Completion, FinishReason, clip_scores
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.request import CompletionRequest, Continuation, Request
from ghostfill.engine.core.stop_text import Listener, StopTextBuffer
from ghostfill.engine.core.suggestion import Suggestion
from ghostfill.engine.pipeline.cache import CacheKey, SuggestionCache
from ghostfill.engine.pipeline.completer import Completer, guarded
from ghostfill.engine.pipeline.recent_changes import JUST_DELETED, RepeatedChanges, restored_text

_Task = asyncio.Task[Completion]


@dataclass
class _InFlight:
    """A running generation, which identical requests share."""

    key: CacheKey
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
    def __init__(
        self, generator: Generator, on_idle_failure: Callable[[], None] = lambda: None
    ) -> None:
        self._generator = generator
        self._completer = Completer(generator, on_idle_failure)
        self._cache = SuggestionCache()
        self._repeated_changes = RepeatedChanges()
        self._in_flight: dict[_Task, _InFlight] = {}

    async def complete(self, request: Request, on_commit: Listener = lambda _: None) -> Completion:
        """A gap's text must be normalised."""
        if isinstance(request, Continuation):
            return await self._continue_text(request, on_commit)
        buffer = Buffer.of(request.prefix, request.suffix)
        completion = await self._repeated_changes.offer(request, buffer)
        completion = completion or await self._find_or_generate(request, buffer, on_commit)
        if restored := restored_text(request, completion.text):
            if not (request.policy.follows_typing or request.avoid):
                return await self.complete(replace(request, avoid=(restored.encode(),)))
            completion = completion.withheld(JUST_DELETED)
        reason = request.cancellation.reason
        return completion.withheld(reason) if reason else completion

    def read_screen(self, request: CompletionRequest) -> None:
        self._completer.start_idle_work(self._generator.read_screen(request))

    async def _find_or_generate(
        self, request: CompletionRequest, buffer: Buffer, on_commit: Listener
    ) -> Completion:
        cancellation, key = request.cancellation, CacheKey.of(request, buffer)
        is_repeatable = request.sampling.temperature == 0
        if request.client.supersedes and not cancellation.is_background:
            self._supersede(key)
        completion = self._cache.find(key, buffer) if is_repeatable else None
        if completion is None:
            task = self._join(key, cancellation) if is_repeatable else None
            task = task or self._start(request, buffer, key)
            self._in_flight[task].listen(on_commit)
            completion = await asyncio.shield(task)
        if is_repeatable and completion.stop not in ABORTED:
            if cancellation.is_background or cancellation.reason:
                self._cache.add(key, completion)
            else:
                self._cache.add_shown(key, buffer, completion)
        return completion

    def _join(self, key: CacheKey, cancellation: CancellationToken) -> _Task | None:
        for task, running in self._in_flight.items():
            if running.key == key and running.cancellation.reason is None:
                running.cancellation.add(cancellation)
                return task
        return None

    def _supersede(self, newer: CacheKey) -> None:
        for running in self._in_flight.values():
            older = running.key
            is_stale = older.document_id == newer.document_id and older.digest != newer.digest
            if is_stale and older.options.client.supersedes:
                running.cancellation.cancel(FinishReason.SUPERSEDED)

    def _start(self, request: CompletionRequest, buffer: Buffer, key: CacheKey) -> _Task:
        running = _InFlight(key, SharedCancellation(request.cancellation))
        shared = replace(request, cancellation=running.cancellation)
        work = self._completer.complete(shared, buffer, _from_any_thread(running.commit))
        self._in_flight[task := asyncio.create_task(guarded(work))] = running
        task.add_done_callback(self._in_flight.pop)
        return task

    async def _continue_text(self, request: Continuation, on_commit: Listener) -> Completion:
        self._generator.preempt()
        output = StopTextBuffer(request.stop, _from_any_thread(on_commit))
        work = await self._generator.continue_text(request, output)
        output.finish()
        # Let the listener receive every part before the caller gets the whole.
        await asyncio.sleep(0)
        work = replace(work, stop=work.stop or FinishReason.STOP_TEXT, generated=output.text)
        if work.stop in ABORTED or not output.text:
            return work.withheld(work.stop)
        scores = clip_scores(work.scores, output.text.encode())
        return replace(work, suggestion=Suggestion(output.text), scores=scores)


def _from_any_thread(listener: Listener) -> Listener:
    loop = asyncio.get_running_loop()

    def pass_on(text: str) -> None:
        loop.call_soon_threadsafe(listener, text)

    return pass_on
