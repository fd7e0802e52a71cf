"""The balance of prose, markup and the like, where a bracket may rightly stand alone."""

from collections import Counter

from ghostfill.grammars.insertions import Insertions
from ghostfill.grammars.language import Kind
from ghostfill.grammars.pairing import Pairing
from ghostfill.grammars.text import line_end, next_non_blank


def lone_closers(site: Insertions, text: bytes, replaces: int) -> Counter[bytes]:
    """Return the strays that are plain text, as in `2)`, and that `text` has not doubled."""
    after, scanned = site.pairing(text, replaces), site.scan(text)
    closed = Counter(site.stack) - Counter(scanned.stack + scanned.abandoned)
    end, following = len(site.line) + len(text), site.rest.strip() or site.next_line.strip()

    def is_alone(closer: bytes, is_own: bool) -> bool:
        if is_own:
            return not following.startswith(closer)
        # A stray in the suffix is to blame on a text that has closed an earlier bracket like it.
        return not any(frame.is_closed_by(closer) for frame in closed)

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
        may_end_below = frame not in after.line.abandoned and frame.region.kind is not Kind.STRING
        if not (may_end_below or frame.region.is_closer_optional):
            return False
    return _near_strays(site, after, start + len(text)) <= _near_strays(site, site.before, start)


def _near_strays(site: Insertions, pairing: Pairing, since: int) -> Counter[bytes]:
    next_line_end = line_end(site.below, next_non_blank(site.below))
    on_line = (closer for closer, at in pairing.line.strays if at >= since)
    return Counter([*on_line, *(c for c, at in pairing.strays_below if at < next_line_end)])
