"""Repeating a substitution of tokens, such as a rename, wherever the old tokens still stand."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import islice
from typing import NamedTuple

from ghostfill.engine.next_edit.edited_file import (
    Candidate,
    EditedFile,
    EditSource,
    changed_lines,
)
from ghostfill.grammars.text.edit import Hunk, shared_start
from ghostfill.grammars.text.tokens import (
    Tokens,
    depth_change,
    differences,
    indentation,
    is_word,
    tokenize,
    visible,
)

_CONTEXT_TOKENS = 6
_SEARCHED_LINES, _BEST_LINES = 80, 6
_MOST_SUBSTITUTIONS = 12
# A line with so many matches is a row of a table.
_MOST_IN_LINE = 16
# The start or the end of a line, as a token of context.
_EDGE = "\0"


class _Context(NamedTuple):
    """The tokens on each side of a place, the nearest first."""

    left: Tokens
    right: Tokens

    @classmethod
    def around(cls, tokens: Tokens, start: int, end: int) -> "_Context":
        # At most every other token is a space.
        reach = 2 * _CONTEXT_TOKENS
        sides = (
            visible(tokens[max(start - reach, 0) : start][::-1]),
            visible(tokens[end : end + reach]),
        )
        return cls(*((*each, _EDGE)[:_CONTEXT_TOKENS] for each in sides))

    def shared_with(self, other: "_Context") -> "_Context":
        return _Context(*(a[: shared_start(a, b)] for a, b in zip(self, other, strict=True)))

    @property
    def size(self) -> int:
        return len(self.left) + len(self.right)

    @property
    def words(self) -> int:
        return sum(map(is_word, self.left + self.right))


@dataclass(eq=False)
class _Substitution:
    old: Tokens
    new: Tokens
    # The latest edit that made it, and how many other substitutions that edit's line needed.
    cause: Hunk
    companions: int
    contexts: list[_Context] = field(default_factory=list)


class _Match(NamedTuple):
    start: int
    end: int
    substitution: _Substitution
    # What the place has in common with the most similar one at which the user made it.
    context: _Context


def substitutions(file: EditedFile, source: EditedFile) -> Iterator[Candidate]:
    """Those of the edits in `source`, which may be the same file."""
    by_line = defaultdict[int, list[_Match]](list)
    chosen: dict[int, None] = {}
    for each in _learn(source):
        lines = _lines_for(each, file)
        found = {at: list(islice(_matches(each, file.lines[at]), _MOST_IN_LINE)) for at in lines}
        found = {at: matches for at, matches in found.items() if 0 < len(matches) < _MOST_IN_LINE}
        for at, matches in found.items():
            by_line[at] += matches
        fittest = sorted(found, key=lambda at: -max(e.context.size for e in found[at]))
        chosen |= dict.fromkeys([*fittest[:_BEST_LINES], *list(found)[:_BEST_LINES]])
    for at in chosen:
        for matches in _combinations(by_line[at]):
            if candidate := _candidate(file, at, matches):
                yield candidate


def _learn(file: EditedFile) -> list[_Substitution]:
    known: dict[tuple[Tokens, Tokens], _Substitution] = {}
    for hunk in file.hunks:
        for _, old_line, new_line in changed_lines(hunk):
            old, new = tokenize(old_line.strip()), tokenize(new_line.strip())
            for start, end, new_start, new_end in (found := differences(old, new)):
                sides = old[start:end], new[new_start:new_end]
                each = known.setdefault(sides, _Substitution(*sides, hunk, len(found) - 1))
                each.contexts.append(_Context.around(old, start, end))
    return list(known.values())[:_MOST_SUBSTITUTIONS]


def _lines_for(substitution: _Substitution, file: EditedFile) -> list[int]:
    """The lines that hold a word of the old text or, if that has none, a word next to it."""
    if words := list(filter(is_word, substitution.old)):
        anchors = [min(words, key=lambda word: len(file.places(word)))]
    else:
        sides = (side for context in substitution.contexts for side in context)
        anchors = [word for side in sides for word in list(filter(is_word, side))[:1]]
    return file.nearest((at for word in anchors for at, _ in file.places(word)), _SEARCHED_LINES)


def _matches(substitution: _Substitution, line: str) -> Iterator[_Match]:
    tokens, old, new = tokenize(line.strip()), substitution.old, substitution.new
    has_word = any(map(is_word, old))
    # Where the new text stands already, the old text that it holds is no match.
    made = [at for at in range(len(tokens)) if len(new) > len(old) and _is_at(tokens, at, new)]
    # Without a word to go by, a match needs a neighbour of the example, which is quick to test.
    neighbours = {side[0] for context in substitution.contexts for side in context}
    for start in range(len(tokens) + 1):
        end = start + len(old)
        is_inner = start > 1 and end < len(tokens) - 1
        if is_inner and not has_word and neighbours.isdisjoint(tokens[start - 2 : end + 2]):
            continue
        if _is_at(tokens, start, old) and not any(
            0 <= start - at <= len(new) - len(old) for at in made
        ):
            here = _Context.around(tokens, start, end)
            best = max(map(here.shared_with, substitution.contexts), key=lambda each: each.size)
            is_between = bool(old or (best.left and best.right)) or best.size > 2
            if has_word or (best.words and best.size > 1 and is_between):
                yield _Match(start, end, substitution, best)


def _is_at(tokens: Tokens, at: int, wanted: Tokens) -> bool:
    return tokens[at : at + len(wanted)] == wanted


def _combinations(matches: list[_Match]) -> Iterator[list[_Match]]:
    """All the line's matches together, those of each substitution, and each one's best alone."""
    ranked = sorted(matches, key=lambda each: -each.context.size)
    yield ranked
    for substitution in dict.fromkeys(each.substitution for each in ranked):
        own = [each for each in ranked if each.substitution is substitution]
        yield from (own, own[:1])


def _candidate(file: EditedFile, at: int, matches: list[_Match]) -> Candidate | None:
    applied: list[_Match] = []
    for each in matches:
        if not any(_collide(each, other) for other in applied):
            applied.append(each)
    old = tokenize(file.lines[at].strip())
    tokens = list(old)
    for each in sorted(applied, key=lambda each: -each.start):
        tokens[each.start : each.end] = each.substitution.new
    if not applied or depth_change(tokens) != depth_change(old):
        return None
    line = file.lines[at]
    new = indentation(line) + "".join(tokens) + line[len(line.rstrip()) :] if tokens else None
    substitution, context = applied[0].substitution, applied[0].context
    common = reduce(_Context.shared_with, substitution.contexts)
    is_repeated = len(substitution.contexts) > 1
    evidence = {
        "substitution": 1.0,
        "examples": math.log(len(substitution.contexts)),
        "right_context": len(context.right),
        "weakest_context": min(each.context.size for each in applied),
        "lacks_common_context": is_repeated and context.shared_with(common) != common,
        "old_length": math.log1p(len("".join(substitution.old))),
        "companions": math.log1p(substitution.companions),
        "applied": math.log(len(applied)),
    }
    edit = file.hunk(at, at + 1, *([] if new is None else [new]))
    return Candidate(edit, EditSource.REPEAT, evidence, substitution.cause)


def _collide(first: _Match, second: _Match) -> bool:
    if first.start == first.end or second.start == second.end:
        # Two places that only a space parts are the same place for an insertion.
        return first.start <= second.end + 1 and second.start <= first.end + 1
    return first.start < second.end and second.start < first.end
