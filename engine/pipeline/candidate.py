"""One try at a gap: generate under the constraint, and choose the end."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from ghostfill.engine.core.buffer import Buffer
from ghostfill.engine.core.generator import CancellationToken, Generator
from ghostfill.engine.core.request import (
    ABORTED,
    Completion,
    CompletionRequest,
    FinishReason,
    Trigger,
)
from ghostfill.engine.core.stop_text import clip_scores
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.endings.ending import Demands, Ending, Refusal
from ghostfill.grammars.endings.stops import Boundary, Extent
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.parsing.trees import Parsed

SMALL_BYTES = 100_000


@dataclass(frozen=True)
class Candidate:
    completion: Completion
    # None if it was aborted.
    ending: Ending | Refusal | None
    has_committed: bool


async def attempt(
    generator: Generator,
    request: CompletionRequest,
    gap: Gap,
    cancellation: CancellationToken,
    on_commit: Callable[[str], None] | None = None,
) -> Candidate:
    demands = Demands(
        request.trigger is Trigger.INVOKED, request.may_replace, request.overwrites_rest
    )
    stops = tuple(Buffer.of(each, "").prefix for each in request.stop)
    constraint = Constraint(gap, _extent(request, gap), demands, on_commit, request.avoid, stops)
    report = await generator.generate(request, constraint, cancellation)

    started = time.perf_counter()
    ending = None
    if report.finish_reason not in ABORTED:
        choose = partial(
            constraint.ending,
            has_ended=report.finish_reason is FinishReason.END_TOKEN,
            trusted=report.trusted,
            end_scores=report.end_scores,
        )
        is_quick = request.trigger is Trigger.AUTOMATIC and is_small(gap.parsed)
        ending = choose() if is_quick else await asyncio.to_thread(choose)
    stop = report.finish_reason or (constraint.stop and constraint.stop.boundary) or ""
    completion = Completion(
        stop=stop,
        error=report.error,
        language=gap.language.name,
        strictness=gap.strictness,
        prompt=report.prompt,
        generated=constraint.text.decode(errors="replace"),
        branch_points=report.branch_points,
        is_provisional=report.is_provisional,
        usage=report.usage,
        syntax_ms=(time.perf_counter() - started) * 1000,
    )
    if isinstance(ending, Ending):
        scores = clip_scores(report.scores, ending.text.encode())
        completion = replace(completion, text=ending.text, replaces=ending.replaces, scores=scores)
    else:
        was_cut_off = (
            report.finish_reason not in (None, FinishReason.END_TOKEN) or stop == Boundary.LOOP
        )
        is_explained = ending is None or (ending is Refusal.NOTHING_TO_ADD and was_cut_off)
        completion = replace(completion, silence=stop if is_explained else ending)
    return Candidate(completion, ending, constraint.committed > 0)


def is_small(parsed: Parsed | None) -> bool:
    """Handing so little work to another thread takes longer than doing it."""
    return parsed is not None and len(parsed.source) <= SMALL_BYTES


def _extent(request: CompletionRequest, gap: Gap) -> Extent:
    if request.trigger is Trigger.INVOKED or gap.starts_empty_block:
        return Extent.SCOPE
    return Extent.LINE if request.may_replace else Extent.PAIR
