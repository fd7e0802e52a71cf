"""A line as words, operators and spaces, in any language, and the differences between two such."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from ghostfill.grammars.text.edit import Hunk, shared_ends

Tokens = tuple[str, ...]

OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")
# A number such as `1.2.0` is one token, so that an edit never takes a part of it.
_TOKEN = re.compile(
    r"\d+(?:\.\d+)+\w*|\w+|[ \t]+|[=!]==?|[<>:+\-*/|&]=|&&|\|\||::|[-=]>|\.\.\.|\n|."
)
# Matching takes cubic time on rows of equal tokens, so past this size their order is ignored.
_MOST_COMPARED = 200
_WORD = re.compile(r"\w+")


class Difference(NamedTuple):
    """`old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int


@lru_cache(maxsize=2048)
def tokenize(text: str) -> Tokens:
    return tuple(_TOKEN.findall(text))


def is_word(token: str) -> bool:
    return token[:1].isalnum() or token[:1] == "_"


def words_in(lines: Iterable[str]) -> list[str]:
    return _WORD.findall("\n".join(lines))


def visible(tokens: Iterable[str]) -> Tokens:
    return tuple(each for each in tokens if not each.isspace())


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def depth_change(tokens: Iterable[str]) -> int:
    return sum((each in OPENERS) - (each in CLOSERS) for each in tokens)


@lru_cache(maxsize=512)
def differences(old: Tokens, new: Tokens) -> tuple[Difference, ...]:
    head, tail = shared_ends(old, new)
    middles = old[head : len(old) - tail], new[head : len(new) - tail]
    found: list[Difference] = []
    for tag, *bounds in SequenceMatcher(None, *middles, autojunk=False).get_opcodes():
        if tag != "equal":
            each = Difference(*(head + at for at in bounds))
            # A space matches by chance, so it does not part two differences.
            if found and not "".join(old[found[-1].end : each.start]).strip(" \t"):
                earlier = found.pop()
                each = each._replace(start=earlier.start, new_start=earlier.new_start)
            found.append(each)
    return tuple(found)


@lru_cache(maxsize=2048)
def similarity(first: str, second: str) -> float:
    """From 0 to 1. Spaces do not count."""
    sides = visible(tokenize(first)), visible(tokenize(second))
    if (size := len(sides[0]) + len(sides[1])) > _MOST_COMPARED:
        return 2 * (Counter(sides[0]) & Counter(sides[1])).total() / size
    return SequenceMatcher(None, *sides, autojunk=False).ratio()


class TokenChange(NamedTuple):
    """The tokens that an edit takes out, and those that it puts in."""

    removed: frozenset[str]
    added: frozenset[str]

    @classmethod
    def of(cls, hunk: Hunk) -> "TokenChange":
        before, after = tokenize("\n".join(hunk.old)), tokenize("\n".join(hunk.new))
        found = differences(before, after)
        return cls(
            frozenset(token for e in found for token in visible(before[e.start : e.end])),
            frozenset(token for e in found for token in visible(after[e.new_start : e.new_end])),
        )

    def resembles(self, other: "TokenChange") -> bool:
        """Whether one is the other, or a part of it."""
        sides = zip(self, other, strict=True)
        return all(bool(a) == bool(b) and (a <= b or b <= a) for a, b in sides)
