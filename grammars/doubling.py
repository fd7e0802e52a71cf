"""Doubled closers that no count can show: the suffix's own then pairs up elsewhere, or is text."""

import re

from ghostfill.grammars.automaton import Frame, in_code
from ghostfill.grammars.insertions import Insertions
from ghostfill.grammars.language import Markup, RegionKind
from ghostfill.grammars.text.utf8 import indent_of, is_only_closers

_CLOSING = re.compile(rb"[ \t]*+(?:[)\]}]|/>|</[\w.:-]{0,80}>)[)\]};,]*+")
_CLOSER = re.compile(rb"""\s*+([)\]}"'`]|%\}|/?>)""")
_MOST_CLOSERS = 4


def ends_block_early(site: Insertions, text: bytes, replaces: int) -> bool:
    """Return whether `text` ends a block that goes on below, by the indentation there."""
    written = (text + site.rest[replaces:]).rstrip()
    above, line_break, last = written.rpartition(b"\n")
    last = last if line_break else site.line + last
    # The next line is in the same block, or ends it. A namespace's `} // name` is not indented.
    depth = indent_of(site.next_line) + bool(
        _CLOSING.match(site.next_line) and b"//" not in site.next_line
    )
    if not _CLOSING.fullmatch(last) or indent_of(last) >= depth or site.opened_by(above):
        return False
    is_written = 0 <= len(written) - len(last.lstrip()) < len(text)
    return is_written and len(site.scan(written).stack) < len(site.scan(above).stack)


def turns_closer_into_text(site: Insertions, text: bytes, replaces: int) -> bool:
    """Return whether `text` closes something, and leaves the closer after the cursor as text.

    An example is `<a href="b">c"></a>`.
    """
    rest = site.rest[replaces:]
    if site.before.faults and not (site.language.has_free_text and is_only_closers(rest)):
        return False
    if site.scan(text).stack[: len(site.stack)] == site.stack:
        return False
    following, at = rest if rest.strip() else b"\n" + site.next_line, 0
    for _ in range(_MOST_CLOSERS):
        if (closer := _CLOSER.match(following, at)) is None:
            break
        lead, at = following[: closer.start(1)], closer.end()
        was_text = _is_text(site, site.rest[:replaces] + lead, closer[1])
        # A second quote opens a string, where any other closer would be plain text.
        opens = len(site.scan(text + lead + closer[1]).stack) > len(site.scan(text + lead).stack)
        is_repeated = opens and not lead and text.rstrip().endswith(closer[1])
        if (is_repeated or _is_text(site, text + lead, closer[1])) and not was_text:
            return True
    return False


def _is_text(site: Insertions, lead: bytes, closer: bytes) -> bool:
    stack = site.scan(lead).stack
    # An editor pairs the `{` of `{%` with a plain `}`.
    is_its_end = any((each.close or b"").endswith(b"\\" + closer) for each in stack[-1:])
    return site.scan(lead + closer).stack == stack and not is_its_end


def doubles_hidden_closer(site: Insertions, text: bytes, replaces: int) -> bool:
    """In `<a href="b█></a>`, the open quote hides that the `>` ends the tag."""
    rest, stacks = site.rest[replaces:], (site.stack, site.scan(text).stack)
    is_plain_code = in_code(stacks[1]) and not any(e.region.markup for e in stacks[1][-1:])
    if not (closer := _CLOSER.match(rest)) or not is_only_closers(rest) or is_plain_code:
        return False

    def is_its_opener(frame: Frame) -> bool:
        is_tag = closer[1].endswith(b">") and frame.region.markup is Markup.TAG
        return is_tag or frame.is_closed_by(closer[1])

    before, after = (sum(map(is_its_opener, stack)) for stack in stacks)
    return after < before and _is_text(site, text, closer[1])


def doubles_terminator(site: Insertions, text: bytes, replaces: int) -> bool:
    """`;;` parses, but outside the header of a `for` nobody means it."""
    if not (text.endswith(b";") and site.rest.startswith(b";", replaces)):
        return False
    innermost = site.scan(text).stack[-1:]
    return site.language.terminator == b";" and all(e.is_closed_by(b"}") for e in innermost)


def is_in_comment_that_ends_below(site: Insertions) -> bool:
    """Such a comment must stay open: its rest would become code, and might still parse."""
    frame = site.stack[-1] if site.stack else None
    if not (
        frame and frame.region.kind is RegionKind.COMMENT and frame.region.open and frame.close
    ):
        return False
    end = site.before.line.stack[-1:] == (frame,) and re.search(frame.close, site.below)
    # In a glob such as `**/*.js`, no space follows it.
    if not end or site.below[end.end() : end.end() + 1].strip():
        return False
    return not frame.region.open.search(site.below, 0, end.start())
