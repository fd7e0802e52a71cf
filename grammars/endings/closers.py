"""Closing what a text has left open: brackets, strings, and blocks that end in a keyword."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ghostfill.grammars.automaton import Frame, Stack
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.language import PAIRS, Kind
from ghostfill.grammars.text import contains_in_order, indent_of, line_at, line_end, line_start

_NEARBY_BYTES = 2000
# A `;` after one of these would be its whole body.
_CONDITION = re.compile(rb"[\s}]*(?:if|else|for|foreach|while|switch|match)\b")
_CALL_STATEMENT = re.compile(rb"\)(;?)\n")


class Proposal(NamedTuple):
    text: bytes
    # How many bytes right of the cursor it replaces.
    replaces: int = 0
    # The end of `text` that the model did not write. The cursor belongs before it.
    closers: bytes = b""


def close(
    gap: Gap, text: bytes, following: bytes, *, may_replace: bool, opens_line: bool
) -> Iterator[Proposal]:
    """`text` with what closes it, best first. `following` is what the model wrote after it.

    With `opens_line`, an empty block gets an indented line for the cursor.
    """
    replaces, opened = _left_open(gap, text, may_replace)
    source = gap.line + text
    found = [(each.at, _closer_of(each, source + following)) for each in opened]
    found += _block_ends(gap, source)
    parts = [closer for _, closer in sorted(found, key=lambda each: -each[0])]
    closers = b"".join(filter(None, parts))
    if None in parts:
        return
    last_line = line_at(source, len(source))
    is_empty_block = closers.startswith(b"\n") and max(found)[0] >= line_start(source, len(source))
    if opens_line and is_empty_block:
        text += b"\n" + _indentation(last_line) + _indent_unit(gap, following, last_line)
    first_line = line_at(source, min(found)[0]) if found else last_line
    # Text that goes on below `{` must not leave the auto-closed `}` at the end of its last line.
    is_in_pair = not replaces and PAIRS.get(gap.line.rstrip()[-1:]) == gap.auto_closed[:1]
    line_break = b"\n" + _indentation(gap.line) if is_in_pair and text.startswith(b"\n") else b""
    for ending in _terminated(gap, first_line, closers, replaces, has_own_line=bool(line_break)):
        yield Proposal(text + ending + line_break, replaces, ending + line_break)


def _left_open(gap: Gap, text: bytes, may_replace: bool) -> tuple[int, Stack]:
    """How much auto-closed text `text` has written again, and the frames that nothing closes."""
    # Closing one bracket and opening another leaves the balance no worse, but no better either.
    own = () if gap.auto_closed else gap.balance.opened_by(text)
    if own and not gap.balance.settles(text):
        return 0, own
    stack = gap.balance.scan(text).stack
    choices = []
    for replaces in range(_passed(gap, text) if may_replace else 0, -1, -1):
        closed_later = gap.balance.scan(gap.auto_closed[:replaces]).stack
        opened = tuple(each for each in stack[len(closed_later) :] if not each.region.may_stay_open)
        is_inside = stack[: len(closed_later)] == closed_later
        # A text with openers still fits if the file lacked them.
        if (is_inside and not opened) or gap.balance.fits(text, replaces):
            return replaces, ()
        choices += [(replaces, opened)] if is_inside else []
    return min(choices, key=lambda each: len(each[1]), default=(0, ()))


def _passed(gap: Gap, text: bytes) -> int:
    """How many bytes of the auto-closed text `text` has, each at the depth where it belongs."""
    at = -1
    for count, byte in enumerate(gap.auto_closed):
        stack = gap.balance.scan(gap.auto_closed[:count]).stack
        while (at := text.find(byte, at + 1)) >= 0 and gap.balance.scan(text[:at]).stack != stack:
            pass
        # Editors show a replacement only if its first line holds the replaced text.
        if at < 0 or not contains_in_order(text, gap.auto_closed[: count + 1]):
            return count
    return len(gap.auto_closed)


def _closer_of(frame: Frame, source: bytes) -> bytes | None:
    """It gets a line of its own if its opener ends a line. None if it is no fixed text."""
    closer = re.sub(rb"\\(.)", rb"\1", frame.close or b"")
    if not (frame.close and re.fullmatch(frame.close, closer)):
        return None
    end = line_end(source, frame.at)
    after = source[frame.at : end].rstrip()
    is_last = after in PAIRS if frame.region.kind is Kind.BRACKET else after.endswith(closer)
    is_below = is_last and end < len(source) and frame.region.multiline
    return (b"\n" + _indentation(line_at(source, frame.at))) * is_below + closer


def _block_ends(gap: Gap, source: bytes) -> list[tuple[int, bytes]]:
    """For each header in `source` whose block has no end yet: its offset, and that end's line."""
    headers: list[tuple[int, bytes]] = []
    at = -1
    for line in source.split(b"\n") if gap.language.block_ends else ():
        at += len(line) + 1
        if headers and (b"\n" + line).startswith(headers[-1][1]):
            headers.pop()
        ends = (end for header, end in gap.language.block_ends if header.search(line))
        if end := next(ends, None):
            headers.append((at, b"\n" + _indentation(line) + end))
    below = b"\n" + gap.next_line
    is_mended = headers and indent_of(gap.next_line) > indent_of(headers[0][1][1:])
    return headers[1:] if is_mended or (headers and below.startswith(headers[0][1])) else headers


def _terminated(
    gap: Gap, statement: bytes, closers: bytes, replaces: int, *, has_own_line: bool
) -> list[bytes]:
    """The closers alone and with the language's terminator. The syntax check chooses."""
    terminator = gap.language.terminator
    is_condition = terminator == b";" and _CONDITION.match(statement)
    if not terminator or is_condition or (gap.auto_closed[replaces:] and not has_own_line):
        return [closers]
    # Where a semicolon is optional, follow the file.
    calls = _CALL_STATEMENT.findall(gap.prefix[-_NEARBY_BYTES:])
    is_usual = b"\n" in closers and closers.endswith(b")") and 2 * calls.count(b";") > len(calls)
    return [closers + terminator, closers] if is_usual else [closers, closers + terminator]


def _indentation(line: bytes) -> bytes:
    return line[: indent_of(line)]


def _indent_unit(gap: Gap, following: bytes, header: bytes) -> bytes:
    """One level of indentation: the model's, or else the nearest in the file."""
    above = (gap.prefix[-_NEARBY_BYTES:]).split(b"\n")[1:]
    lines = [*filter(bytes.strip, above), header, *filter(bytes.strip, following.split(b"\n")[1:2])]
    steps = (
        _indentation(inner)[indent_of(outer) :]
        for outer, inner in reversed([*pairwise(lines)])
        if indent_of(inner) > indent_of(outer) and not inner.lstrip().startswith(b"*")
    )
    return next(steps, gap.language.indent)
