"""Where a suggestion may end: after an expression, a line or an opener, and never half-way."""

import re

from ghostfill.grammars.automaton import in_code
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.language import RegionKind
from ghostfill.grammars.text.utf8 import WORD, is_word_byte, line_start

_LAST_NAME = re.compile(rb"(\.?)([\w\x80-\xff]+)\Z")
_OPERATORS = frozenset(
    b"and or not in is as of new await typeof instanceof extends implements".split()
)
# A suggestion never ends at these keywords, since more must follow them.
_KEYWORDS = frozenset(
    b"def class fn func function let const var mut impl pub static async if elif for while import "
    b"from use with return assert raise throw case match switch range".split()
)
# `name!(` is a Rust macro, `name::<T>(` a generic call, and `b"` the prefix of a string.
_CALL = re.compile(rb"""!?\(|!\[|::<|["'`]""")
_ACCESS = re.compile(rb"\.|::|->|<\w")
_OPEN_GENERIC = re.compile(rb"\w<[^<>=()]*\Z")
_CLOSED_OR_OPENED = re.compile(rb"""[)\]}"'`;(\[{]\Z|\w>+\Z""")
_DANGLING = re.compile(rb"(?:(?<!import)\s[-+*/%&|^<>=?:!~]+|(?<!\.)\.|[\\=])\Z")
_IN_END_TAG = re.compile(rb"</[\w.:-]*\Z")
_LINE_END = re.compile(rb"[ \t]*\n")


def is_natural_stop(gap: Gap, text: bytes, following: bytes, *, before_call: bool = False) -> bool:
    """`following` is what the model wrote after `text`; a line break, if it ended there.

    With `before_call`, it may end on the name that is then called.
    """
    whole = gap.line + text
    line = whole[line_start(whole, len(whole)) :]
    if not text.strip() or _repeats_next_line(gap, text, line) or _splits_quotes(text, following):
        return False
    if _IN_END_TAG.search(line[-100:]) or (line.endswith(b"<") and following.startswith(b"/")):
        return False
    is_line_end, stack = bool(_LINE_END.match(following)), gap.balance.scan(text).stack
    name = _LAST_NAME.search(line[-200:])
    if gap.language.is_prose or not in_code(stack):
        is_opener = (
            bool(stack) and stack[-1].region.kind is RegionKind.STRING and line[-1] in b"\"'`"
        )
        # Rust's `'` may yet turn out to start a lifetime.
        if is_opener and is_word_byte(following, 0):
            return not in_code(gap.balance.scan(text + following[:1]).stack)
        return is_opener or bool(name or (is_line_end and re.search(rb"\w", line)))
    if name and not name[1] and name[2] in _OPERATORS:
        return False
    if is_line_end:
        is_terminated = bool(gap.language.terminator) and line.endswith(gap.language.terminator)
        return is_terminated or not _DANGLING.search(line)
    if name is None:
        is_uncalled = line.endswith(b">") and following.startswith(b"(")
        return bool(_CLOSED_OR_OPENED.search(line)) and not is_uncalled
    lacks_call = _CALL.match(following) and not (before_call and following.startswith(b"("))
    return not (lacks_call or _is_stub(text, name, following))


def _is_stub(text: bytes, name: re.Match[bytes], following: bytes) -> bool:
    """Whether the name only starts something. Finishing the word that is being typed is fine."""
    if WORD.fullmatch(text) and name[2] != text.lstrip():
        return False
    is_head = not name[1] and (name[2] in _KEYWORDS or _ACCESS.match(following))
    is_alone_below = b"\n" in text and name.string.strip() == name[2]
    return bool(is_head or is_alone_below or _OPEN_GENERIC.search(name.string))


def _splits_quotes(text: bytes, following: bytes) -> bool:
    """Two quotes of three would be an empty string."""
    return text.endswith((b'""', b"''")) and following.startswith(text[-1:])


def _repeats_next_line(gap: Gap, text: bytes, last_line: bytes) -> bool:
    """Whether the text's last line may be the model running into the line below the cursor."""
    has_words = bool(re.search(rb"\w", last_line))
    return b"\n" in text and has_words and gap.next_line.startswith(last_line)
