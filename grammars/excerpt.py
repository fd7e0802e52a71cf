"""Narrowing a long file to the top-level statements around the cursor, to keep a key cheap."""

import re
from itertools import dropwhile

from ghostfill.grammars.automaton import Stack, in_code, is_balanced, scan, scan_lines
from ghostfill.grammars.language import Language
from ghostfill.grammars.text import line_end, line_start

_SHORT_FILE_BYTES = 4000
_STATEMENT = re.compile(rb"\n\n(?=[A-Za-z_@])")
_FARTHEST_BYTES = 200_000
_TRIES = 3


def excerpt_bounds(language: Language, prefix: bytes, suffix: bytes) -> tuple[int, int]:
    """An offset into each. What they leave out is balanced, and has no bearing on the cursor."""
    if not language.splits or len(prefix) + len(suffix) < _SHORT_FILE_BYTES:
        return 0, len(suffix)
    top = _top(language, prefix)
    # Apart from the cursor's line, each key gives the same text, whose scan is remembered.
    start = line_start(prefix, len(prefix))
    stack, _ = scan_lines(language, (), prefix[top:start])
    stack = scan(language, stack, prefix[start:] + suffix[: line_end(suffix, 0) + 1]).stack
    in_text = tuple(dropwhile(lambda frame: frame.region.holds_code, stack))
    return top, _bottom(language, suffix, in_text)


def _top(language: Language, prefix: bytes) -> int:
    # The statement above the cursor's line may be waiting for it, so that one stays in.
    at, tries = line_start(prefix, len(prefix)), 0
    while at > 0 and prefix[at - 1 : at].isspace():
        at -= 1
    while tries < _TRIES and (at := prefix.rfind(b"\n\n", max(at - _FARTHEST_BYTES, 0), at)) > 0:
        if _starts_statement(language, prefix, at):
            if is_balanced(language, prefix[: at + 2]):
                return at + 2
            tries += 1
    return 0


def _bottom(language: Language, suffix: bytes, in_text: Stack) -> int:
    """`in_text` is the comment or string that the cursor's line ends in, if any."""
    at = line_end(suffix, 0)
    start = at + 1
    for _ in range(_TRIES):
        if (match := _STATEMENT.search(suffix, at, at + _FARTHEST_BYTES)) is None:
            break
        at = match.end()
        if (
            _starts_statement(language, suffix, match.start())
            and in_code(scan_lines(language, in_text, suffix[start:at])[0])
            and is_balanced(language, suffix[at:])
        ):
            return at
    return len(suffix)


def _starts_statement(language: Language, text: bytes, at: int) -> bool:
    goes_on = language.continuation and language.continuation.match(text, at + 2)
    return bool(_STATEMENT.match(text, at)) and not goes_on
