"""These heuristics detect completions that are valid but join badly with the surrounding text."""

import re

from ghostfill.grammars.automaton import in_code
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.text import indent_of, is_inside_word

_NEARBY_BYTES = 4000
_WORD_END = re.compile(rb"\w+\Z")
_WORD_START = re.compile(rb"\w+")
_JUMP = re.compile(rb"[ \t]*(?:return|raise|throw|break|continue)\b")
_NEW_BRANCH = re.compile(rb"[ \t]*(?:[)\]}#]|case\b|default\b|\w+:)")


def has_stray_space(gap: Gap, text: bytes) -> bool:
    """Return whether `text` adds one space to the indentation, giving a depth unused nearby."""
    if not gap.line.isspace() or gap.rest.strip() or not re.match(rb" \S", text):
        return False
    depth = re.compile(rb"\n" + gap.line + rb" \S")
    return not depth.search(_nearby(gap)) and in_code(gap.balance.stack)


def is_misplaced_closer(gap: Gap, text: bytes) -> bool:
    """Detect an over-indented `}`. Editors dedent a typed brace, but not an accepted one."""
    if not (gap.line.isspace() and text.startswith(b"}")):
        return False
    above = gap.prefix[-_NEARBY_BYTES:].rstrip().rpartition(b"\n")[2]
    return len(gap.line) >= indent_of(above) + above.endswith(b"{")


def ignores_suffix(gap: Gap, text: bytes, replaces: int) -> bool:
    """Return whether the model seems to have ignored the text after the cursor."""
    last_line = (gap.line + text).rpartition(b"\n")[2]
    if not gap.rest[replaces:].strip():
        return _makes_unreachable(last_line, gap.next_line)
    if gap.auto_closed:
        return False
    if not last_line.strip():
        # The rest of the cursor's line now starts a line of its own.
        previous = (gap.line + text).rstrip().rpartition(b"\n")[2]
        is_top_level = not last_line and not indent_of(gap.rest) and indent_of(previous) > 0
        return is_top_level or _makes_unreachable(previous, last_line + gap.rest)
    return _makes_unknown_word(gap, text, last_line)


def _makes_unreachable(line: bytes, following: bytes) -> bool:
    """Return whether `line` is a jump, such as `return`, that makes `following` unreachable."""
    is_next_statement = following.strip() and indent_of(following) == indent_of(line)
    return bool(is_next_statement and _JUMP.match(line) and not _NEW_BRANCH.match(following))


def _makes_unknown_word(gap: Gap, text: bytes, last_line: bytes) -> bool:
    start, end = _WORD_END.search(last_line), _WORD_START.match(gap.rest)
    if not (start and end and is_inside_word(last_line + gap.rest, len(last_line))):
        return False
    word = re.compile(rb"\b" + start.group() + end.group() + rb"\b")
    return not word.search(_nearby(gap) + b" " + text)


def _nearby(gap: Gap) -> bytes:
    return gap.prefix[-_NEARBY_BYTES:] + b"\0" + gap.suffix[:_NEARBY_BYTES]
