"""The sources of candidate endings. Each proposes texts, best first, and verifies none."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ghostfill.grammars.endings.closers import CandidateEnding, close
from ghostfill.grammars.endings.join_checks import is_misplaced_closer, surplus_indent
from ghostfill.grammars.endings.natural_stops import is_natural_stop
from ghostfill.grammars.endings.stops import join_target
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.text.edit import shared_start
from ghostfill.grammars.text.utf8 import (
    WORD,
    contains_in_order,
    first_of,
    indent_of,
    is_inside_word,
    is_only_closers,
    is_whole_characters,
    is_word_byte,
)


@dataclass(frozen=True)
class EndingOptions:
    # The file may not have an error at the gap afterwards, even one that it had before.
    must_parse: bool = False
    # The text may run past auto-closed text, and replace it.
    may_replace: bool = False
    # The client will overwrite the rest of the line, so the text must finish the line.
    must_end_line: bool = False
    # The editor leaves the cursor before the closers that were added to the text.
    places_cursor: bool = False
    # The text may hold none of these.
    stop_texts: tuple[bytes, ...] = ()
    # With its closers, and with the cursor's own line.
    max_lines: int | None = None

    def has_room_for(self, text: bytes) -> bool:
        return self.max_lines is None or text.count(b"\n") < self.max_lines


@dataclass(frozen=True)
class GeneratedText:
    text: bytes
    # The ending lies between these offsets. Text past `limit` still tells whether a word is whole.
    committed: int
    limit: int
    # Whether the model came to an end at `limit`, rather than being cut off there.
    is_finished: bool
    # Whether the text from `limit` on repeats the suffix.
    has_joined: bool = False
    # The end token's log-probability at each offset, where known.
    end_scores: Mapping[int, float] = field(default_factory=dict)

    def is_all(self, text: bytes) -> bool:
        """Whether `text` is all that the model meant to write."""
        return self.is_finished and text.rstrip() == self.text[: self.limit].rstrip()


@dataclass(frozen=True)
class EndingSource:
    propose: Callable[[Gap, GeneratedText, EndingOptions], Iterator[CandidateEnding]]
    # Whether its texts are other than the model meant, which makes another candidate worth a try.
    is_repair: bool


def _as_written(
    gap: Gap, generated: GeneratedText, options: EndingOptions
) -> Iterator[CandidateEnding]:
    """Up to where the model stopped, or began to repeat the suffix."""
    offsets = [generated.limit] if generated.has_joined else []
    reached = len(generated.text[: generated.limit].rstrip())
    joins = _joins(gap, generated)
    offsets += [
        offset
        for offset, repeated in joins.items()
        if offset + len(repeated) >= reached and _is_no_coincidence(gap, repeated)
    ]
    if generated.is_finished:
        offsets.append(generated.limit)
        if gap.rest.strip():
            offsets += [offset for offset, text in joins.items() if offset + len(text) >= reached]
    return _up_to(gap, generated, options, offsets)


def ending_at(
    gap: Gap, generated: GeneratedText, options: EndingOptions, offset: int
) -> Iterator[CandidateEnding]:
    """The text up to `offset` with its closers, if that is a natural stop."""
    text, following = generated.text[:offset], generated.text[offset:]
    if generated.is_finished and not generated.text[offset : generated.limit].strip():
        following = following if b"\n" in following else b"\n"
    # An empty call leaves such a client's cursor past its `)`. The user's own `(` does not.
    before_call = not (options.places_cursor or options.must_parse)
    if offset < generated.committed or not is_natural_stop(
        gap, text, following, before_call=before_call
    ):
        return
    if offset in gap.balance.inside_delimiters(generated.text):
        return
    if not is_whole_characters(text) or is_misplaced_closer(gap, text):
        return
    text = text if generated.committed else text[surplus_indent(gap, text) :]
    replaceable, opens_line = len(gap.auto_closed) * options.may_replace, options.places_cursor
    for each in close(
        gap,
        text,
        following,
        replaceable=replaceable,
        opens_line=opens_line,
        must_parse=options.must_parse,
    ):
        if first_of(options.stop_texts, each.text) is None and options.has_room_for(each.text):
            yield each


def _closed(
    gap: Gap, generated: GeneratedText, options: EndingOptions
) -> Iterator[CandidateEnding]:
    """The text up to each natural stop, longest first. If asked for, whole lines come first."""
    text = generated.text
    ends = [each.end() for each in WORD.finditer(text) if each.end() <= generated.limit][::-1]
    if options.must_parse:
        ends = [offset for offset in ends if not _leaves_stub(gap, generated, offset)]
        ends.sort(key=lambda offset: not text.startswith(b"\n", offset))
    for offset in ends:
        yield from ending_at(gap, generated, options, offset)


def _cut_back(
    gap: Gap, generated: GeneratedText, options: EndingOptions
) -> Iterator[CandidateEnding]:
    """Shorter starts of the text."""
    return _up_to(gap, generated, options, _cuts(gap, generated, options))


AS_WRITTEN = EndingSource(_as_written, is_repair=False)
_CLOSED = EndingSource(_closed, is_repair=True)
_CUT_BACK = EndingSource(_cut_back, is_repair=True)


def ending_sources(gap: Gap, options: EndingOptions) -> tuple[EndingSource, ...]:
    """In order of preference."""
    if gap.is_before_code:
        return AS_WRITTEN, _CUT_BACK
    return (AS_WRITTEN, _CLOSED, _CUT_BACK) if options.must_parse else (_CLOSED,)


def _cuts(gap: Gap, generated: GeneratedText, options: EndingOptions) -> Iterator[int]:
    text, limit = generated.text, generated.limit
    if word := WORD.match(gap.rest):
        # Unasked, a letter or two in common with what follows are not enough.
        least = b"" if options.must_parse else word[0]
        yield from (at for at, each in _joins(gap, generated).items() if each.startswith(least))
    # Code follows on the line, so the other cuts go by how likely the model was to end there.
    if gap.is_before_code:
        scores = generated.end_scores
        ends = sorted((at for at in scores if at <= limit), key=lambda at: (-scores[at], -at))
        if not is_word_byte(gap.rest, 0):
            yield from (at for at in ends if not is_inside_word(text, at))
        elif options.must_parse:
            yield from ends
        else:
            # Unasked, a cut must not run into that word.
            spaced = (at + indent_of(text[at:]) for at in ends)
            yield from (at for at in spaced if text[:at][-1:].isspace())
        return
    cuts = [offset for offset in range(limit, 0, -1) if not is_inside_word(text, offset)]
    # Whole lines first, once there is more than one.
    yield from (offset for offset in cuts if text[offset : offset + 1] == b"\n")
    yield from (offset for offset in cuts if not _leaves_stub(gap, generated, offset))


def _leaves_stub(gap: Gap, generated: GeneratedText, offset: int) -> bool:
    """Whether a cut would leave the start of a line that the model finished.

    That line has been refused, and its start would look like an answer.
    """
    line, line_break, _ = generated.text[offset : generated.limit + 1].partition(b"\n")
    # The end token is refused too, if the line does not parse.
    ends = (generated.end_scores.get(offset + at, -math.inf) for at in range(1, len(line) + 1))
    is_whole = bool(line_break) or generated.is_finished or max(ends, default=-1) > math.log(0.5)
    is_below = is_only_closers(line) and gap.next_line.lstrip().startswith(line.strip()[:1])
    is_in_suffix = is_below or line.startswith(gap.auto_closed[:1] or b"\n")
    return is_whole and bool(line.strip()) and not is_in_suffix


def _joins(gap: Gap, generated: GeneratedText) -> dict[int, bytes]:
    """Each offset at which the text repeats the suffix, with what it repeats, longest first."""
    text, target = generated.text, join_target(gap)
    overlaps = {
        offset: text[offset : offset + shared_start(text[offset:], target)]
        for offset in range(generated.limit + 1)
        if target and text[offset : offset + 1] == target[:1]
    }
    ranked = sorted(overlaps, key=lambda offset: -len(overlaps[offset].strip()))
    return {offset: overlaps[offset] for offset in ranked if overlaps[offset].strip()}


def _is_no_coincidence(gap: Gap, repeated: bytes) -> bool:
    """Whether `repeated`, at the end of the text, is too much of the suffix to match by chance."""
    whole_line = (gap.rest.strip() or gap.next_line.strip()) in repeated
    return whole_line or (bool(gap.rest.strip()) and len(repeated.strip()) >= 3)


def _up_to(
    gap: Gap, generated: GeneratedText, options: EndingOptions, offsets: Iterable[int]
) -> Iterator[CandidateEnding]:
    """The text up to each offset, with the spaces at its ends put right."""
    starts = (generated.text[:offset] for offset in offsets if offset >= generated.committed)
    texts = [text for text in starts if is_whole_characters(text)]
    if not options.must_parse and is_misplaced_closer(gap, generated.text):
        return
    if options.may_replace and gap.auto_closed:
        for text in sorted((each.rstrip() for each in texts), key=len, reverse=True):
            if _runs_past_auto_closed(gap, text):
                yield CandidateEnding(text, len(gap.auto_closed))
    for text in texts:
        if not generated.committed and (surplus := surplus_indent(gap, text)):
            yield CandidateEnding(text[surplus:].rstrip())
        # Space is needed only where it leads up to text on the cursor's line.
        needs_space = gap.rest.strip() and (not gap.auto_closed or b"\n" in text)
        yield CandidateEnding(text if needs_space else text.rstrip())


def _runs_past_auto_closed(gap: Gap, text: bytes) -> bool:
    contains_it = contains_in_order(text, gap.auto_closed)
    return contains_it and not gap.is_no_worse(text) and not text.endswith(gap.auto_closed)
