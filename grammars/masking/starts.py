"""Whether a text that may be cut from a longer file is known to start outside any literal."""

import re
from functools import lru_cache
from itertools import islice

from ghostfill.grammars.automaton import scan
from ghostfill.grammars.language import Language, RegionKind
from ghostfill.grammars.parsing.trees import parse

# Comments and docstrings have no word once they are masked.
_CODE_LINE = re.compile(r"^(.*?\w(?![\"']).*)", re.MULTILINE)
# A call with a string, or the assignment of something other than a bare word.
_STATEMENT = re.compile(r"[\w$.:>-]+\(.*[\"'`]|[\w$.]+ :?= (?:[\"'`\[{(]|[\w.]+[(\[]|\d+;?$)")
# Prose and settings do not parse for this many lines.
_CHECKED_LINES, _PARSED_LINES = 8, 40


def starts_in_code(language: Language, text: str, masked: str, cursor: int) -> bool:
    """`masked` is `text` with its literals masked, on the guess that it starts in code.

    Its first line of code must be one that starts a file, and the parser must accept what follows.
    """
    first = _CODE_LINE.search(masked)
    if not (first and language.first_line):
        return False
    # A statement above a comment may be the cut end of an example in that comment.
    below = masked[first.end() : first.end() + 200].lstrip()
    may_be_example = first.start() == 0 and below.startswith((language.comment or "/*", "*"))
    is_statement = _STATEMENT.match(first[1]) and not may_be_example
    if not (language.first_line.match(first[1]) or is_statement):
        return False
    lines = list(islice(_CODE_LINE.finditer(masked), _PARSED_LINES))
    checked, end = lines[:_CHECKED_LINES][-1].end(), lines[-1].end()
    end = end if len(lines) == _PARSED_LINES else len(text)
    top, bottom = text.rfind("\n", 0, cursor) + 1, f"{text}\n".find("\n", cursor)
    if top >= end:
        return _parses(language, text[:end], checked)
    # The cursor's line is often unfinished. Without it, the text is the same at each keystroke.
    others = text[:top] + text[bottom:end]
    checked_others = checked if checked < top else max(checked - (bottom - top), top)
    return _parses(language, others, checked_others) or _parses(language, text[:end], checked)


@lru_cache(maxsize=64)
def _parses(language: Language, text: str, checked: int) -> bool:
    """Whether it has no error before `checked`, once its open brackets are closed."""
    source = text.encode(errors="replace")
    lead = b"" if source.lstrip().startswith(language.prelude[:2]) else language.prelude
    brackets = (e for e in scan(language, (), source).stack if e.region.kind is RegionKind.BRACKET)
    closers = b"".join(each.close[-1:] for each in brackets if each.close)[::-1]
    parsed = parse(language, b"%b%b\n%b" % (lead, source, closers))
    limit = len(lead) + len(text[:checked].encode(errors="replace"))
    # An error of no length is a missing token, such as the `end` of a block that was cut.
    return parsed is not None and all(a == b or a >= limit for a, b in parsed.errors())
