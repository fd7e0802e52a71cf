"""These checks detect that generated text has run past the point where it should end."""

import re
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from ghostfill.grammars.automaton import in_code
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.language import CLOSERS
from ghostfill.grammars.text.utf8 import first_filled_line, indent_of, line_end, line_start

# Repeating this many non-blank bytes of the suffix means that the model has run into it.
_JOIN_BYTES = 12
_LONGEST_JOIN_BYTES = 60
# At the end of the first line, this many are enough.
_REST_BYTES = 3
_BLOCK_END_BYTES = 500
_FENCE = re.compile(rb"[ \t]*```")
_FIRST_WORD = re.compile(rb"\s*+(?:\w++\W|[^\w\s])")
_SAME_LINES = re.compile(rb"\n((?:.*\n){1,6}?)\1{2}\Z")
# These two are matched with every digit replaced by 0. The first group is the part to keep.
_SIMILAR_LINES = re.compile(rb"\n((.+\n)\2\2)\2{4}\Z")
_SIMILAR_ITEMS = re.compile(rb"((\S.{0,19}?))\2{15}\Z")
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")


class Extent(Enum):
    """An extent limits how far a completion may go."""

    PAIR = auto()  # to the auto-closed text, or else to the end of the line
    LINE = auto()  # to a line's end at which all that the text has opened is closed
    FIRST_LINE = auto()  # to the end of the first line with new text, which may be the next one
    BLOCK = auto()  # over line ends, until the text leaves its block
    SCOPE = auto()


class Boundary(StrEnum):
    AUTO_CLOSED = "auto_closed"
    LINE_END = "line_end"
    SCOPE_END = "scope_end"
    JOINED_SUFFIX = "joined_suffix"
    FENCE = "fence"
    LOOP = "loop"
    STOP_TEXT = "stop_text"


@dataclass(frozen=True)
class Stop:
    boundary: Boundary
    # Text from here on is not part of the completion.
    offset: int


def find_stop(gap: Gap, extent: Extent, text: bytes, checked: int) -> Stop | None:
    """Look for a boundary in `text`, of which the first `checked` bytes are known to hold none."""
    return (
        _region_end(gap, text, checked)
        or _fence(gap, text)
        or (_auto_closed(gap, text, checked) if extent is Extent.PAIR else None)
        or _rest_of_line(gap, text, checked)
        or _line_end(gap, extent, text, checked)
        or _join(gap, text, checked)
        or _scope_end(gap, text, checked)
        or _loop(text)
    )


def join_target(gap: Gap) -> bytes:
    """Return the start of the suffix as a model would repeat it, without leading blank lines."""
    if gap.rest.strip():
        return gap.suffix[:_LONGEST_JOIN_BYTES]
    following = gap.suffix.find(gap.next_line, len(gap.rest))
    return b"\n" + gap.suffix[following : following + _LONGEST_JOIN_BYTES] if gap.next_line else b""


def _auto_closed(gap: Gap, text: bytes, checked: int) -> Stop | None:
    if not gap.auto_closed:
        return None
    first = gap.auto_closed.lstrip()[:1]
    for offset in range(checked, len(text)):
        byte = text[offset : offset + 1]
        if (byte == first or byte in CLOSERS) and gap.is_no_worse(text[:offset]):
            closes = len(gap.balance.scan(text[: offset + 1]).stack) < len(gap.balance.stack)
            if closes or (
                byte == first and gap.balance.scan(text[:offset]).stack == gap.balance.stack
            ):
                return Stop(Boundary.AUTO_CLOSED, offset)
    return None


def _rest_of_line(gap: Gap, text: bytes, checked: int) -> Stop | None:
    """Stop where the model has ended its first line as the cursor's line already ends."""
    end, rest = text.find(b"\n"), gap.rest.rstrip()
    if end < checked or not gap.is_before_code or len(rest.strip()) < _REST_BYTES:
        return None
    is_join = text[:end].endswith(rest) and gap.is_no_worse(text[: end - len(rest)])
    return Stop(Boundary.JOINED_SUFFIX, end - len(rest)) if is_join else None


def _line_end(gap: Gap, extent: Extent, text: bytes, checked: int) -> Stop | None:
    for newline in re.finditer(rb"\n", text[checked:]):
        offset = checked + newline.start()
        depth = len(gap.balance.scan(text[: offset + 1]).stack)
        if extent in (Extent.FIRST_LINE, Extent.BLOCK):
            if stop := _block_line_end(gap, extent, text[:offset], depth):
                return stop
        elif extent is Extent.SCOPE:
            # The scope is the auto-closed bracket pair, and this line has closed it.
            if gap.auto_closed and depth < len(gap.balance.stack):
                return Stop(Boundary.LINE_END, offset)
        elif depth <= len(gap.balance.stack) or gap.is_no_worse(
            text[:offset], len(gap.auto_closed)
        ):
            return Stop(Boundary.LINE_END, offset)
    return None


