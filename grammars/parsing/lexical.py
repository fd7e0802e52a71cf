"""Faults that show without a syntax tree, which C's macros often spoil."""

import re

from ghostfill.grammars.balance import Balance
from ghostfill.grammars.language import RegionKind

_COMMENT_START = re.compile(rb"(?<!\S)/\*+\s")
_NO_HEADER = re.compile(rb"(?:\};|(?m:^)#[ \t]*+define.*+)\s*+\Z")
_CONDITIONAL = re.compile(rb"(?m)^[ \t]*+#[ \t]*+(if|endif)")


def is_left_unfinished(
    balance: Balance, sources: tuple[bytes, bytes], text: bytes, replaces: int, *, must_parse: bool
) -> bool:
    """`sources` are the buffer without `text`, and with it."""
    is_c = balance.language.has_preprocessor
    if is_c and _unpairs_directives(balance, sources, text, must_parse):
        return True
    return must_parse and (
        _runs_into_next_comment(balance, text, replaces)
        or (is_c and _strands_body(balance, text, replaces))
    )


def _unpairs_directives(
    balance: Balance, sources: tuple[bytes, bytes], text: bytes, must_parse: bool
) -> bool:
    window, directives = balance.window, map(_CONDITIONAL.findall, sources)
    was_open, is_open = (2 * each.count(b"if") - len(each) for each in directives)
    # A window may hide either half of a pair, and is then unpaired whatever the text.
    if not is_open or window.is_cut(text) or window.may_hide_directive(is_below=is_open > 0):
        return False
    return not was_open or (must_parse and window.holds_all_directives(is_below=is_open > 0))


def _runs_into_next_comment(balance: Balance, text: bytes, replaces: int) -> bool:
    """A block comment that is left open ends with the next one, and hides the code between."""
    below, frames = balance.below, balance.pairing(text, replaces).line.stack
    if not (
        frames and frames[-1].region.kind is RegionKind.COMMENT and frames[-1].close == rb"\*/"
    ):
        return False
    return bool(_COMMENT_START.search(below, 0, max(below.find(b"*/"), 0)))


def _strands_body(balance: Balance, text: bytes, replaces: int) -> bool:
    """No macro can give a header to a top-level `{` that follows `};` or a `#define`."""
    is_next = (balance.rest[replaces:] + balance.next_line).lstrip().startswith(b"{")
    is_outside = not (balance.scan(text).stack or balance.window.is_cut_above)
    return is_next and is_outside and bool(_NO_HEADER.search(text))
