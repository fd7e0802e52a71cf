"""Pairing each opener with one closer, once an insertion and the text after it are read."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import lru_cache

from ghostfill.grammars.automaton import Frame, Scan, Stack, close_outer, scan
from ghostfill.grammars.language import Language, Markup, RegionKind


@dataclass(frozen=True)
class Pairing:
    """What is left without a partner. Offsets count from the start of the cursor's line."""

    unclosed: tuple[Frame, ...]
    # Up to the end of the insertion's last line.
    line: Scan
    # With their offsets in the lines below.
    strays_below: tuple[tuple[bytes, int], ...]
    # The offsets there of those that may be plain text.
    free_below: tuple[int, ...]

    @property
    def faults(self) -> int:
        return len(self.unclosed) + len(self.line.strays) + len(self.strays_below)

    @property
    def strays(self) -> Counter[bytes]:
        return Counter(closer for closer, _ in self.line.strays + self.strays_below)


def pair(language: Language, line: Scan, below: bytes) -> Pairing:
    """A frame that opens in `below` gets the offset -1."""
    # The lines below read the same inside any brackets, so most stacks share one scan of them.
    plain = next((at for at, e in enumerate(line.stack) if not _is_plain(e)), len(line.stack))
    outer, inner = list(line.stack[:plain]), line.stack[plain:]
    found = _scan_below(language, inner, below)
    unclosed = [
        inner[~each.at] if each.at < 0 else replace(each, at=-1)
        for each in found.abandoned + found.stack
    ]
    strays = tuple(each for each in found.strays if not close_outer(outer, each[0], unclosed))
    left_open = (e for e in (*line.abandoned, *unclosed, *outer) if not e.region.may_stay_open)
    return Pairing(tuple(left_open), line, strays, found.free)


def kinds_of(frames: Stack) -> Counter[Frame]:
    """Counts the frames that need a closer, by kind, for when their identity is unclear."""
    return Counter(Frame(e.region, e.close) for e in frames if not e.region.is_closer_optional)


def _is_plain(frame: Frame) -> bool:
    region = frame.region
    is_element = region.markup is Markup.TEXT and region.holds_code and not region.contains
    return region.kind is RegionKind.BRACKET or is_element


@lru_cache(maxsize=16)
def _scan_below(language: Language, stack: Stack, below: bytes) -> Scan:
    """The given frames are numbered -1, -2 and so on, so that equal stacks can share the result."""
    numbered = tuple(replace(frame, at=~depth) for depth, frame in enumerate(stack))
    return scan(language, numbered, below)
