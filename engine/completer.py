"""Writing one new completion: read the cursor, generate, choose the end."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ghostfill.engine.buffer import Buffer
from ghostfill.engine.generator import Generator, Interest
from ghostfill.engine.recent import Recent
from ghostfill.engine.request import (
    ABORTED,
    Completion,
    CompletionRequest,
    Doubt,
    Halt,
    Trigger,
    language_of,
    silent,
)
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.ending import Demands, Ending, Refusal
from ghostfill.grammars.gap import Gap, read_gap
from ghostfill.grammars.language import Language
from ghostfill.grammars.stops import Extent
from ghostfill.grammars.trees import Parsed

_CACHED_TREES = 8
_SMALL_BYTES = 100_000
# When the greedy text has no good end, others are tried from its most doubtful tokens.
_RETRIES = 2
_RETRY_TOKENS = 64
# Code that is complete needs nothing, so an empty answer stands unless it is this doubtful.
_DOUBT_OF_NOTHING = 0.1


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
        language = language_of(request)
        if buffer.is_line_too_long:
            return replace(silent(Halt.LINE_TOO_LONG), language=language.name)
        self._generator.make_way()
        started = time.perf_counter()
        gap = await self._read_gap(request, language, buffer)
        syntax_s = time.perf_counter() - started
        # Here the user wants Tab to indent.
        if request.trigger is Trigger.AUTOMATIC and gap.is_ahead_of_code:
            return replace(silent(Halt.AHEAD_OF_CODE), language=language.name)

        commit = on_commit and (lambda text: on_commit(buffer.restore(text)))
        best, ending = await self._try(request, gap, interest, commit)
        usage, syntax_ms = best.usage, syntax_s * 1000 + best.syntax_ms
        # A stream cannot take its text back, and an alternative is a second try already.
        may_retry = request.trigger is Trigger.INVOKED and not (on_commit or request.avoid)
        for doubt in best.doubts[: _RETRIES if may_retry else 0]:
            if not _is_worth_retrying(best, ending, doubt):
                break
            tokens = min(request.max_tokens or _RETRY_TOKENS, _RETRY_TOKENS)
            again = replace(request, avoid=(doubt.text,), max_tokens=tokens)
            other, other_ending = await self._try(again, gap, interest, None)
            usage, syntax_ms = other.usage.after(usage), syntax_ms + other.syntax_ms
            if other.stop in ABORTED or _rank(other_ending) > _rank(ending):
                best, ending = other, other_ending
        if request.trigger is Trigger.AUTOMATIC and best.stop not in ABORTED:
            self._generator.prepare(request.caller, gap)
        return replace(best, usage=usage, syntax_ms=syntax_ms)

    async def _try(
        self,
        request: CompletionRequest,
        gap: Gap,
        interest: Interest,
        on_commit: Callable[[str], None] | None,
    ) -> tuple[Completion, Ending | Refusal | None]:
        demands = Demands(request.trigger is Trigger.INVOKED, request.may_replace)
        constraint = Constraint(gap, _extent(request, gap), demands, on_commit, request.avoid)
        draft = await self._generator.generate(request, constraint, interest)

        started = time.perf_counter()
        ending = None
        if draft.halt not in ABORTED:
            choose = partial(
                constraint.ending,
                has_ended=draft.halt is Halt.END_TOKEN,
                trusted=draft.trusted,
                end_scores=draft.end_scores,
            )
            is_quick = request.trigger is Trigger.AUTOMATIC and _is_small(gap.parsed)
            ending = choose() if is_quick else await asyncio.to_thread(choose)
        stop = draft.halt or (constraint.stop and constraint.stop.boundary) or ""
        completion = Completion(
            stop=stop,
            error=draft.error,
            language=gap.language.name,
            strictness=gap.strictness,
            prompt=draft.prompt,
            generated=constraint.text.decode(errors="replace"),
            doubts=draft.doubts,
            usage=draft.usage,
            syntax_ms=(time.perf_counter() - started) * 1000,
        )
        if isinstance(ending, Ending):
            return replace(completion, text=ending.text, replaces=ending.replaces), ending
        was_cut_off = ending is Refusal.NOTHING_TO_ADD and draft.halt not in (None, Halt.END_TOKEN)
        return replace(
            completion, silence=stop if ending is None or was_cut_off else ending
        ), ending

    async def _read_gap(
        self, request: CompletionRequest, language: Language, buffer: Buffer
    ) -> Gap:
        key = (request.caller, request.document or request.filepath, language.name)
        earlier = self._trees.get(key)
        read = partial(
            read_gap,
            language,
            buffer.prefix,
            buffer.suffix,
            earlier=earlier,
            constrained=self._constrained,
            is_whole_file=request.is_whole_file,
        )
        gap = read() if _is_small(earlier) else await asyncio.to_thread(read)
        if gap.parsed:
            self._trees.put(key, gap.parsed)
        return gap


def _is_small(parsed: Parsed | None) -> bool:
    """Handing so little work to another thread takes longer than doing it."""
    return parsed is not None and len(parsed.source) <= _SMALL_BYTES


def _extent(request: CompletionRequest, gap: Gap) -> Extent:
    if request.trigger is Trigger.INVOKED or gap.starts_empty_block:
        return Extent.SCOPE
    return Extent.LINE if request.may_replace else Extent.PAIR


def _is_worth_retrying(best: Completion, ending: Ending | Refusal | None, doubt: Doubt) -> bool:
    if best.stop in ABORTED or best.stop == Halt.TOKEN_LIMIT:
        return False
    if ending is Refusal.NOTHING_TO_ADD:
        return doubt.chance >= _DOUBT_OF_NOTHING
    return not isinstance(ending, Ending) or ending.is_poor


def _rank(ending: Ending | Refusal | None) -> int:
    return 2 - ending.is_poor if isinstance(ending, Ending) else 0
