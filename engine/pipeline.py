"""The path that every request takes: the cache, a generation under way, or a new one."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

from ghostfill.engine.buffer import Buffer
from ghostfill.engine.completer import Completer
from ghostfill.engine.generator import Generator, Interest, SharedInterest
from ghostfill.engine.request import (
    ABORTED,
    Completion,
    CompletionRequest,
    Continuation,
    Halt,
    Request,
    silent,
)
from ghostfill.engine.suggestions import Key, Suggestions, key_of
from ghostfill.engine.transcript import Transcript, clip_scores

# Takes each part of a text that will no longer change.
Listener = Callable[[str], None]

_log = logging.getLogger(__name__)


@dataclass
class _Flight:
    """A generation under way, which identical requests share."""

    key: Key
    interest: SharedInterest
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
        self._suggestions = Suggestions()
        self._flights: dict[asyncio.Task[Completion], _Flight] = {}

    async def complete(
        self,
        request: Request,
        interest: Interest | None = None,
        on_commit: Listener = lambda _: None,
    ) -> Completion:
        """Always returns: a cancelled or failed request gives an empty completion that says so."""
        interest = interest or Interest()
        if isinstance(request, Continuation):
            return await _guarded(self._carry_on(request, interest, on_commit))
        buffer = Buffer.of(request.prefix, request.suffix)
        key = key_of(request, buffer)
        is_repeatable = request.sampling.temperature == 0
        if not interest.is_background:
            self._supersede(key)
        completion = self._suggestions.find(key, buffer) if is_repeatable else None
        if completion is None:
            task = self._join(key, interest) if is_repeatable else None
            task = task or self._start(request, buffer, _Flight(key, SharedInterest(interest)))
            self._flights[task].listen(lambda text: on_commit(buffer.restore(text)))
            completion = await asyncio.shield(task)
        if is_repeatable and completion.stop not in ABORTED:
            if interest.is_background or interest.reason:
                self._suggestions.add(key, completion)
            else:
                self._suggestions.note_shown(key, buffer, completion)
        if interest.reason:
            return replace(completion, text="", stop=interest.reason, silence=interest.reason)
        return replace(completion, text=buffer.restore(completion.text))

    def _join(self, key: Key, interest: Interest) -> asyncio.Task[Completion] | None:
        for task, flight in self._flights.items():
            if flight.key == key and flight.interest.reason is None:
                flight.interest.add(interest)
                return task
        return None

    def _supersede(self, key: Key) -> None:
        newer, text = key
        for flight in self._flights.values():
            older, older_text = flight.key
            is_same_document = (older.caller, older.document) == (newer.caller, newer.document)
            if is_same_document and newer.document is not None and older_text != text:
                flight.interest.cancel(Halt.SUPERSEDED)

    def _start(
        self, request: CompletionRequest, buffer: Buffer, flight: _Flight
    ) -> asyncio.Task[Completion]:
        work = self._completer.complete(
            request, buffer, flight.interest, _from_any_thread(flight.commit)
        )
        task = asyncio.create_task(_guarded(work))
        self._flights[task] = flight
        task.add_done_callback(self._flights.pop)
        return task

    async def _carry_on(
        self, request: Continuation, interest: Interest, on_commit: Listener
    ) -> Completion:
        self._generator.make_way()
        transcript = Transcript(request.stop, _from_any_thread(on_commit))
        report = await self._generator.carry_on(request, transcript, interest)
        transcript.finish()
        # The listener hears of every part before the caller gets the whole.
        await asyncio.sleep(0)
        stop = report.halt or Halt.STOP_TEXT
        text = "" if stop in ABORTED else transcript.text
        return Completion(
            text=text,
            stop=stop,
            silence=None if text else stop,
            error=report.error,
            prompt=report.prompt,
            generated=transcript.text,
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
        return silent(Halt.FAILED, type(error).__name__)
