"""One candidate for a gap: generate under the constraint, ask the gate, and choose the ending."""

import asyncio
import time
from dataclasses import dataclass, replace
from functools import partial

from ghostfill.engine.core.completion import ABORTED, Completion, FinishReason, clip_scores
from ghostfill.engine.core.gate import Decision
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.core.stop_text import Listener
from ghostfill.engine.core.suggestion import Signals, Suggestion
from ghostfill.engine.pipeline.gating import choose_shown
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.endings.cuts import Cut, cuts_of
from ghostfill.grammars.endings.ending import Ending, Refusal
from ghostfill.grammars.endings.sources import EndingOptions
from ghostfill.grammars.endings.stops import Boundary, Extent
from ghostfill.grammars.gap import Gap, Strictness

# Handing less text than this to another thread to parse takes longer than parsing it.
SMALL_BYTES = 100_000
# The endings of a longer text take long enough to hold up other requests.
_SHORT_TEXT = 200


@dataclass(frozen=True)
class CandidateText:
    completion: Completion
    # None if generation was aborted.
    ending: Ending | Refusal | None
    # Whether some of its text has been streamed already.
    has_committed: bool = False


async def generate_candidate(
    generator: Generator, request: CompletionRequest, gap: Gap, on_commit: Listener | None = None
) -> CandidateText:
    policy = request.policy
    options = EndingOptions(
        must_parse=policy.must_parse,
        may_replace=request.client.may_replace,
        must_end_line=request.client.overwrites_rest,
        places_cursor=request.client.places_cursor,
        stop_texts=tuple(map(str.encode, request.stop)),
        max_lines=policy.max_lines,
    )
    constraint = Constraint(gap, _extent(request, gap), options, on_commit, request.avoid)
    work = await generator.generate(request, constraint)
    stop = work.stop or (constraint.stop and constraint.stop.boundary) or ""
    generated = constraint.text.decode(errors="replace")
    completion = replace(work, stop=stop, strictness=gap.strictness, generated=generated)
    if stop in ABORTED:
        return CandidateText(completion.withheld(stop), None)

    started, has_ended = time.perf_counter(), stop == FinishReason.END_TOKEN
    choose = partial(_choose, request, constraint, work.suggestion.signals, has_ended)
    is_quick = not policy.must_parse and is_small(gap) and len(generated) <= _SHORT_TEXT
    signals, decision, ending, cuts = choose() if is_quick else await asyncio.to_thread(choose)
    syntax_ms = (time.perf_counter() - started) * 1000
    suggestion = Suggestion(signals=signals)
    completion = replace(
        completion, suggestion=suggestion, decision=decision, syntax_ms=syntax_ms, scores=()
    )
    if isinstance(ending, Ending):
        suggestion = Suggestion(ending.text, ending.replaces, ending.closers, cuts, signals)
        scores = clip_scores(work.scores, ending.text.encode())
        strictness = Strictness.BRACKETS if ending.is_unjudged else gap.strictness
        completion = replace(
            completion, suggestion=suggestion, scores=scores, strictness=strictness
        )
    else:
        # Text that was cut down to nothing is explained by what cut it.
        was_cut_off = (work.stop and not has_ended) or stop == Boundary.LOOP
        cause = decision.reason or (stop if was_cut_off else ending)
        is_cut_away = ending is Refusal.NOTHING_TO_ADD
        completion = replace(completion, silence=cause if is_cut_away else ending)
    return CandidateText(completion, ending, constraint.committed > 0)


def _choose(
    request: CompletionRequest, constraint: Constraint, signals: Signals, has_ended: bool
) -> tuple[Signals, Decision, Ending | Refusal, tuple[Cut, ...]]:
    signals, decision, ending = choose_shown(request, constraint, signals, has_ended)
    if isinstance(ending, Refusal) or not request.client.places_cursor:
        return signals, decision, ending, ()
    return signals, decision, ending, cuts_of(constraint.gap, ending)


def is_small(gap: Gap) -> bool:
    return gap.excerpt.is_parsable and gap.excerpt.size <= SMALL_BYTES


def _extent(request: CompletionRequest, gap: Gap) -> Extent:
    extent = request.policy.extent
    # In an editor, a gap in the middle of a line is one that the user wants filled in that line.
    if request.client.may_replace and gap.is_before_code and gap.line.strip():
        return Extent.LINE
    # A stream's lines are final before the gate sees them, so only an empty block gets several.
    is_one_line = (
        request.client.commits_lines or request.client.overwrites_rest or extent is Extent.LINE
    )
    if extent is Extent.SCOPE or (is_one_line and gap.starts_empty_block):
        return Extent.SCOPE
    # Only a caller that can replace auto-closed text may be given text that runs past it.
    if gap.auto_closed and not request.client.may_replace:
        return Extent.PAIR
    return Extent.LINE if is_one_line or gap.is_before_code else extent
