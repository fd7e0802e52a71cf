"""Choosing where generated text ends, so that it joins the suffix and leaves the file no worse."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice

from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.gap import Gap, Strictness
from ghostfill.grammars.stops import Boundary, join_target
from ghostfill.grammars.syntax import Verdict
from ghostfill.grammars.text import (
    contains_in_order,
    is_inside_word,
    is_whole_characters,
    shared_start,
)

# Each try is an incremental parse, of a millisecond or two.
_TRIES_WHILE_TYPING = 6
_TRIES_WHEN_ASKED = 48


class Refusal(StrEnum):
    NOTHING_TO_ADD = "nothing_to_add"
    UNBALANCED = "unbalanced"
    BREAKS_SYNTAX = "breaks_syntax"


@dataclass(frozen=True)
class Evidence:
    """What the generator knows about its text."""

    # Whether the writer ended by itself, rather than being interrupted.
    is_finished: bool
    # Only this many bytes may be shown. What follows still tells whether a word is whole.
    trusted: int
    # The log-probability of ending at each offset, where known.
    end_scores: Mapping[int, float]


@dataclass(frozen=True)
class Ending:
    text: str
    # Characters right of the cursor that the text contains, and so replaces.
    replaces: int = 0


def choose_ending(
    constraint: Constraint, evidence: Evidence, *, must_finish: bool, may_replace: bool
) -> Ending | Refusal:
    """With `must_finish`, the text may not leave an error at the gap, even one that was there."""
    gap = constraint.gap
    refusal = Refusal.NOTHING_TO_ADD
    needed = Verdict.BROKEN_ELSEWHERE if must_finish else Verdict.UNFINISHED
    offered = list(dict.fromkeys(_candidates(constraint, evidence, may_replace)))
    if any(text.strip() for text, _ in offered):
        refusal = Refusal.UNBALANCED
    balanced = (each for each in offered if _is_balanced(constraint, evidence, *each))
    for text, replaces in islice(
        balanced, _TRIES_WHEN_ASKED if must_finish else _TRIES_WHILE_TYPING
    ):
        if gap.syntax is not None and gap.syntax.judge(text, replaces) < needed:
            refusal = Refusal.BREAKS_SYNTAX
        elif text.strip() and text != gap.auto_closed[:replaces]:
            return Ending(text.decode(), replaces)
        else:
            return Refusal.NOTHING_TO_ADD if (text, replaces) == offered[0] else refusal
    return refusal


def _is_balanced(constraint: Constraint, evidence: Evidence, text: bytes, replaces: int) -> bool:
    gap = constraint.gap
    is_whole = evidence.is_finished and text == constraint.text.rstrip()
    # Prose may end on `:-(`: guesses about brackets only guide a cut that we make.
    if gap.strictness is Strictness.LOOSE and is_whole and not gap.rest.strip():
        return True
    return gap.fits(text, replaces)


def _candidates(
    constraint: Constraint, evidence: Evidence, may_replace: bool
) -> Iterator[tuple[bytes, int]]:
    """Possible completions, each with the number of bytes that it replaces, best first."""
    gap, text = constraint.gap, constraint.text
    limit = min(evidence.trusted, constraint.stop.offset if constraint.stop else len(text))
    offsets = [
        offset
        for offset in _ranked_offsets(constraint, evidence, limit)
        if offset >= constraint.committed and is_whole_characters(text[:offset])
    ]
    if may_replace and gap.auto_closed:
        for offset in sorted(offsets, reverse=True):
            if _runs_past_auto_closed(gap, text[:offset].rstrip()):
                yield text[:offset].rstrip(), len(gap.auto_closed)
    for offset in offsets:
        # Space is needed only where it leads up to text on the cursor's line.
        needs_space = gap.rest.strip() and (not gap.auto_closed or b"\n" in text[:offset])
        yield text[:offset] if needs_space else text[:offset].rstrip(), 0


def _ranked_offsets(constraint: Constraint, evidence: Evidence, limit: int) -> Iterator[int]:
    gap, text, stop = constraint.gap, constraint.text, constraint.stop
    if stop and stop.boundary is Boundary.JOINED_SUFFIX and stop.offset <= limit:
        yield stop.offset
    target = join_target(gap)
    overlaps = {
        offset: text[offset : offset + shared_start(text[offset:], target)]
        for offset in range(limit + 1)
        if target and text[offset : offset + 1] == target[:1]
    }
    joins = sorted(
        (offset for offset, repeated in overlaps.items() if repeated.strip()),
        key=lambda offset: -len(overlaps[offset].strip()),
    )
    written = len(text[: stop.offset if stop else None].rstrip())
    yield from (
        offset
        for offset in joins
        if offset + len(overlaps[offset]) >= written and _is_telling(gap, overlaps[offset])
    )
    is_finished = limit < len(text) and stop is not None and limit == stop.offset
    is_finished = is_finished or (evidence.is_finished and limit == len(text))
    if gap.rest.strip() and not is_finished:
        yield from joins
    # Real text follows, and nothing showed how to join it: only the model's own guess will do.
    if gap.rest.strip() and not gap.auto_closed:
        if is_finished:
            yield limit
            yield from joins
        scores = evidence.end_scores
        yield from sorted(
            (each for each in scores if each <= limit), key=lambda each: -scores[each]
        )
        return
    cuts = [offset for offset in range(limit, -1, -1) if not is_inside_word(text, offset)]
    if limit in cuts and is_finished:
        yield limit
    if gap.auto_closed:
        yield from joins
    # Whole lines first, once there is more than one.
    yield from (offset for offset in cuts if text[offset : offset + 1] == b"\n" and offset > 0)
    yield from cuts


def _is_telling(gap: Gap, repeated: bytes) -> bool:
    """Whether `repeated`, at the very end of the text, is more than a chance likeness."""
    whole_line = (gap.rest.strip() or gap.next_line.strip()) in repeated
    return whole_line or (bool(gap.rest.strip()) and len(repeated.strip()) >= 3)


def _runs_past_auto_closed(gap: Gap, text: bytes) -> bool:
    contains_it = contains_in_order(text, gap.auto_closed)
    return contains_it and not gap.fits(text) and not text.endswith(gap.auto_closed)
