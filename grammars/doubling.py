"""Doubled closers that no count can show: the suffix's own then pairs up elsewhere, or is text."""

import re

from ghostfill.grammars.insertions import Insertions
from ghostfill.grammars.language import Kind
from ghostfill.grammars.text import indent_of

_CLOSING = re.compile(rb"[ \t]*+(?:[)\]}]|/>|</[\w.:-]{0,80}>)[)\]};,]*+")
_QUOTE_OR_TAG_END = re.compile(rb"""["'`]| ?/?>""")


def ends_block_early(site: Insertions, text: bytes, replaces: int) -> bool:
    """Return whether `text` ends a block that goes on below, by the indentation there."""
    written = (text + site.rest[replaces:]).rstrip()
    above, line_break, last = written.rpartition(b"\n")
    last = last if line_break else site.line + last
    # The next line is in the same block, or ends it.
    depth = indent_of(site.next_line) + bool(_CLOSING.match(site.next_line))
    if not _CLOSING.fullmatch(last) or indent_of(last) >= depth or site.opened_by(above):
        return False
    is_written = 0 <= len(written) - len(last.lstrip()) < len(text)
    return is_written and len(site.scan(written).stack) < len(site.scan(above).stack)


def turns_closer_into_text(site: Insertions, text: bytes, replaces: int) -> bool:
    """As in `<a href="b">c"></a>`."""
    closer = _QUOTE_OR_TAG_END.match(site.rest, replaces)
    if not (closer and site.language.has_free_text) or site.before.faults:
        return False
    was_text, is_text = (
        site.scan(lead + closer[0]).stack == site.scan(lead).stack
        for lead in (site.rest[:replaces], text)
    )
    return is_text and not was_text


def is_in_comment_that_ends_below(site: Insertions) -> bool:
    """If a text ended it, the rest of it would be code, where a `//` can hide its end."""
    frame = site.stack[-1] if site.stack else None
    if not (frame and frame.region.kind is Kind.COMMENT and frame.region.open and frame.close):
        return False
    end = site.before.line.stack[-1:] == (frame,) and re.search(frame.close, site.below)
    return bool(end and not frame.region.open.search(site.below, 0, end.start()))
