"""Words that an edit has taken out of a string or a comment, as by deleting a `#` or a quote."""

import re
from collections import Counter

from ghostfill.grammars.masking.blocks import MASK, hide
from ghostfill.grammars.text.edit import shared_start

# Sharing so many characters with a masked word gives a part of it away.
FRAGMENT = 6
NAME = re.compile(r"\w+")
_MASKED_RUN = re.compile(f"{MASK}+")


def fragments_of(word: str) -> set[str]:
    return {word[at : at + FRAGMENT] for at in range(len(word) - FRAGMENT + 1)}


class UnquotedWords:
    """Follows one document. Such words now read as names, and stay masked while it is open."""

    def __init__(self) -> None:
        self.words: set[str] = set()
        self.text = self._masked = ""
        self._names: set[str] = set()

    def follow(self, text: str, masked: str) -> None:
        """`masked` is the document's new `text`, with its literals masked."""
        old, old_masked = self.text, self._masked
        self.text, self._masked = text, masked
        same = min(shared_start(old, text), shared_start(old_masked, masked))
        start = text.rfind("\n", 0, same) + 1
        same = min(_shared_end(old, text, start), _shared_end(old_masked, masked, start))
        kept = len(text[len(text) - same :].partition("\n")[2])
        before, after = slice(start, len(old) - kept), slice(start, len(text) - kept)
        if not (new := set(NAME.findall(masked[after])) - self._names - self.words):
            return
        left = self._hidden(old[before], old_masked[before])
        left -= self._hidden(text[after], masked[after])
        fragments = {fragment for word in left for fragment in fragments_of(word)}
        for name in new:
            has_left = name in left or not fragments.isdisjoint(fragments_of(name))
            (self.words if has_left else self._names).add(name)

    def hide_in(self, masked: str) -> str:
        if not self.words:
            return masked
        return NAME.sub(lambda name: hide(name[0]) if name[0] in self.words else name[0], masked)

    def _hidden(self, text: str, masked: str) -> Counter[str]:
        runs = _MASKED_RUN.finditer(self.hide_in(masked))
        return Counter(word for each in runs for word in NAME.findall(text, *each.span()))


def _shared_end(first: str, second: str, start: int) -> int:
    return shared_start(first[start:][::-1], second[start:][::-1])
