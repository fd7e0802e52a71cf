"""The balance of prose, markup and the like, where a bracket may rightly stand alone."""

from collections import Counter

from ghostfill.grammars.insertions import Insertions
from ghostfill.grammars.language import RegionKind
from ghostfill.grammars.pairing import Pairing
from ghostfill.grammars.text.utf8 import line_end, next_non_blank


def lone_closers(site: Insertions, text: bytes, replaces: int) -> Counter[bytes]:
    """Return the strays that are plain text, as in `2)`, and that `text` has not doubled."""
    after = site.pairing(text, replaces)
    end, following = len(site.line) + len(text), site.rest.strip() or site.next_line.strip()

    def is_alone(closer: bytes, is_own: bool) -> bool:
        return not (following.startswith(closer) if is_own else _has_closed(site, text, closer))

    near = (c for c, at in after.line.strays if at in after.line.free and is_alone(c, at < end))
    free = set(after.free_below)
    below = (c for c, at in after.strays_below if at in free and is_alone(c, False))
    return Counter([*near, *below])


def fits_window(site: Insertions, text: bytes, replaces: int) -> bool:
    """In a window, indentation tells too little here to pair what lies past the next line."""
    after, start = site.pairing(text, replaces), len(site.line)
    own = (closer for closer, at in after.line.strays if start <= at < start + len(text))
    if any(map(site.rest.strip().startswith, own)):
        return False
    for frame in site.left_open(text, replaces):
        is_string = frame.region.kind is RegionKind.STRING and not frame.region.markup
        if (frame in after.line.abandoned or is_string) and not frame.region.is_closer_optional:
            return False
    new = _near_strays(site, after, start + len(text)) - _near_strays(site, site.before, start)
    return not any(_has_closed(site, text, each) for each in new)


def _has_closed(site: Insertions, text: bytes, closer: bytes) -> bool:
    """Whether `text` closes an earlier opener, and so leaves the suffix's closer a stray."""
    scanned = site.scan(text)
    closed = Counter(site.stack) - Counter(scanned.stack + scanned.abandoned)
    return any(frame.is_closed_by(closer) for frame in closed)


def _near_strays(site: Insertions, pairing: Pairing, since: int) -> Counter[bytes]:
    next_line_end = line_end(site.below, next_non_blank(site.below))
    on_line = (closer for closer, at in pairing.line.strays if at >= since)
    return Counter([*on_line, *(c for c, at in pairing.strays_below if at < next_line_end)])
