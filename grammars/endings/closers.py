"""Closing what a text has left open: brackets, strings, and blocks that end in a keyword."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ghostfill.grammars.automaton import Frame, Stack
from ghostfill.grammars.endings.tags import end_tag, tag_closer
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.language import CLOSERS, PAIRS, Markup, RegionKind
from ghostfill.grammars.text.utf8 import contains_in_order, indent_of, line_at, line_end, line_start

_NEARBY_BYTES = 2000
_MOST_UNCLOSED = 4
# If the model's next text matches this, the statement goes on and gets no terminator.
_UNTERMINATED = re.compile(rb"[ \t]*(?:[,{]|->|\n[ \t]*[^\s.])")
# A `;` after one of these would be its whole body, or would follow an object's key.
_NO_STATEMENT = re.compile(rb"""[\s}]*(?:(?:if|else|for|foreach|while|switch|match)\b|["'])""")
_CLOSER = re.compile(rb"</[^>]*>|/>|%\}|\"{3}|'{3}|.")
_TAG_END = re.compile(rb"(?<!=)>")
_DECLARATION = re.compile(rb"\s*+(?!(?:return|throw|new|await|yield|echo)\b)[^\s(]++\s++[\w*&]")
# These take a body even inside a function, although a parser lets a `;` stand for it.
_HEADER = re.compile(
    rb"^\s*+(?:await |unsafe |pub\S* )?(?:(?:impl|fn|extern)\b|(?:using|lock|fixed|with)\s*+\()"
    rb"|\b(?:class|struct|enum|trait|mod|interface|record) \w++\Z"
)
# It may be a return type, or a macro that takes a block.
_LONE_NAME = re.compile(rb"\s*+(?!(?:break|continue|return|throw)\b)[\w:]++\Z")
# A capital may start a constructor.
_INDENTED_NAME = re.compile(rb"\s++[a-z_$]")
_ASSIGNMENT = re.compile(rb"[^(]*? = ")
# An expression that takes several lines may well take another.
_CONTINUED = (b" .", b" +", b" .=", b" &&", b" ||")
_CALL_STATEMENT = re.compile(rb"\)(;?)\n")


class CandidateEnding(NamedTuple):
    text: bytes
    # How many bytes right of the cursor it replaces.
    replaces: int = 0
    # The end of `text` that the model did not write. The cursor belongs before it.
    closers: bytes = b""
    # The syntax check reads the text as if this followed it.
    assumed: bytes = b""


def close(
    gap: Gap,
    text: bytes,
    following: bytes,
    *,
    replaceable: int,
    opens_line: bool = False,
    must_parse: bool = False,
) -> Iterator[CandidateEnding]:
    """`text` with what closes it, best first. `following` is what the model wrote after it.

    It may replace the first `replaceable` bytes of the auto-closed text.
    With `opens_line`, an empty block gets an indented line for the cursor.
    """
    replaces = min(_passed(gap, text), replaceable) if replaceable else 0
    # Where an outer opener lacks its closer, it is unclear whose the auto-closed one is.
    if any(map(gap.balance.lacks, re.findall(rb"[)\]}]", gap.auto_closed[:replaces]))):
        return
    source = gap.line + text
    opened = _left_open(gap, text, replaces, source + following)
    found = [(each.at, _closer_of(gap, each, source + following)) for each in opened]
    found += _block_ends(gap, source, is_line_whole=following.lstrip(b" \t").startswith(b"\n"))
    parts = [closer for _, closer in sorted(found, key=lambda each: -each[0])]
    closers = b"".join(filter(None, parts))
    if None in parts:
        return
    last_line = line_at(source, len(source))
    is_empty_block = closers.startswith(b"\n") and max(found)[0] >= line_start(source, len(source))
    if opens_line and is_empty_block:
        # A fenced block is not indented.
        is_flat = opened and opened[-1].region.closer
        unit = b"" if is_flat else _indent_unit(gap, following, last_line)
        text += b"\n" + _indentation(last_line) + unit
    first_line = line_at(source, min(found)[0]) if found else last_line
    # Text that goes on below `{` must not leave the auto-closed `}` at the end of its last line.
    is_in_pair = not replaces and PAIRS.get(gap.line.rstrip()[-1:]) == gap.auto_closed[:1]
    line_break = b"\n" + _indentation(gap.line) if is_in_pair and text.startswith(b"\n") else b""
    plain, terminator = (
        CandidateEnding(text + closers + line_break, replaces, closers + line_break),
        gap.language.terminator,
    )
    # No statement ends inside a list or an interpolation that the user has yet to close.
    around = gap.balance.scan(text + closers).stack[-1:]
    is_in_list = any(
        e.region.kind is RegionKind.CODE or e.close in (rb"\)", rb"\]") for e in around
    )
    is_unterminated = is_in_list or (not closers and _UNTERMINATED.match(following))
    is_followed = gap.auto_closed[replaces:] and not line_break
    is_no_statement = terminator == b";" and not _starts_statement(gap, text, first_line)
    if not terminator or is_unterminated or is_followed or is_no_statement:
        yield plain
    elif (
        terminator == b";"
        and not must_parse
        and (
            _may_be_header(gap, first_line, closers)
            or _above(gap, text, first_line).endswith(_CONTINUED)
        )
    ):
        yield from (plain, CandidateEnding(plain.text, replaces, plain.closers, terminator))
    else:
        ending = closers + terminator + line_break
        both = plain, CandidateEnding(text + ending, replaces, ending)
        yield from both[::-1] if _is_terminator_usual(gap, closers) else both


def unclosed_brackets(gap: Gap, text: bytes) -> bytes:
    """The closers of the innermost brackets that nothing after `text` closes."""
    closers = b""
    for frame in reversed(gap.balance.scan(text).stack[-_MOST_UNCLOSED:]):
        more, rest = closers + (frame.close or b"")[-1:], len(gap.rest)
        is_better = gap.balance.faults_after(text + more, rest) < gap.balance.faults_after(
            text + closers, rest
        )
        if frame.region.kind is not RegionKind.BRACKET or not is_better:
            break
        closers = more
    return closers


def _left_open(gap: Gap, text: bytes, replaces: int, source: bytes) -> Stack:
    """The frames that `text` opens and that need a closer of ours, outermost first.

    The outer ones need none if the suffix has closers that lack an opener without them.
    """
    own = gap.balance.opened_by(text)
    # A deeper line below shows that a block goes on there. In free text, nothing else does.
    last_line = line_at(gap.line + text, len(gap.line + text))
    is_continued = indent_of(gap.next_line) > indent_of(last_line) or gap.rest[replaces:].strip()
    if not own or (gap.language.has_free_text and not is_continued and not own[0].region.markup):
        return own
    closers = [(_closer_of(gap, each, source) or b"").strip() for each in reversed(own)]
    texts = [text + b"".join(closers[:count]) for count in range(len(own) + 1)]
    # A quote further down is never this string's, whatever the count says.
    least = int(
        not own[-1].region.holds_code
        and not own[-1].region.markup
        and not gap.rest[replaces:].strip()
    )
    faults = {
        count: gap.balance.faults_after(texts[count], replaces)
        for count in range(len(own), least - 1, -1)
    }
    # A bracket with code after it, and no deeper line, is not closed by a stray further down.
    after = source[own[0].at + 1 : line_end(source, own[0].at)]
    is_inline = own[0].region.kind is RegionKind.BRACKET and bool(after.strip())
    may_close_below = not is_inline or gap.next_line.lstrip().startswith(CLOSERS)
    for count in range(least, len(own)):
        is_shown = is_continued or (may_close_below and not faults[count])
        is_shown = is_shown and not _needs_far_closer(gap, texts[count], replaces, last_line)
        if not (is_shown and gap.balance.closes_line(texts[count], replaces)):
            del faults[count]
    return own[len(own) - min(faults, key=faults.__getitem__) :]


def _needs_far_closer(gap: Gap, text: bytes, replaces: int, last_line: bytes) -> bool:
    """A stray `)` below a shallower line, such as that of a `case` pattern, closes no new `(`."""
    before, after = (
        sum(frame.is_closed_by(b")") for frame in each.line.stack)
        for each in (gap.balance.before, gap.balance.pairing(text, replaces))
    )
    is_outside = indent_of(gap.next_line) < indent_of(last_line)
    return after > before and is_outside and not gap.next_line.lstrip().startswith(CLOSERS)


def _passed(gap: Gap, text: bytes) -> int:
    """How many bytes of the auto-closed text `text` has, each at the depth where it belongs."""
    at = 0
    for closer in _CLOSER.finditer(gap.auto_closed):
        stack = gap.balance.scan(gap.auto_closed[: closer.start()]).stack
        while (at := text.find(closer[0], at)) >= 0:
            around = gap.balance.scan(text[:at]).stack
            # A `;` also follows the closers of brackets that the user has opened since.
            if around == (stack[: len(around)] if closer[0] in b";:," else stack):
                break
            at += 1
        # Editors show a replacement only if its first line holds the replaced text.
        if at < 0 or not contains_in_order(text, gap.auto_closed[: closer.end()]):
            return closer.start()
        at += len(closer[0])
    return len(gap.auto_closed)


def _closer_of(gap: Gap, frame: Frame, source: bytes) -> bytes | None:
    """It gets a line of its own if its opener ends a line. None if it is no fixed text."""
    region, end = frame.region, line_end(source, frame.at)
    if region.markup is Markup.TAG:
        return tag_closer(gap, frame, source)
    after, indentation = source[frame.at : end].rstrip(), _indentation(line_at(source, frame.at))
    if region.closer:
        return region.closer.replace(b"\n", b"\n" + indentation).replace(rb"\1", frame.name)
    if region.markup is Markup.TEXT:
        closer = end_tag(frame)
        is_last = (after.count(b"<") == 1 and after.endswith(b">")) or not _TAG_END.search(after)
    else:
        closer = re.sub(rb"\\(.)", rb"\1", frame.close or b"")
        if not (frame.close and re.fullmatch(frame.close, closer)):
            return None
        # The user has typed the opener's first half, as of `{{`, and the editor has closed that.
        if frame.at < len(gap.line) and len(closer) > 1 and gap.auto_closed[:1] == closer[-1:]:
            return closer[:-1]
        is_last = bool(
            region.open and region.open.fullmatch(source, frame.at, frame.at + len(after))
        )
    is_below = is_last and end < len(source) and region.multiline
    return (b"\n" + indentation) * is_below + closer


def _block_ends(gap: Gap, source: bytes, *, is_line_whole: bool) -> list[tuple[int, bytes]]:
    """For each header in `source` whose block has no end yet: its offset, and that end's line."""
    headers: list[tuple[int, bytes]] = []
    at, above = -1, line_at(gap.prefix, max(len(gap.prefix) - len(gap.line) - 1, 0))
    for line in source.split(b"\n") if gap.language.block_ends else ():
        at += len(line) + 1
        # Arguments without brackets continue a header, whose first line sets the depth.
        is_continued = above.endswith(b",") and above.count(b"(") == above.count(b")")
        margin, above = min(map(_indentation, (line, above)[: 1 + is_continued]), key=len), line
        if headers and (b"\n" + line).startswith(headers[-1][1]):
            headers.pop()
        ends = (end for header, end in gap.language.block_ends if header.search(line))
        if (end := next(ends, None)) and (at < len(source) or is_line_whole):
            headers.append((at, b"\n" + margin + end))
    if not headers:
        return []
    # The first one's block goes on below, if a deeper line, its `else` or its end follows.
    deeper = indent_of(gap.next_line) - indent_of(headers[0][1][1:])
    continues = gap.language.continuation and gap.language.continuation.match(
        gap.next_line.lstrip()
    )
    return headers[1:] if deeper > 0 or (deeper == 0 and continues) else headers


def _starts_statement(gap: Gap, text: bytes, line: bytes) -> bool:
    """`line` is one of the text's. After a comma, it may be an item of an initialiser list."""
    return not (_NO_STATEMENT.match(line) or _above(gap, text, line).endswith(b","))


def _above(gap: Gap, text: bytes, line: bytes) -> bytes:
    return (gap.prefix[-_NEARBY_BYTES:] + text).rpartition(line)[0].rstrip() if line else b""


def _may_be_header(gap: Gap, first_line: bytes, closers: bytes) -> bool:
    """Such a line parses with a `;` too, but its body may be still to come."""
    if b"}" in closers:
        return False
    if _HEADER.search(first_line) or _LONE_NAME.match(first_line):
        return True
    if _ASSIGNMENT.match(first_line):
        return False
    is_outside, may_go_on = gap.function_indent is None, bool(closers) or b"(" in first_line
    if _DECLARATION.match(first_line):
        return is_outside or may_go_on
    return is_outside and may_go_on and not _INDENTED_NAME.match(first_line)


def _is_terminator_usual(gap: Gap, closers: bytes) -> bool:
    """Where a semicolon is optional, follow the file."""
    calls = _CALL_STATEMENT.findall(gap.prefix[-_NEARBY_BYTES:])
    return b"\n" in closers and closers.endswith(b")") and 2 * calls.count(b";") > len(calls)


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
    return next(steps, None) or gap.style.unit or gap.language.indent
