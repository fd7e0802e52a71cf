"""Making one new completion: analyse the cursor, generate a candidate, and rerank if asked."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from ghostfill.engine.core.buffer import Buffer
from ghostfill.engine.core.completion import ABORTED, Completion, FinishReason, silent
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.policy import Policy
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.core.stop_text import Listener
from ghostfill.engine.core.tasks import BackgroundTasks
from ghostfill.engine.documents.document import Document
from ghostfill.engine.pipeline.candidate import SMALL_BYTES, generate_candidate, is_small
from ghostfill.engine.pipeline.reranker import Reranker
from ghostfill.grammars.gap import Gap, read_gap
from ghostfill.grammars.language import Language, RegionKind

_log = logging.getLogger(__name__)


class Completer:
    def __init__(self, generator: Generator, on_idle_failure: Callable[[], None]) -> None:
        self._generator = generator
        self._on_idle_failure = on_idle_failure
        self._prefetches = BackgroundTasks()

    async def complete(
        self, request: CompletionRequest, buffer: Buffer, on_commit: Listener
    ) -> Completion:
        language, policy, generator = request.file.language, request.policy, self._generator
        if buffer.is_line_too_long:
            return replace(silent(FinishReason.LINE_TOO_LONG), language=language.name)
        generator.preempt()
        started = time.perf_counter()
        gap = await _read_gap(request, language, buffer)
        reading_ms = (time.perf_counter() - started) * 1000
        if reason := _why_unwanted(policy, gap):
            return replace(silent(reason), language=language.name)

        commit = on_commit if request.client.commits_lines else None
        first = await generate_candidate(generator, request, gap, commit)
        reranker = Reranker(generator, request, gap)
        best = await reranker.best(first) if policy.reranks else first.completion
        _keep_tree(request.document, gap, buffer)
        if policy.prefetches and best.stop not in ABORTED:
            self.start_idle_work(generator.prefetch(request, gap))
        return replace(best, language=language.name, syntax_ms=best.syntax_ms + reading_ms)

    def start_idle_work(self, work: Awaitable[Completion]) -> None:
        self._prefetches.start(self._report_failure(work))

    async def _report_failure(self, work: Awaitable[Completion]) -> None:
        """No request waits for this work, so its failures are reported here."""
        if error := (await guarded(work)).error:
            # What follows the colon is an exception's message, which may quote the user's text.
            _log.warning("Preparing for the next keystroke failed: %s", error.partition(": ")[0])
            self._on_idle_failure()


async def guarded(work: Awaitable[Completion]) -> Completion:
    try:
        return await work
    except Exception as error:  # a bug costs one request, and not the daemon
        _log.exception("A completion failed")
        return silent(FinishReason.FAILED, type(error).__name__)


def _why_unwanted(policy: Policy, gap: Gap) -> FinishReason | None:
    if policy.silent_in and (kinds := policy.silent_in & gap.literal_kinds):
        return FinishReason.IN_COMMENT if RegionKind.COMMENT in kinds else FinishReason.IN_STRING
    # In the indentation of existing code, the user wants Tab to indent.
    return FinishReason.AHEAD_OF_CODE if policy.follows_typing and gap.is_ahead_of_code else None


async def _read_gap(request: CompletionRequest, language: Language, buffer: Buffer) -> Gap:
    document, earlier = request.document, request.document.trees.get("excerpt")
    read = partial(
        read_gap,
        language,
        buffer.prefix,
        buffer.suffix,
        earlier=earlier,
        constrained=request.policy.is_constrained,
        is_whole_file=request.client.is_whole_file,
        must_parse=request.policy.must_parse,
        editors_indent=request.client.indent.encode(),
    )
    was_small = earlier is not None and len(earlier.source) <= SMALL_BYTES
    is_quick = was_small and buffer.size - document.parsed_bytes <= SMALL_BYTES
    gap = read() if is_quick else await asyncio.to_thread(read)
    if not (is_quick and is_small(gap)):
        await asyncio.to_thread(gap.excerpt.parse)
    _keep_tree(document, gap, buffer)
    return gap


def _keep_tree(document: Document, gap: Gap, buffer: Buffer) -> None:
    if tree := gap.excerpt.tree:
        document.trees["excerpt"], document.parsed_bytes = tree, buffer.size
