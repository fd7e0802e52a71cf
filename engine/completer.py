"""Writing one new completion: read the cursor, generate, choose the end."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace

from ghostfill.engine.buffer import Buffer
from ghostfill.engine.generator import Draft, Generator, Interest
from ghostfill.engine.recent import Recent
from ghostfill.engine.request import ABORTED, Completion, CompletionRequest, Halt, Trigger, silent
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.ending import Ending, Evidence, Refusal, choose_ending
from ghostfill.grammars.gap import Gap, read_gap
from ghostfill.grammars.language import Language, detect_language
from ghostfill.grammars.stops import Boundary, Extent
from ghostfill.grammars.trees import Parsed

_CACHED_TREES = 8


class Completer:
    def __init__(self, generator: Generator, *, constrained: bool) -> None:
        self._generator = generator
        self._constrained = constrained
        self._trees = Recent[tuple[str, str | None, str], Parsed](_CACHED_TREES)

    async def complete(
        self,
        request: CompletionRequest,
        buffer: Buffer,
        interest: Interest,
        on_commit: Callable[[str], None] | None,
    ) -> Completion:
        language = detect_language(request.language, request.filepath)
        if buffer.is_line_too_long:
            return replace(silent(Halt.LINE_TOO_LONG), language=language.name)
        started = time.perf_counter()
        gap = await self._read_gap(request, language, buffer)
        syntax_s = time.perf_counter() - started
        # Here the user wants Tab to indent.
        if request.trigger is Trigger.AUTOMATIC and gap.is_ahead_of_code:
            return replace(silent(Halt.AHEAD_OF_CODE), language=language.name)

        commit = on_commit and (lambda text: on_commit(buffer.restore(text)))
        constraint = Constraint(gap, _extent(request, gap), commit, request.avoid)
        draft = await self._generator.generate(request, constraint, interest)

        started = time.perf_counter()
        ending = None
        if draft.halt not in ABORTED:
            ending = await asyncio.to_thread(_end, request, constraint, draft)
        syntax_s += time.perf_counter() - started

        stop = draft.halt or (constraint.stop and constraint.stop.boundary) or ""
        completion = Completion(
            stop=stop,
            error=draft.error,
            language=language.name,
            strictness=gap.strictness,
            prompt=draft.prompt,
            generated=constraint.text.decode(errors="replace"),
            doubts=draft.doubts,
            usage=draft.usage,
            syntax_ms=syntax_s * 1000,
        )
        if isinstance(ending, Ending):
            return replace(completion, text=buffer.restore(ending.text), replaces=ending.replaces)
        was_cut_off = ending is Refusal.NOTHING_TO_ADD and draft.halt not in (None, Halt.END_TOKEN)
        return replace(completion, silence=stop if ending is None or was_cut_off else ending)

    async def _read_gap(
        self, request: CompletionRequest, language: Language, buffer: Buffer
    ) -> Gap:
        key = (request.caller, request.document or request.filepath, language.name)
        gap = await asyncio.to_thread(
            read_gap,
            language,
            buffer.prefix,
            buffer.suffix,
            earlier=self._trees.get(key),
            constrained=self._constrained,
        )
        if gap.parsed:
            self._trees.put(key, gap.parsed)
        return gap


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
