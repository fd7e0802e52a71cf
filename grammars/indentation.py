"""Indenting a text's later lines as the file does, or else as the editor's settings say."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from ghostfill.grammars.balance import Balance
from ghostfill.grammars.language import CLOSERS, RegionKind
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.utf8 import indent_of

_NEARBY_BYTES = 3000
# A block comment's stars are one column deeper, whatever the style.
_LEAD = re.compile(rb"\n([ \t]*+)[^\s*]")
_LATER_LINE = re.compile(rb"\n([ \t]*+)(\S.*)")
# After `(` or an operator, two levels or any column may be the style.
_OPENS_BLOCK = re.compile(rb"(?:[{:>|]|\b(?:then|do|else)|\bfunction\b.*\))[ \t]*\Z")
_TAB_WIDTHS = (2, 3, 4, 8)


@dataclass(frozen=True)
class Style:
    # One level. It is empty if nothing tells.
    unit: bytes = b""
    # Each step from a line to a deeper one that the file has.
    steps: frozenset[bytes] = frozenset()

    def is_foreign(self, lead: bytes) -> bool:
        """Whether it starts with a tab where the file has only spaces, or the reverse."""
        return bool(lead) and all(lead[0] not in each for each in (self.unit, *self.steps))


def style_of(prefix: bytes, suffix: bytes, editors_unit: bytes) -> Style:
    # The cursor's line counts even while it is blank.
    nearby = b"\n" * (len(prefix) <= _NEARBY_BYTES) + prefix[-_NEARBY_BYTES:] + b"x"
    leads = _LEAD.findall(nearby + suffix[:_NEARBY_BYTES])
    steps = Counter(b[len(a) :] for a, b in pairwise(leads) if a != b and b.startswith(a))
    return Style(steps.most_common(1)[0][0] if steps else editors_unit, frozenset(steps))


def reindent(style: Style, balance: Balance, line: bytes, text: bytes) -> list[Edit[bytes]]:
    """`line` is left of the cursor. A line's change depends on no later line, so it can stream."""
    if not style.unit:
        return []
    previous = (line + text).partition(b"\n")[0]
    # The blocks that are open, each with its indentation as written and as it should be.
    levels = [(previous[: indent_of(previous)],) * 2]
    changes = []
    for found in _LATER_LINE.finditer(text):
        lead, (outer, outer_wanted) = found[1], levels[-1]
        opens_block = bool(_OPENS_BLOCK.search(previous[-200:]))
        if (known := next((at for at, e in enumerate(levels) if e[0] == lead), None)) is not None:
            wanted = levels[known][1]
            del levels[known:]
        elif style.is_foreign(lead):
            depth = len(outer_wanted) + opens_block - found[2].startswith(CLOSERS)
            wanted = _converted(lead, style.unit, depth)
        elif lead.startswith(outer):
            step = lead[len(outer) :]
            wanted = outer_wanted + (
                style.unit if opens_block and step not in style.steps else step
            )
        else:
            wanted = lead
        if wanted != lead and _is_in_string(balance, text[: found.start(1)]):
            continue
        levels.append((lead, wanted))
        changes += [Edit(found.start(1), lead, wanted)] * (wanted != lead)
        previous = found[2]
    return changes


def changed(text: bytes, changes: list[Edit[bytes]]) -> bytes:
    for each in reversed(changes):
        text = each.apply(text)
    return text


def moved(offset: int, changes: list[Edit[bytes]]) -> int:
    """Where `offset` is after the changes. One inside a change goes to its end."""
    above = (each for each in changes if each.start < offset)
    return offset + sum(each.new_end - min(each.end, offset) for each in above)


def _converted(lead: bytes, unit: bytes, likely_depth: int) -> bytes:
    if unit != b"\t":
        return lead.replace(b"\t", unit)
    likely = (each for each in _TAB_WIDTHS if each * likely_depth == len(lead))
    tabs, spaces = divmod(len(lead), next(likely, 2 if len(lead) % 4 else 4))
    return b"\t" * tabs + b" " * spaces


def _is_in_string(balance: Balance, text: bytes) -> bool:
    return any(
        e.region.kind is RegionKind.STRING and not e.region.markup
        for e in balance.scan(text).stack[-1:]
    )
