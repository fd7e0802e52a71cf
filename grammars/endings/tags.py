"""What closes a tag or an element that a text has left open."""

import re

from ghostfill.grammars.automaton import Frame, Step, scan
from ghostfill.grammars.language import Language, Markup

_NAME = re.compile(rb"<([\w.:-]*)")
_VOID = frozenset(b"area base br col embed hr img input link meta source track wbr".split())


def end_tag(frame: Frame, source: bytes) -> bytes:
    name = _NAME.match(source, frame.at)
    return b"</%b>" % (name[1] if name else b"")


def tag_closer(language: Language, frame: Frame, source: bytes) -> bytes | None:
    """`source` goes on with what the model wrote. None if that does not tell how the tag ends."""
    steps: list[Step] = []
    tag, ending = source[frame.at :], end_tag(frame, source)
    scan(language, (), tag, steps=steps)
    last = next((each for each in steps if each.depth <= 1 and not _is_tag(each.frame)), None)
    if last and last.depth < 1:
        return b" />" if tag[: last.start].endswith(b" ") else b"/>"
    name = ending[2:-1]
    if name in _VOID:
        return b" />"
    # A component may well have no children.
    return b">" + ending if last or name.islower() else None


def _is_tag(frame: Frame | None) -> bool:
    return frame is not None and frame.region.markup is Markup.TAG
