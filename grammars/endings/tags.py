"""What closes a tag or an element that a text has left open."""

import re

from ghostfill.grammars.automaton import Frame, Step, scan
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.language import VOID_TAGS

_NEARBY_BYTES = 4000
# Up to the end of a tag's attributes. The `>` of an arrow function is not that end.
_ATTRIBUTES = rb"(?![\w.:-])(?:=>|[^<>]){0,1000}?(/?)(?<!=)>"


def end_tag(frame: Frame) -> bytes:
    return b"</%b>" % frame.name


def tag_closer(gap: Gap, frame: Frame, source: bytes) -> bytes | None:
    """`source` goes on with what the model wrote. None if the element may have no children."""
    is_html = frame.region.has_void_tags
    # JSX has the names of HTML, and the syntax of XML.
    is_void = frame.name in VOID_TAGS and (is_html or gap.language.is_known)
    written = _end_of_tag(gap, frame, source)
    if written.endswith(b"/>"):
        return written
    if is_void:
        return b">" if is_html else b" />"
    return b">" + end_tag(frame) if written or _has_children(gap, frame.name) else None


def _end_of_tag(gap: Gap, frame: Frame, source: bytes) -> bytes:
    """`>`, `/>` or ` />`, as the model wrote it; or nothing."""
    steps: list[Step] = []
    scan(gap.language, (frame,), source, steps=steps, span=(frame.at + 1, len(source)))
    last = next((e for e in steps if e.depth <= 1 and e.frame is not frame), None)
    if last is None:
        return b""
    written = source[last.start : last.end]
    return b" " * (written == b"/>" and source.endswith(b" ", 0, last.start)) + written


def _has_children(gap: Gap, name: bytes) -> bool:
    """As the nearby elements of that name have. A component that is new here may have none."""
    nearby = gap.prefix[-_NEARBY_BYTES:] + b"<" + gap.suffix[:_NEARBY_BYTES]
    slashes = re.findall(b"<" + re.escape(name) + _ATTRIBUTES, nearby)
    return not any(slashes) if slashes else name.islower()
