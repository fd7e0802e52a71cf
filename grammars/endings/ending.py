"""Choosing how generated text ends: the first proposal that leaves the file no worse."""

import re
from dataclasses import dataclass, replace
from enum import StrEnum

from ghostfill.grammars.endings.closers import CandidateEnding, unclosed_brackets
from ghostfill.grammars.endings.join_checks import ignores_suffix
from ghostfill.grammars.endings.sources import (
    AS_WRITTEN,
    EndingOptions,
    EndingSource,
    GeneratedText,
    ending_sources,
)
from ghostfill.grammars.gap import Gap, Strictness
from ghostfill.grammars.parsing.syntax import Verdict
from ghostfill.grammars.text.utf8 import indent_of

# How many proposals of one source are parsed. Each takes a millisecond or two.
_TRIES, _TRIES_IF_MUST_PARSE = 8, 48
_HALF_A_FENCE = re.compile(rb"(?m)^[ \t]*+[`~]++\Z")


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
    # The end of the text that the model did not write. The cursor belongs before it.
    closers: str = ""
    # The parser could not judge it, so only its brackets were checked.
    is_unjudged: bool = False


def choose_ending(gap: Gap, generated: GeneratedText, options: EndingOptions) -> Ending | Refusal:
    if options.must_end_line:
        return _whole_line(gap, generated, options)
    refusal = Refusal.NOTHING_TO_ADD
    for source in ending_sources(gap, options):
        found = verify(gap, generated, options, source)
        if isinstance(found, Ending):
            return replace(found, is_poor=source.is_repair or _is_poor(gap, options, found))
        if found is not Refusal.NOTHING_TO_ADD:
            refusal = found
        elif generated.is_finished and not source.is_repair:
            return found
    return refusal


def verify(
    gap: Gap, generated: GeneratedText, options: EndingOptions, source: EndingSource
) -> Ending | Refusal:
    """The source's first proposal that keeps the brackets balanced and the syntax no worse."""
    refusal, parsed = Refusal.NOTHING_TO_ADD, set[CandidateEnding]()
    tries = _TRIES_IF_MUST_PARSE if options.must_parse else _TRIES
    for proposal in source.propose(gap, generated, options):
        text, replaces, closers, _ = proposal
        if not options.has_room_for(text):
            continue
        if not is_balanced(gap, proposal, is_whole=generated.is_all(text)):
            refusal = Refusal.UNBALANCED if text.strip() and not parsed else refusal
            continue
        if _keeps_syntax(gap, options, proposal):
            is_new = (text.strip() or _is_needed(gap, text)) and text != gap.auto_closed[:replaces]
            is_unjudged = gap.syntax is not None and not gap.syntax.can_judge(text, replaces)
            ending = Ending(
                text.decode(), replaces, closers=closers.decode(), is_unjudged=is_unjudged
            )
            return ending if is_new else Refusal.NOTHING_TO_ADD
        refusal = Refusal.BREAKS_SYNTAX
        parsed.add(proposal)
        if len(parsed) == tries:
            break
    return refusal


def _keeps_syntax(gap: Gap, options: EndingOptions, proposal: CandidateEnding) -> bool:
    text, replaces, closers, assumed = proposal
    if gap.syntax is None:
        return True
    if assumed:
        end = len(text) - (len(closers) - len(closers.rstrip()))
        ending = text[:end] + assumed + text[end:]
        return gap.syntax.judge(ending, replaces) >= Verdict.BROKEN_ELSEWHERE
    # A terminator that we add must finish a statement.
    terminator = gap.language.terminator
    is_terminated = closers.rstrip().endswith(b";") or closers == (terminator or None)
    is_final = options.must_parse or is_terminated
    least = Verdict.BROKEN_ELSEWHERE if is_final else Verdict.UNFINISHED
    if gap.syntax.judge(text, replaces) >= least:
        return True
    # Asked for, a text needs no body only for a header that is there already, and has none.
    has_body = indent_of(gap.next_line) > indent_of(gap.line + gap.rest)
    if is_final and (has_body or b"\n" in text or not gap.rest[replaces:].strip()):
        return False
    # A text is unfinished, not broken, if closers, a terminator or a body for its header mend it.
    line = text + gap.rest[replaces:].rstrip()
    closed = line if is_final else line + unclosed_brackets(gap, line)
    for mended in dict.fromkeys((line, closed, closed + terminator * (closed != line))):
        header = (gap.line + mended).rpartition(b"\n")[2]
        bodies = (body for pattern, body in gap.language.placeholders if pattern.search(header))
        mended += next(bodies, b"").replace(b"\n", b"\n" + header[: indent_of(header)])
        if mended != line and gap.syntax.judge(mended, len(gap.rest)) >= Verdict.BROKEN_ELSEWHERE:
            return True
    return False


def _is_poor(gap: Gap, options: EndingOptions, ending: Ending) -> bool:
    return options.must_parse and ignores_suffix(gap, ending.text.encode(), ending.replaces)


def _whole_line(gap: Gap, generated: GeneratedText, options: EndingOptions) -> Ending | Refusal:
    """The text as written, if it finishes the cursor's line and closes all that the line opens."""
    ending = verify(gap, generated, options, AS_WRITTEN)
    if isinstance(ending, Refusal):
        return ending
    is_closed = gap.strictness is Strictness.OFF or gap.balance.closes_line(ending.text.encode())
    if not (generated.is_finished and is_closed):
        return Refusal.UNBALANCED
    return replace(ending, is_poor=_is_poor(gap, options, ending))


def is_balanced(gap: Gap, proposal: CandidateEnding, *, is_whole: bool = False) -> bool:
    """The one check of a first answer, a longer one, and each part that may be accepted alone."""
    text, replaces = proposal.text, proposal.replaces
    # Many tokenizers split a fence in two, so a model that turns unsure may stop in its middle.
    if gap.region_end and not is_whole and _HALF_A_FENCE.search(gap.line + text):
        return False
    # Prose may hold `:-(`, and HTML an `<li>` with no end tag, but not because we cut the text.
    is_loose = gap.strictness is Strictness.LOOSE
    if is_loose and not is_whole and gap.balance.left_open(text, replaces):
        return False
    # With text after the cursor, the line is as long as it will get: nothing may stay open on it.
    if (
        gap.strictness in (Strictness.FULL, Strictness.BRACKETS)
        and gap.rest.strip()
        and text.strip()
    ):
        return gap.balance.closes_line(text, replaces)
    return gap.is_no_worse(text, replaces)


def _is_needed(gap: Gap, space: bytes) -> bool:
    """Space alone is a completion where the file does not parse without it."""
    return gap.syntax is not None and gap.syntax.judge(b"") < gap.syntax.judge(space)
