"""An edit of a text's characters or bytes, or of its whole lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Lines = tuple[str, ...]
_Items = TypeVar("_Items", str, bytes, Lines)
_USUAL_DIFFERENCE = 16


@dataclass(frozen=True)
class Edit(Generic[_Items]):
    """Puts `new` in place of `old`, which stands at `start`."""

    start: int
    old: _Items
    new: _Items

    @property
    def end(self) -> int:
        return self.start + len(self.old)

    @property
    def new_end(self) -> int:
        return self.start + len(self.new)

    def apply(self, text: _Items) -> _Items:
        return text[: self.start] + self.new + text[self.end :]

    def inverse(self) -> "Edit[_Items]":
        return Edit(self.start, self.new, self.old)

    def moved(self, distance: int) -> "Edit[_Items]":
        return Edit(self.start + distance, self.old, self.new)

    def narrowed(self) -> "Edit[_Items]":
        """Without what the old and the new text share at each end."""
        old, new = self.old, self.new
        head, tail = shared_ends(old, new)
        return Edit(self.start + head, old[head : len(old) - tail], new[head : len(new) - tail])

    def touches(self, later: "Edit[_Items]") -> bool:
        return later.start <= self.new_end and later.end >= self.start

    def then(self, later: "Edit[_Items]") -> "Edit[_Items]":
        """This edit and a later one that touches it, as one."""
        lead = later.start - self.start
        old = later.old[: max(-lead, 0)] + self.old + later.old[self.new_end - later.start :]
        new = self.new[: max(lead, 0)] + later.new + self.new[later.end - self.start :]
        return Edit(min(self.start, later.start), old, new)

    def position_after(self, position: int) -> int:
        """Where this edit moves a position. One inside the old text goes to the start."""
        return (
            position + self.new_end - self.end
            if position >= self.end
            else min(position, self.start)
        )


# An edit of whole lines.
Hunk = Edit[Lines]


def shared_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """How many items the two have in common at the start, and then at the end."""
    head = shared_start(old, new)
    return head, shared_start(old[head:][::-1], new[head:][::-1])


def shared_start(first: Sequence[object], second: Sequence[object]) -> int:
    """The length of the common prefix, by bisection so that comparisons run in C."""
    high = min(len(first), len(second))
    # Two versions of the same text usually differ only near the end.
    near = max(high - _USUAL_DIFFERENCE, 0)
    low, high = (near, high) if first[:near] == second[:near] else (0, near)
    while low < high:
        middle = (low + high + 1) // 2
        if first[low:middle] == second[low:middle]:
            low = middle
        else:
            high = middle - 1
    return low
