"""The path that every request takes: the cache, a generation under way, or a new one."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace

from ghostfill.engine.buffer import Buffer
from ghostfill.engine.completer import Completer
from ghostfill.engine.generator import Generator, Interest, SharedInterest
from ghostfill.engine.request import ABORTED, Completion, CompletionRequest, Halt, silent
from ghostfill.engine.suggestions import Key, Suggestions, key_of

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Flight:
    """A generation under way, which identical requests share."""

    key: Key
    interest: SharedInterest


class Pipeline:
    def __init__(self, generator: Generator, *, constrained: bool = True) -> None:
        self._completer = Completer(generator, constrained=constrained)
        self._suggestions = Suggestions()
        self._flights: dict[asyncio.Task[Completion], _Flight] = {}

    async def complete(
        self,
        request: CompletionRequest,
        interest: Interest | None = None,
        on_commit: Callable[[str], None] | None = None,
    ) -> Completion:
        """Always returns: a cancelled or failed request gives an empty completion that says so.

        `on_commit` gets, on any thread, each part of the text that will no longer change.
        """
        interest = interest or Interest()
        buffer = Buffer.of(request.prefix, request.suffix)
        key = key_of(request, buffer)
        is_repeatable = request.temperature == 0 and on_commit is None
        if not interest.is_background:
            self._supersede(key)
        completion = self._suggestions.find(key, buffer) if is_repeatable else None
        if completion is None:
            task = self._join(key, interest) if is_repeatable else None
            if task is None:
                shared = SharedInterest(interest)
                task = asyncio.create_task(self._fly(request, buffer, shared, on_commit))
                self._flights[task] = _Flight(key, shared)
                task.add_done_callback(self._flights.pop)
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

    async def _fly(
        self,
        request: CompletionRequest,
        buffer: Buffer,
        interest: Interest,
        on_commit: Callable[[str], None] | None,
    ) -> Completion:
        try:
            return await self._completer.complete(request, buffer, interest, on_commit)
        except Exception as error:  # a fault in one request must not cost the next
            _log.exception("A completion failed")
            return silent(Halt.FAILED, type(error).__name__)
