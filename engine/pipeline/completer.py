"""Writing one new completion: read the cursor, make an attempt, and weigh its rivals."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from ghostfill.engine.core.buffer import Buffer
from ghostfill.engine.core.generator import CancellationToken, Generator
from ghostfill.engine.core.request import (
    ABORTED,
    Completion,
    CompletionRequest,
    FinishReason,
    Trigger,
    language_of,
    silent,
)
from ghostfill.engine.pipeline.candidate import SMALL_BYTES, attempt, is_small
from ghostfill.engine.pipeline.reranker import Reranker
from ghostfill.grammars.gap import Gap, read_gap
from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.trees import Parsed

_CACHED_TREES = 16


class Completer:
    def __init__(self, generator: Generator, *, constrained: bool) -> None:
        self._generator = generator
        self._constrained = constrained
        # Each document's last tree, and the size of its whole buffer then.
        self._trees = LRUCache[tuple[str, str | None, str], tuple[Parsed, int]](_CACHED_TREES)

    async def complete(
        self,
        request: CompletionRequest,
        buffer: Buffer,
        cancellation: CancellationToken,
        on_commit: Callable[[str], None],
    ) -> Completion:
        language, generator = language_of(request), self._generator
        if buffer.is_line_too_long:
            return replace(silent(FinishReason.LINE_TOO_LONG), language=language.name)
        generator.preempt()
        started = time.perf_counter()
        gap = await self._read_gap(request, language, buffer)
        reading_ms = (time.perf_counter() - started) * 1000
        is_typing = request.trigger is Trigger.AUTOMATIC
        # Here the user wants Tab to indent.
        if is_typing and gap.is_ahead_of_code:
            return replace(silent(FinishReason.AHEAD_OF_CODE), language=language.name)

        commit = on_commit if request.commits_lines else None
        first = await attempt(generator, request, gap, cancellation, commit)
        best = first.completion
        if not is_typing:
            best = await Reranker(generator, request, gap, cancellation).best(first)
        elif best.stop not in ABORTED:
            generator.prepare(request, gap)
        return replace(best, syntax_ms=best.syntax_ms + reading_ms)

    async def _read_gap(
        self, request: CompletionRequest, language: Language, buffer: Buffer
    ) -> Gap:
        key = (request.caller, request.document or request.filepath, language.name)
        earlier, earlier_size = self._trees.get(key) or (None, 0)
        read = partial(
            read_gap,
            language,
            buffer.prefix,
            buffer.suffix,
            earlier=earlier,
            constrained=self._constrained,
            is_whole_file=request.is_whole_file,
            is_typing=request.trigger is Trigger.AUTOMATIC,
        )
        is_quick = is_small(earlier) and buffer.size - earlier_size <= SMALL_BYTES
        gap = read() if is_quick else await asyncio.to_thread(read)
        if gap.parsed:
            self._trees[key] = (gap.parsed, buffer.size)
        return gap
