"""Where a partial accept may stop, and which closers must then follow the cursor."""

import re
from itertools import accumulate
from typing import NamedTuple

from ghostfill.grammars.endings.closers import CandidateEnding, close
from ghostfill.grammars.endings.ending import Ending, is_balanced
from ghostfill.grammars.gap import Gap

# In characters, so that Chinese punctuation ends a word too.
_WORD = re.compile(r"\s*(?:\w+|\S)")
# Past this many words, only line ends are offered as cuts, since each cut costs a check.
_MOST_WORDS = 80


class Cut(NamedTuple):
    # How many characters of the suggestion follow it, with LF line ends.
    remaining: int
    # What takes their place. It holds what is left of the text that the suggestion replaces.
    right: str


def cuts_of(gap: Gap, ending: Ending) -> tuple[Cut, ...]:
    """Each word's end but the last, where the text can be closed as a whole suggestion is."""
    text, replaced = ending.text.encode(), gap.rest[: ending.replaces]
    own = len(text[: len(text) - len(ending.closers.encode())].rstrip())
    inside, cuts = gap.balance.inside_delimiters(text), []
    words = _WORD.findall(text[:own].decode())
    for count, end in enumerate(accumulate(len(each.encode()) for each in words)):
        start, following = text[:end], text[end:]
        if end in inside or end == own:
            continue
        if count >= _MOST_WORDS and not following.startswith(b"\n"):
            continue
        closed = [*close(gap, start, following, replaceable=len(replaced))]
        # A terminator belongs here only if the suggestion has it there too.
        closed.sort(key=lambda e: -len(e.closers) if text.endswith(e.closers) else len(e.closers))
        if found := next((each for each in closed if is_balanced(gap, each)), None):
            cuts.append(Cut(len(following.decode()), _right(found, replaced)))
    return tuple(cuts)


def _right(proposal: CandidateEnding, replaced: bytes) -> str:
    return (proposal.closers + replaced[proposal.replaces :]).decode()
