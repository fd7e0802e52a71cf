"""Masking a text's literals, and whatever a missing quote may have turned inside out."""

import re
from collections.abc import Iterator
from enum import StrEnum

from ghostfill.grammars.language import Language, RegionKind, in_notebook
from ghostfill.grammars.masking.blocks import Block, Literal, hide_spans, read_block

LARGEST_TEXT = 1_000_000
# Blocks are cached, so a keystroke reads little more than its own line.
_BLOCK, _LONGEST_BLOCK = 1000, 64_000
# What stands before a string that is being typed. Any other quote may be a closing one.
_BEFORE_STRING = re.compile(r"(?:[(\[{,:]|[\w)\]]=|[ \t])$|^$")
_BEFORE_LONG_STRING = re.compile(r"(?:[=(\[{,:+]|\breturn)\s*\w{0,4}\Z")
_WORD = re.compile(r"\w\w")
# The rest of such a notebook cell is in another language.
_CELL_MAGIC = re.compile(r"^%%\w", re.MULTILINE)


class Doubt(StrEnum):
    """Why no part of a text is known to be code. The events log records it."""

    NOT_CODE = "not_code"
    UNKNOWN_START = "unknown_start"
    BROKEN_LITERAL = "broken_literal"
    TOO_LARGE = "too_large"


class DoubtError(Exception):
    def __init__(self, doubt: Doubt) -> None:
        super().__init__(doubt)
        self.doubt = doubt


def mask_literals(language: Language, text: str, cursor: int, *, is_whole_file: bool) -> str:
    """`text` has LF line ends, and the result has its length. A part of a file is read as code."""
    if language.first_line is None:
        raise DoubtError(Doubt.NOT_CODE)
    if len(text) > LARGEST_TEXT:
        raise DoubtError(Doubt.TOO_LARGE)
    language = in_notebook(language)
    starts_in = language.starts_in if is_whole_file else None
    blocks = list(_blocks(language, text + "\n", cursor, starts_in))
    if any(block.has_orphan for _, block in blocks):
        raise DoubtError(Doubt.BROKEN_LITERAL)
    masked = "".join(block.masked for _, block in blocks)
    if not is_whole_file and _may_leave_a_literal(masked, blocks):
        raise DoubtError(Doubt.UNKNOWN_START)
    # Text past an overlong literal has not been read.
    doubtful = [(len(masked), len(text))]
    masked = masked[: len(text)] + text[len(masked) :]
    if unclosed := [_moved(each, at) for at, block in blocks for each in block.unclosed]:
        doubtful.append((_doubt_start(masked, unclosed[0], cursor), unclosed[-1].end))
    if (last := _first_misread(blocks)) is not None:
        is_being_typed = masked.rfind("\n", 0, cursor) < last.start < cursor <= last.end
        if not (is_being_typed or last.frame.region.markup):
            raise DoubtError(Doubt.BROKEN_LITERAL)
        doubtful.append((_doubt_start(masked, last, cursor), len(text)))
    if language.magic and "%%" in text and (magic := _CELL_MAGIC.search(text)):
        doubtful.append((magic.start(), len(text)))
    return hide_spans(masked, doubtful)


def _blocks(
    language: Language, text: str, cursor: int, starts_in: str | None
) -> Iterator[tuple[int, Block]]:
    """Each block with its offset. They end at blank lines, which stay put during typing."""
    start, size = 0, _BLOCK
    # The cursor's line is a block of its own, unless a literal spans it.
    cuts = [text.rfind("\n", 0, cursor) + 1, text.find("\n", cursor) + 1]
    while start < len(text):
        end = text.find("\n\n", start + size, start + 4 * size) + 1
        end = end or text.find("\n", start + 4 * size) + 1 or len(text)
        cuts = [each for each in cuts if each > start]
        is_cut = size == _BLOCK and bool(cuts) and cuts[0] < end
        end = cuts.pop(0) if is_cut else end
        if end - start > 8 * _LONGEST_BLOCK:
            raise DoubtError(Doubt.TOO_LARGE)
        block = read_block(language, text[start:end], None if start else starts_in)
        if block.open and end < len(text) and size < _LONGEST_BLOCK:
            size *= 1 if is_cut else 4
            continue
        yield start, block
        if block.open:
            return
        start, size = end, _BLOCK


def _may_leave_a_literal(masked: str, blocks: list[tuple[int, Block]]) -> bool:
    """Whether something in the text may be the end of a literal that starts above it."""
    starts = (at + each.start for at, block in blocks for each in block.multiline)
    quotes = (at for at in starts if masked[at] in "\"'`")
    # A string at the top may be a docstring. If it is not, what follows will not read as code.
    leads = (masked[max(at - 200, 0) : at] for at in quotes if _WORD.search(masked, 0, at))
    is_closing = not _BEFORE_LONG_STRING.search(next(leads, "="))
    return is_closing or any(block.may_have_orphan for _, block in blocks)


def _first_misread(blocks: list[tuple[int, Block]]) -> Literal | None:
    """If the text ends inside a string, any earlier one of its kind may be the one left open."""
    at, block = blocks[-1]
    last = block.open
    if (
        last is None
        or last.frame.region.kind is RegionKind.COMMENT
        or last.frame.region.may_stay_open
    ):
        return None
    earlier = (
        _moved(each, start)
        for start, other in blocks
        for each in other.multiline
        if each.frame.close == last.frame.close and not last.frame.region.markup
    )
    return next(earlier, _moved(last, at))


def _doubt_start(masked: str, literal: Literal, cursor: int) -> int:
    """The start of its line, since a closing quote may have lost its opening one.

    While a string is being typed, the code before the line's first quote is certain.
    """
    start = masked.rfind("\n", 0, literal.start) + 1
    quote = re.search("[\"'`]", masked[start : literal.start + 4])
    lead = masked[start : min(start + quote.start(), literal.start)] if quote else ""
    if quote and start + quote.start() < cursor <= literal.end and _BEFORE_STRING.search(lead):
        return start + quote.end()
    return start


def _moved(literal: Literal, by: int) -> Literal:
    return Literal(literal.start + by, literal.end + by, literal.frame)
