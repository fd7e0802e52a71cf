"""These helpers inspect UTF-8 source text with LF line endings."""

import re
from collections.abc import Sequence

# What an editor's key for accepting one word takes: a name or one other character.
WORD = re.compile(rb"\s*(?:[\w\x80-\xff]+|\S)")
_NON_BLANK = re.compile(rb"\S")
_ONLY_CLOSERS = re.compile(rb"""(?:[)\]}"'`,;: \t]|%\}|/?>|</[\w.:-]{0,80}+>)*+""")
_WORD_BYTE = re.compile(rb"[\w\x80-\xff]")


def indent_of(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" \t"))


def line_start(text: bytes, offset: int) -> int:
    return text.rfind(b"\n", 0, offset) + 1


def line_end(text: bytes, offset: int) -> int:
    found = text.find(b"\n", offset)
    return len(text) if found < 0 else found


def line_at(text: bytes, offset: int) -> bytes:
    return text[line_start(text, offset) : line_end(text, offset)]


def next_non_blank(text: bytes, offset: int = 0) -> int:
    match = _NON_BLANK.search(text, offset)
    return match.start() if match else len(text)


def first_filled_line(text: bytes, start: int = 0) -> bytes:
    offset = next_non_blank(text, start)
    return line_at(text, offset) if offset < len(text) else b""


def with_neighbours(text: bytes, start: int, end: int) -> tuple[int, int]:
    """Return the range of these lines, with the nearest filled line on each side."""
    above = len(text[: line_start(text, start)].rstrip())
    return line_start(text, above), line_end(text, next_non_blank(text, line_end(text, end)))


def is_word_byte(text: bytes, offset: int) -> bool:
    return offset >= 0 and bool(_WORD_BYTE.match(text, offset))


def is_inside_word(text: bytes, offset: int) -> bool:
    return is_word_byte(text, offset - 1) and is_word_byte(text, offset)


def is_only_closers(text: bytes) -> bool:
    """Return whether `text` has only closers, quotes and separators, as editors auto-insert."""
    return bool(_ONLY_CLOSERS.fullmatch(text))


def contains_in_order(text: bytes, wanted: bytes) -> bool:
    """Return whether `wanted` is a subsequence of the first line of `text`."""
    remaining = iter(text.partition(b"\n")[0])
    return all(byte in remaining for byte in wanted)


def is_whole_characters(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True


def first_of(wanted: Sequence[bytes], text: bytes, start: int = 0) -> int | None:
    """Return the offset of the earliest occurrence of any of `wanted`, or None."""
    return min((at for each in wanted if (at := text.find(each, start)) >= 0), default=None)


def undecided_from(wanted: Sequence[bytes], text: bytes) -> int:
    """Return where the longest suffix of `text` that is a prefix of one of `wanted` starts."""
    first = max(len(text) - max(map(len, wanted), default=0), 0)
    starts = (at for at in range(first, len(text)) if any(e.startswith(text[at:]) for e in wanted))
    return next(starts, len(text))
