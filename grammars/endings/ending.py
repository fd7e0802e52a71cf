"""Choosing how generated text ends: the first proposal that leaves the file no worse."""

from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import islice

from ghostfill.grammars.endings.join_checks import ignores_suffix
from ghostfill.grammars.endings.sources import (
    AS_WRITTEN,
    ENDING_SOURCES,
    Demands,
    EndingSource,
    Generated,
)
from ghostfill.grammars.gap import Gap, Strictness
from ghostfill.grammars.parsing.syntax import Verdict

# How many proposals of one source are parsed. Each takes a millisecond or two.
_TRIES, _TRIES_IF_MUST_PARSE = 6, 48


class Refusal(StrEnum):
    NOTHING_TO_ADD = "nothing_to_add"
    UNBALANCED = "unbalanced"
    BREAKS_SYNTAX = "breaks_syntax"


@dataclass(frozen=True)
class Ending:
    text: str
    # Characters right of the cursor that the text contains, and so replaces.
    replaces: int = 0
    # It is valid, but it is a repair of the model's text, or it ignores the suffix.
    is_poor: bool = False


def choose_ending(gap: Gap, generated: Generated, demands: Demands) -> Ending | Refusal:
    if demands.must_end_line:
        return _whole_line(gap, generated, demands)
    refusal = Refusal.NOTHING_TO_ADD
    for source in ENDING_SOURCES:
        found = verify(gap, generated, demands, source)
        if isinstance(found, Ending):
            return replace(found, is_poor=source.is_repair or _is_poor(gap, demands, found))
        if found is not Refusal.NOTHING_TO_ADD:
            refusal = found
        elif generated.is_finished and not source.is_repair:
            return found
    return refusal


def verify(
    gap: Gap, generated: Generated, demands: Demands, source: EndingSource
) -> Ending | Refusal:
    """The source's first proposal that keeps the brackets balanced and the syntax no worse."""
    offered = list(dict.fromkeys(source.propose(gap, generated, demands)))
    has_text = any(text.strip() for text, _ in offered)
    refusal = Refusal.UNBALANCED if has_text else Refusal.NOTHING_TO_ADD
    balanced = (each for each in offered if _is_balanced(gap, generated, *each))
    needed = Verdict.BROKEN_ELSEWHERE if demands.must_parse else Verdict.UNFINISHED
    tries = _TRIES_IF_MUST_PARSE if demands.must_parse else _TRIES
    for text, replaces in islice(balanced, tries):
        if gap.syntax is not None and gap.syntax.judge(text, replaces) < needed:
            refusal = Refusal.BREAKS_SYNTAX
        elif (text.strip() or _is_needed(gap, text)) and text != gap.auto_closed[:replaces]:
            return Ending(text.decode(), replaces)
        else:
            return Refusal.NOTHING_TO_ADD
    return refusal


def _is_poor(gap: Gap, demands: Demands, ending: Ending) -> bool:
    return demands.must_parse and ignores_suffix(gap, ending.text.encode(), ending.replaces)


def _whole_line(gap: Gap, generated: Generated, demands: Demands) -> Ending | Refusal:
    """The text as written, if it finishes the cursor's line and closes all that the line opens."""
    ending = verify(gap, generated, demands, AS_WRITTEN)
    if isinstance(ending, Refusal):
        return ending
    is_closed = gap.strictness is Strictness.OFF or gap.balance.settles(ending.text.encode())
    if not (generated.is_finished and is_closed):
        return Refusal.UNBALANCED
    return replace(ending, is_poor=_is_poor(gap, demands, ending))


def _is_balanced(gap: Gap, generated: Generated, text: bytes, replaces: int) -> bool:
    is_whole = generated.is_finished and text == generated.text.rstrip()
    # Prose may end on `:-(`, so in an unknown language only a text that we cut must balance.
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
