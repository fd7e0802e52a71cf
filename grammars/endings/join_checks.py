"""These heuristics detect completions that are valid but join badly with the surrounding text."""

import re

from ghostfill.grammars.automaton import in_code
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.text.utf8 import indent_of, is_inside_word

_NEARBY_BYTES = 4000
_WORD_END = re.compile(rb"\w+\Z")
_WORD_START = re.compile(rb"\w+")
_CONTINUED = re.compile(rb"[-+*/%&|^<=,.?\\]\Z")
_MAY_BE_HEADER = re.compile(rb"[:>(\[{]\Z|^[\s}]*(?:if|else|for|while)\b")
_JUMP = re.compile(rb"[ \t]*(?:return|raise|throw|break|continue)\b")
_NEW_BRANCH = re.compile(rb"[ \t]*(?:[)\]}#]|case\b|default\b|\w+:)")


def surplus_indent(gap: Gap, text: bytes) -> int:
    """How many of the spaces that `text` starts with would indent the cursor's line too far."""
    added = indent_of(text)
    if not (added and gap.line.isspace() and in_code(gap.balance.stack)) or gap.rest.strip():
        return 0
    depth = _block_depth(gap) if _WORD_START.match(text, added) else None
    if depth is not None:
        return max(min(len(gap.line) + added - depth, added), 0)
    # One more space gives a depth that is unused nearby.
    return int(text[:added] == b" " and not re.search(rb"\n" + gap.line + rb" \S", _nearby(gap)))


def _block_depth(gap: Gap) -> int | None:
    """The indentation of a statement on the cursor's blank line, if its neighbours tell."""
    above, below = indent_of(gap.code_above), indent_of(gap.next_line)
    if _CONTINUED.search(gap.code_above):
        return None
    if below > above or len(gap.line) > above:
        return below if below > above else len(gap.line)
    may_be_header = gap.language.block_ends or _MAY_BE_HEADER.search(gap.code_above)
    return None if may_be_header else above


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
