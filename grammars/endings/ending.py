"""Choosing where generated text ends, so that it joins the suffix and leaves the file no worse."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import islice

from ghostfill.grammars.endings.join_checks import (
    has_stray_space,
    ignores_suffix,
    is_misplaced_closer,
)
from ghostfill.grammars.endings.stops import join_target
from ghostfill.grammars.gap import Gap, Strictness
from ghostfill.grammars.parsing.syntax import Verdict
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
class Demands:
    # The text may not leave an error at the gap, even one that was there.
    must_finish: bool = False
    # It may run on past auto-closed text, and replace that.
    may_replace: bool = False
    # The client overwrites a rest of the line that we cannot see, so the text must stand for it.
    must_end_line: bool = False


@dataclass(frozen=True)
class Written:
    text: bytes
    # The end lies between these offsets. What follows still tells whether a word is whole.
    committed: int
    limit: int
    # Whether the writer came to `limit` by itself, rather than being interrupted.
    is_finished: bool
    # Whether the text from `limit` on repeats the suffix.
    has_joined: bool = False
    # The log-probability of ending at each offset, where known.
    end_scores: Mapping[int, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Ending:
    text: str
    # Characters right of the cursor that the text contains, and so replaces.
    replaces: int = 0
    # It is valid, but we had to cut it back, or it sits badly with the suffix.
    is_poor: bool = False


def choose_ending(gap: Gap, written: Written, demands: Demands) -> Ending | Refusal:
    meant = meant_ending(gap, written, demands)
    if demands.must_end_line and not _ends_line(gap, written, meant):
        return meant if isinstance(meant, Refusal) else Refusal.UNBALANCED
    if isinstance(meant, Ending):
        is_poor = demands.must_finish and ignores_suffix(gap, meant.text.encode(), meant.replaces)
        return replace(meant, is_poor=is_poor)
    if meant is Refusal.NOTHING_TO_ADD and written.is_finished:
        return meant
    cut = _first_good(gap, written, demands, _cuts(gap, written))
    if isinstance(cut, Ending):
        return replace(cut, is_poor=True)
    return meant if cut is Refusal.NOTHING_TO_ADD else cut


def meant_ending(gap: Gap, written: Written, demands: Demands) -> Ending | Refusal:
    """The end that the writer itself chose: where it stopped, or began to repeat the suffix."""
    offsets = [written.limit] if written.has_joined else []
    reached = len(written.text[: written.limit].rstrip())
    joins = _joins(gap, written)
    offsets += [
        offset
        for offset, repeated in joins.items()
        if offset + len(repeated) >= reached and _is_telling(gap, repeated)
    ]
    if written.is_finished:
        offsets.append(written.limit)
        if gap.rest.strip():
            offsets += [offset for offset, text in joins.items() if offset + len(text) >= reached]
    return _first_good(gap, written, demands, offsets)


def _ends_line(gap: Gap, written: Written, ending: Ending | Refusal) -> bool:
    if not (written.is_finished and isinstance(ending, Ending)):
        return False
    return gap.strictness is Strictness.OFF or gap.balance.settles(ending.text.encode())


def _cuts(gap: Gap, written: Written) -> Iterator[int]:
    text, limit = written.text, written.limit
    if gap.rest.strip():
        yield from _joins(gap, written)
    # Real text follows, and nothing showed how to join it: only the model's own guess will do.
    if gap.rest.strip() and not gap.auto_closed:
        scores = written.end_scores
        yield from sorted((each for each in scores if each <= limit), key=lambda at: -scores[at])
        return
    cuts = [offset for offset in range(limit, 0, -1) if not is_inside_word(text, offset)]
    # Whole lines first, once there is more than one.
    yield from (offset for offset in cuts if text[offset : offset + 1] == b"\n")
    yield from cuts


def _joins(gap: Gap, written: Written) -> dict[int, bytes]:
    """Each offset at which the text repeats the suffix, with what it repeats; the most first."""
    text, target = written.text, join_target(gap)
    overlaps = {
        offset: text[offset : offset + shared_start(text[offset:], target)]
        for offset in range(written.limit + 1)
        if target and text[offset : offset + 1] == target[:1]
    }
    ranked = sorted(overlaps, key=lambda offset: -len(overlaps[offset].strip()))
    return {offset: overlaps[offset] for offset in ranked if overlaps[offset].strip()}


def _is_telling(gap: Gap, repeated: bytes) -> bool:
    """Whether `repeated`, at the very end of the text, is more than a chance likeness."""
    whole_line = (gap.rest.strip() or gap.next_line.strip()) in repeated
    return whole_line or (bool(gap.rest.strip()) and len(repeated.strip()) >= 3)


def _first_good(
    gap: Gap, written: Written, demands: Demands, offsets: Iterable[int]
) -> Ending | Refusal:
    offered = list(dict.fromkeys(_candidates(gap, written, demands, offsets)))
    has_text = any(text.strip() for text, _ in offered)
    refusal = Refusal.UNBALANCED if has_text else Refusal.NOTHING_TO_ADD
    balanced = (each for each in offered if _is_balanced(gap, written, *each))
    needed = Verdict.BROKEN_ELSEWHERE if demands.must_finish else Verdict.UNFINISHED
    tries = _TRIES_WHEN_ASKED if demands.must_finish else _TRIES_WHILE_TYPING
    for text, replaces in islice(balanced, tries):
        if gap.syntax is not None and gap.syntax.judge(text, replaces) < needed:
            refusal = Refusal.BREAKS_SYNTAX
        elif (text.strip() or _is_needed(gap, text)) and text != gap.auto_closed[:replaces]:
            return Ending(text.decode(), replaces)
        else:
            return Refusal.NOTHING_TO_ADD
    return refusal


def _candidates(
    gap: Gap, written: Written, demands: Demands, offsets: Iterable[int]
) -> Iterator[tuple[bytes, int]]:
    """Possible completions, each with the number of bytes that it replaces, best first."""
    starts = (written.text[:offset] for offset in offsets if offset >= written.committed)
    texts = [text for text in starts if is_whole_characters(text)]
    if not demands.must_finish and is_misplaced_closer(gap, written.text):
        return
    if demands.may_replace and gap.auto_closed:
        for text in sorted((each.rstrip() for each in texts), key=len, reverse=True):
            if _runs_past_auto_closed(gap, text):
                yield text, len(gap.auto_closed)
    for text in texts:
        if not written.committed and has_stray_space(gap, text):
            yield text[1:].rstrip(), 0
        # Space is needed only where it leads up to text on the cursor's line.
        needs_space = gap.rest.strip() and (not gap.auto_closed or b"\n" in text)
        yield text if needs_space else text.rstrip(), 0


def _is_balanced(gap: Gap, written: Written, text: bytes, replaces: int) -> bool:
    is_whole = written.is_finished and text == written.text.rstrip()
    # Prose may end on `:-(`: guesses about brackets only guide a cut that we make.
    if gap.strictness is Strictness.LOOSE and is_whole and not gap.rest.strip():
        return True
    # With text after the cursor, the line is as long as it will get: nothing may stay open on it.
    if (
        gap.strictness in (Strictness.FULL, Strictness.BRACKETS)
        and gap.rest.strip()
        and text.strip()
    ):
        return gap.balance.settles(text, replaces)
    return gap.fits(text, replaces)


def _is_needed(gap: Gap, space: bytes) -> bool:
    """Space alone is a completion where the file does not parse without it."""
    return gap.syntax is not None and gap.syntax.judge(b"") < gap.syntax.judge(space)


def _runs_past_auto_closed(gap: Gap, text: bytes) -> bool:
    contains_it = contains_in_order(text, gap.auto_closed)
    return contains_it and not gap.fits(text) and not text.endswith(gap.auto_closed)
