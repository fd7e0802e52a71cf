"""Places in a text that stay with their words while it changes, however the change arrives."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

from ghostfill.grammars.text.edit import shared_ends
from ghostfill.grammars.text.tokens import tokenize

# Comparing takes quadratic time. The places in a larger change are lost.
_MOST_TOKENS = 2000

# The start and the end of a span of the old text, and where it starts in the new.
_Span = tuple[int, int, int]


@dataclass(frozen=True)
class Places:
    text: str
    # None where the word has been deleted. One that has been replaced keeps its place.
    offsets: tuple[int | None, ...]

    def lines(self) -> list[str]:
        starts = (self.text.rfind("\n", 0, at) + 1 for at in self.offsets if at is not None)
        return [self.text[at : self.text.find("\n", at) % (len(self.text) + 1)] for at in starts]

    def moved_to(self, text: str) -> "Places":
        if text == self.text:
            return self
        spans = list(_kept_spans(self.text, text))

        def moved(at: int | None) -> int | None:
            inside = (e for e in spans if at is not None and e[0] <= at < e[1])
            return next((new + (at or 0) - start for start, _, new in inside), None)

        return Places(text, tuple(map(moved, self.offsets)))


def _kept_spans(old: str, new: str) -> Iterator[_Span]:
    lines = [[f"{each}\n" for each in text.split("\n")] for text in (old, new)]
    for is_same, start, new_start, before, after in _blocks(*lines):
        if is_same:
            yield start, start + sum(map(len, before)), new_start
            continue
        pairs = zip(before, after, strict=True) if len(before) == len(after) else None
        for was, now in pairs or [("".join(before), "".join(after))]:
            yield from ((start + a, start + b, new_start + c) for a, b, c in _kept_tokens(was, now))
            start, new_start = start + len(was), new_start + len(now)


def _kept_tokens(old: str, new: str) -> Iterator[_Span]:
    sides = tokenize(old), tokenize(new)
    for is_same, start, new_start, before, after in (
        _blocks(*sides) if len(sides[0]) < _MOST_TOKENS else ()
    ):
        if before and after:
            yield start, start + (sum(map(len, before)) if is_same else 1), new_start


def _blocks(
    old: Sequence[str], new: Sequence[str]
) -> Iterator[tuple[bool, int, int, Sequence[str], Sequence[str]]]:
    """Whether each is unchanged, its offset in each text, and its pieces in each."""
    head, tail = shared_ends(old, new)
    starts = [list(accumulate(map(len, each), initial=0)) for each in (old, new)]
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    middle = ((tag == "equal", *(head + at for at in e)) for tag, *e in matcher.get_opcodes())
    last = True, len(old) - tail, len(old), len(new) - tail, len(new)
    for is_same, a, b, c, d in ((True, 0, head, 0, head), *middle, last):
        yield bool(is_same), starts[0][a], starts[1][c], old[a:b], new[c:d]