def _block_line_end(gap: Gap, extent: Extent, text: bytes, depth: int) -> Stop | None:
    held = len(gap.auto_closed)
    # The model has written a closer that is in the file already.
    if depth < len(gap.balance.scan(gap.auto_closed).stack) and not gap.is_no_worse(text, held):
        return Stop(Boundary.SCOPE_END, len(text))
    above, line_break, last = text.rpartition(b"\n")
    if line_break and last == gap.next_line and _ends_block_around(gap, above, last):
        return Stop(Boundary.JOINED_SUFFIX, len(above))
    is_new = text.strip() not in (b"", gap.auto_closed.strip())
    # Going on below an indented blank line would leave that indentation behind.
    is_last = extent is Extent.FIRST_LINE if is_new else gap.line.isspace() and not held
    return Stop(Boundary.LINE_END, len(text)) if is_last else None


def _ends_block_around(gap: Gap, text: bytes, line: bytes) -> bool:
    """Whether `line` is a keyword such as `end`, for a block that holds all of `text`."""
    inside = filter(bytes.strip, (gap.line + text).split(b"\n"))
    is_keyword = any(line.strip() == end for _, end in gap.language.block_ends)
    return is_keyword and all(indent_of(each) > indent_of(line) for each in inside)


def _join(gap: Gap, text: bytes, checked: int) -> Stop | None:
    target = join_target(gap)
    size = line_end(target, 1) + 1
    while size < len(target) and len(b"".join(target[:size].split())) < _JOIN_BYTES:
        size = line_end(target, size) + 1
    repeated = target[:size]
    if len(b"".join(repeated.split())) < _JOIN_BYTES:
        return None
    offset = text.rfind(repeated, max(checked - len(repeated), 0))
    if offset >= 0 and gap.is_no_worse(text[:offset]):
        return Stop(Boundary.JOINED_SUFFIX, offset)
    return None


def _region_end(gap: Gap, text: bytes, checked: int) -> Stop | None:
    if gap.region_end is None:
        return None
    lead, start = b"\n" * (not gap.line.strip()), max(line_start(text, checked) - 1, 0)
    found = gap.region_end.search(lead + text, start)
    return Stop(Boundary.FENCE, max(found.start() - len(lead), 0)) if found else None


def _fence(gap: Gap, text: bytes) -> Stop | None:
    start = line_start(text, len(text.rstrip()))
    if start == 0 and gap.line.strip():
        return None
    if not _FENCE.match(text, start):
        return None
    if not gap.language.is_prose and in_code(gap.balance.scan(text[:start]).stack):
        return Stop(Boundary.FENCE, max(start - 1, 0))
    return None


def _scope_end(gap: Gap, text: bytes, checked: int) -> Stop | None:
    """Stop at a new statement that is outside the scope or follows a finished top-level block."""
    start = line_start(text, len(text))
    line = text[start:]
    continuation = gap.language.continuation
    # Wait for the byte after the first word, which may still turn out to be `else`.
    first_word = _FIRST_WORD.match(text, start)
    if start == 0 or not first_word or first_word.end() <= checked:
        return None
    if line.lstrip().startswith(CLOSERS) or (continuation and continuation.match(line.lstrip())):
        return None
    written = gap.line + text[:start]
    if gap.function_indent is not None:
        has_left = indent_of(line) <= gap.function_indent
    elif first := first_filled_line(written):
        level = min(indent_of(first), indent_of(gap.next_line))
        # Only the lines that end a block can stand between its body and this line.
        recent = written[-_BLOCK_END_BYTES:].split(b"\n")[len(written) > _BLOCK_END_BYTES :]
        was_deeper = any(indent_of(each) > level for each in recent if each.strip())
        has_left = indent_of(line) < level or (indent_of(line) == level and was_deeper)
    else:
        has_left = False
    if not has_left:
        return None
    stack = gap.balance.scan(text[:start]).stack
    if in_code(stack) and stack == gap.balance.stack[: len(stack)]:
        return Stop(Boundary.SCOPE_END, start - 1)
    return None


def _loop(text: bytes) -> Stop | None:
    is_line_end = text.endswith(b"\n")
    start = max(len(text) - (1000 if is_line_end else 320), 0)
    normalised = text[start:].translate(_DIGITS_TO_ZERO)
    searches = (
        [(_SAME_LINES, text[start:]), (_SIMILAR_LINES, normalised)]
        if is_line_end
        else [(_SIMILAR_ITEMS, normalised)]
    )
    for pattern, searched in searches:
        match = pattern.search(searched)
        if match and re.search(rb"[A-Za-z\n]", match.group(1)):
            # Text that repeats from its very start has nothing worth keeping.
            is_all = not is_line_end and not text[: start + match.start()].strip()
            return Stop(Boundary.LOOP, 0 if is_all else start + match.end(1))
    return None
