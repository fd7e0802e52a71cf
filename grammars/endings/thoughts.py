"""Where a suggestion may end: after an expression, a line or an opener, and never half-way."""

import re

from ghostfill.grammars.automaton import in_code
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.language import Kind
from ghostfill.grammars.text import line_start

_WORD_END = re.compile(rb"[\w\x80-\xff]\Z")
_LONE_WORD = re.compile(rb"\s*\w+")
_OPERATOR_WORD = re.compile(
    rb"(?<![\w.])(?:and|or|not|in|is|as|of|new|await|typeof|instanceof|extends|implements)\Z"
)
# `name!(` is a Rust macro, `name::<T>(` a generic call, and `b"` the prefix of a string.
_CALL = re.compile(rb"""!?\(|!\[|::<|["'`]""")
_CLOSED_OR_OPENED = re.compile(rb"""[)\]}"'`;(\[{]\Z""")
_DANGLING = re.compile(rb"(?:(?<!import)\s[-+*/%&|^<>=?:!~]+|(?<!\.)\.|[\\=])\Z")
_LINE_END = re.compile(rb"[ \t]*\n")


def ends_thought(gap: Gap, text: bytes, following: bytes) -> bool:
    """`following` is what the model wrote after `text`; a line break, if it ended there."""
    whole = gap.line + text
    line = whole[line_start(whole, len(whole)) :]
    if not text.strip() or _repeats_next_line(gap, text, line):
        return False
    is_line_end, stack = bool(_LINE_END.match(following)), gap.balance.scan(text).stack
    if gap.language.is_prose or not in_code(stack):
        is_opener = bool(stack) and stack[-1].region.kind is Kind.STRING and line[-1] in b"\"'`"
        return is_line_end or is_opener or bool(_WORD_END.search(line))
    if _WORD_END.search(line):
        is_stub = b"\n" in text and _LONE_WORD.fullmatch(line) and not is_line_end
        return not (is_stub or _OPERATOR_WORD.search(line) or _CALL.match(following))
    if is_line_end and gap.language.terminator and line.endswith(gap.language.terminator):
        return True
    return not _DANGLING.search(line) if is_line_end else bool(_CLOSED_OR_OPENED.search(line))


def _repeats_next_line(gap: Gap, text: bytes, last_line: bytes) -> bool:
    """Whether the text's last line may be the model running into the line below the cursor."""
    has_words = bool(re.search(rb"\w", last_line))
    return b"\n" in text and has_words and gap.next_line.startswith(last_line)
