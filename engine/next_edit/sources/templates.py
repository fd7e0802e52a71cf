"""Repeating an edit of an expression's shape, whatever its operands are.

From `check(a.b, 1)` to `assert a.b == 1` it learns `check(X, Y)` to `assert X == Y`.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ghostfill.engine.next_edit.edited_file import (
    Candidate,
    EditedFile,
    EditSource,
    changed_lines,
)
from ghostfill.grammars.text.edit import Hunk, shared_ends
from ghostfill.grammars.text.tokens import CLOSERS, OPENERS, Tokens, depth_change, is_word

_ACCESS = (".", "::", "->")
_MOST_HOLES = 4
_MOST_TEMPLATES = 6
_SEARCHED_LINES, _BEST_LINES = 40, 6


@dataclass(frozen=True)
class _Hole:
    number: int
    # Whether it stood for all that was inside a pair of brackets, commas and all.
    is_list: bool


_Shape = tuple[str | _Hole, ...]
_Filling = dict[int, Tokens]


def templates(file: EditedFile, source: EditedFile) -> Iterator[Candidate]:
    """Those of the edits in `source`, which may be the same file."""
    causes: dict[tuple[_Shape, _Shape], Hunk] = {}
    examples = Counter[tuple[_Shape, _Shape]]()
    for hunk in source.hunks:
        for _, old_line, new_line in changed_lines(hunk):
            for template in dict.fromkeys(
                _learn(file.tokenize(old_line.strip()), file.tokenize(new_line.strip()))
            ):
                causes.setdefault(template, hunk)
                examples[template] += 1
    for (old, new), cause in list(causes.items())[:_MOST_TEMPLATES]:
        literals = [each for each in old if isinstance(each, str)]
        anchor = min(re.findall(r"\w+", " ".join(literals)), key=lambda e: len(file.places(e)))
        lines = file.nearest((at for at, _ in file.places(anchor)), _SEARCHED_LINES)
        rewritten = {at: _rewritten(file.tokenize(file.lines[at]), old, new) for at in lines}
        found = [at for at in lines if rewritten[at] != file.lines[at]]
        for at in found[:_BEST_LINES]:
            evidence = {
                "template": 1.0,
                "template_examples": math.log(examples[old, new]),
                "template_length": math.log(len("".join(literals))),
                "template_holes": len(old) - len(literals),
            }
            yield Candidate(
                file.hunk(at, at + 1, rewritten[at]), EditSource.REPEAT, evidence, cause
            )


def _learn(old: Tokens, new: Tokens) -> Iterator[tuple[_Shape, _Shape]]:
    start, tail = _window(old, new)
    old, new = old[start : len(old) - tail], new[start : len(new) - tail]
    # Arguments can be kept as one list, or one by one, which also covers a swap.
    for takes_lists in (True, False):
        shapes: tuple[_Shape, _Shape] = old, new
        holes = 0
        for operand, is_list in sorted(_operands(old, takes_lists), key=lambda e: -len(e[0])):
            places = [_find(each, operand) for each in shapes]
            if holes < _MOST_HOLES and operand != old and all(places):
                hole, holes = _Hole(holes, is_list), holes + 1
                shapes = _replaced(shapes[0], operand, hole), _replaced(shapes[1], operand, hole)
        if holes and any(isinstance(each, str) and is_word(each) for each in shapes[0]):
            yield shapes


def _window(old: Tokens, new: Tokens) -> tuple[int, int]:
    """What to leave out at each end: all but the changed expression, or the call that it is in."""
    start, tail = shared_ends(old, new)
    end = len(old) - tail
    is_whole = all(_is_balanced(e[start : len(e) - tail]) for e in (old, new))
    has_operand = any(
        _find(new[start : len(new) - tail], e) for e, _ in _operands(old[start:end], False)
    )
    pairs = [(at, _closer_of(old, at)) for at in range(end - 1, -1, -1) if old[at] in OPENERS]
    for opener, closer in pairs:
        is_done = all(_is_balanced(e[start : len(e) - len(old) + end]) for e in (old, new))
        is_around = opener < start and closer is not None and closer >= start
        if closer is None or (is_done and (has_operand or not is_whole or not is_around)):
            continue
        if is_around or (opener >= start and closer >= end):
            start, end, has_operand = min(start, opener), max(end, closer + 1), True
    if start and old[start : start + 1] and old[start] in OPENERS and is_word(old[start - 1]):
        start -= 1
    return start, len(old) - end


def _is_balanced(tokens: Tokens) -> bool:
    depth = 0
    for token in tokens:
        if (depth := depth + depth_change([token])) < 0:
            return False
    return depth == 0


def _closer_of(tokens: Tokens, opener: int) -> int | None:
    depth = 0
    for at in range(opener, len(tokens)):
        if (depth := depth + (tokens[at] in OPENERS) - (tokens[at] in CLOSERS)) == 0:
            return at
    return None


def _chain_ends(tokens: Tokens, start: int) -> Iterator[int]:
    """Where an operand such as `a.b(c)[d]` that begins at `start` may end, the shortest first."""
    at = start
    if at < len(tokens) and (is_word(tokens[at]) or tokens[at][1:].endswith(("'", '"'))):
        at += 1
        while True:
            if tokens[at : at + 1] != ("(",):
                yield at
            if tokens[at : at + 1] in (("(",), ("[",)) and (closer := _closer_of(tokens, at)):
                at = closer + 1
            elif at + 1 < len(tokens) and tokens[at] in _ACCESS and is_word(tokens[at + 1]):
                at += 2
            else:
                return


def _operands(tokens: Tokens, takes_lists: bool) -> Iterator[tuple[Tokens, bool]]:
    for at, token in enumerate(tokens):
        if not (at and tokens[at - 1] in _ACCESS):
            yield from ((tokens[at:end], False) for end in _chain_ends(tokens, at))
        if token in (*OPENERS, ","):
            start = at + 1 + (at + 1 < len(tokens) and tokens[at + 1].isspace())
            for end in _balanced_ends(tokens, start, takes_lists and token != ","):
                if end < len(tokens) and tokens[end] in (*CLOSERS, ","):
                    is_list = takes_lists and token != "," and tokens[end] != ","
                    if is_list or end == max(_balanced_ends(tokens, start, False)):
                        yield tokens[start:end], is_list


def _balanced_ends(tokens: Tokens, start: int, takes_commas: bool) -> Iterator[int]:
    at = start
    while at < len(tokens) and tokens[at] not in CLOSERS and (takes_commas or tokens[at] != ","):
        closer = _closer_of(tokens, at) if tokens[at] in OPENERS else at
        if closer is None:
            return
        yield (at := closer + 1)


def _find(shape: _Shape, operand: Tokens) -> list[int]:
    """Where `operand` stands, other than as a member's or a called function's name."""
    size = len(operand)
    return [
        at
        for at in range(len(shape))
        if shape[at : at + size] == operand
        and not (at and shape[at - 1] in _ACCESS)
        and shape[at + size : at + size + 1] != ("(",)
    ]


def _replaced(shape: _Shape, operand: Tokens, hole: _Hole) -> _Shape:
    while places := _find(shape, operand):
        shape = (*shape[: places[0]], hole, *shape[places[0] + len(operand) :])
    return shape


def _rewritten(tokens: Tokens, old: _Shape, new: _Shape) -> str:
    text, at = "", 0
    while at < len(tokens):
        is_inside_operand = isinstance(old[0], _Hole) and at and tokens[at - 1] in _ACCESS
        if len(new) > len(old) and (done := _match(tokens, at, new, {})):
            text, at = text + "".join(tokens[at : done[0]]), done[0]
        elif not is_inside_operand and (found := _match(tokens, at, old, {}, is_open=True)):
            at, filling = found
            text += "".join(e if isinstance(e, str) else "".join(filling[e.number]) for e in new)
        else:
            text, at = text + tokens[at], at + 1
    return text


def _match(
    tokens: Tokens, at: int, shape: _Shape, filling: _Filling, *, is_open: bool = False
) -> tuple[int, _Filling] | None:
    """Where the match ends, and what fills the holes. `is_open` says that it starts at `at`."""
    while shape and isinstance(shape[0], str):
        if tokens[at : at + 1] != shape[:1]:
            return None
        at, shape, is_open = at + 1, shape[1:], False
    if not shape:
        return at, filling
    hole, rest = shape[0], shape[1:]
    assert isinstance(hole, _Hole)
    # Nothing but the form of an operand tells where a hole at either end of the shape stops.
    if is_open or not rest:
        ends = list(_chain_ends(tokens, at))[::-1]
    else:
        ends = list(_balanced_ends(tokens, at, hole.is_list))
    for end in ends:
        fits = filling.get(hole.number, tokens[at:end]) == tokens[at:end]
        if fits and (found := _match(tokens, end, rest, filling | {hole.number: tokens[at:end]})):
            return found
    return None
