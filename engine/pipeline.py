"""The path that every request takes: cache, read the cursor, generate, choose the end."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace

from ghostfill.engine.buffer import Buffer
from ghostfill.engine.generator import Cancellation, Draft, Generator
from ghostfill.engine.recent import Recent
from ghostfill.engine.request import Completion, CompletionRequest, Halt, Trigger, Usage
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.ending import Ending, Evidence, Refusal, choose_ending
from ghostfill.grammars.gap import Gap, read_gap
from ghostfill.grammars.language import detect_language
from ghostfill.grammars.stops import Boundary, Extent
from ghostfill.grammars.trees import Parsed

_CACHED_SUGGESTIONS = 128
_CACHED_TREES = 8
_ABORTED = (Halt.CANCELLED, Halt.SUPERSEDED, Halt.FAILED)

_log = logging.getLogger(__name__)


class Pipeline:
    def __init__(self, generator: Generator, *, constrained: bool = True) -> None:
        self._generator = generator
        self._constrained = constrained
        self._suggestions = Recent[tuple[CompletionRequest, bytes], Completion](_CACHED_SUGGESTIONS)
        self._trees = Recent[tuple[str, str | None, str], Parsed](_CACHED_TREES)
        self._running: dict[Cancellation, CompletionRequest] = {}

    async def complete(
        self,
        request: CompletionRequest,
        cancellation: Cancellation | None = None,
        on_commit: Callable[[str], None] | None = None,
    ) -> Completion:
        """Always returns: a cancelled or failed request gives an empty completion that says so.

        `on_commit` gets, on any thread, each part of the text that will no longer change.
        """
        cancellation = cancellation or Cancellation()
        self._supersede(request)
        buffer = Buffer.of(request.prefix, request.suffix)
        key = (replace(request, prefix="", suffix=""), buffer.digest())
        is_repeatable = request.temperature == 0 and on_commit is None
        if is_repeatable and (cached := self._suggestions.get(key)):
            return replace(cached, is_cached=True, usage=Usage(), syntax_ms=0.0)
        self._running[cancellation] = request
        try:
            completion = await self._complete(request, buffer, cancellation, on_commit)
        except Exception as error:  # a fault in one request must not cost the next
            _log.exception("A completion failed")
            return Completion(stop=Halt.FAILED, silence=Halt.FAILED, error=type(error).__name__)
        finally:
            del self._running[cancellation]
        if is_repeatable and completion.stop not in _ABORTED:
            self._suggestions.put(key, completion)
        return completion

    def _supersede(self, request: CompletionRequest) -> None:
        if request.document is None:
            return
        for cancellation, older in self._running.items():
            same_document = (older.caller, older.document) == (request.caller, request.document)
            if same_document and (older.prefix, older.suffix) != (request.prefix, request.suffix):
                cancellation.cancel(Halt.SUPERSEDED)

    async def _complete(
        self,
        request: CompletionRequest,
        buffer: Buffer,
        cancellation: Cancellation,
        on_commit: Callable[[str], None] | None,
    ) -> Completion:
        language = detect_language(request.language, request.filepath)
        if buffer.is_line_too_long:
            halt = Halt.LINE_TOO_LONG
            return Completion(stop=halt, silence=halt, language=language.name)

        started = time.perf_counter()
        tree_key = (request.caller, request.document or request.filepath, language.name)
        gap = await asyncio.to_thread(
            read_gap,
            language,
            buffer.prefix,
            buffer.suffix,
            earlier=self._trees.get(tree_key),
            constrained=self._constrained,
        )
        if gap.parsed:
            self._trees.put(tree_key, gap.parsed)
        syntax_s = time.perf_counter() - started

        commit = on_commit and (lambda text: on_commit(buffer.restore(text)))
        constraint = Constraint(gap, _extent(request, gap), commit)
        draft = await self._generator.generate(request, constraint, cancellation)

        started = time.perf_counter()
        ending = None
        if draft.halt not in _ABORTED:
            ending = await asyncio.to_thread(_end, request, constraint, draft)
        syntax_s += time.perf_counter() - started

        stop = cancellation.reason or draft.halt or (constraint.stop and constraint.stop.boundary)
        completion = Completion(
            stop=stop or "",
            error=draft.error,
            language=language.name,
            strictness=gap.strictness,
            prompt=draft.prompt,
            generated=constraint.text.decode(errors="replace"),
            usage=draft.usage,
            syntax_ms=syntax_s * 1000,
        )
        if isinstance(ending, Ending) and stop not in _ABORTED:
            return replace(completion, text=buffer.restore(ending.text), replaces=ending.replaces)
        was_cut_off = ending is Refusal.NOTHING_TO_ADD and draft.halt not in (None, Halt.END_TOKEN)
        is_refused = isinstance(ending, Refusal) and not was_cut_off and stop not in _ABORTED
        return replace(completion, silence=str(ending if is_refused else stop))


def _extent(request: CompletionRequest, gap: Gap) -> Extent:
    if request.trigger is Trigger.INVOKED or gap.starts_empty_block:
        return Extent.SCOPE
    return Extent.LINE if request.may_replace else Extent.PAIR


def _end(request: CompletionRequest, constraint: Constraint, draft: Draft) -> Ending | Refusal:
    stop = constraint.stop
    evidence = Evidence(
        is_finished=stop.boundary is not Boundary.LOOP if stop else draft.halt is Halt.END_TOKEN,
        trusted=len(constraint.text) if draft.trusted is None else draft.trusted,
        end_scores=draft.end_scores,
    )
    return choose_ending(
        constraint,
        evidence,
        must_finish=request.trigger is Trigger.INVOKED,
        may_replace=request.may_replace,
    )
