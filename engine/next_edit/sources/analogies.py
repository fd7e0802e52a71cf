"""Repeating an edit of whole lines at lines that look alike, as a three-way merge of tokens.

What differs between the two places is carried into the new text. So if `Encoder` got a line with
`encoder` in it, `Decoder` gets one with `decoder`.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from ghostfill.engine.next_edit.cases import parts_of, renamed
from ghostfill.engine.next_edit.edited_file import (
    Candidate,
    EditedFile,
    EditSource,
    changed_lines,
)
from ghostfill.grammars.text.edit import Edit, Hunk, Lines, shared_ends
from ghostfill.grammars.text.tokens import (
    Difference,
    Tokens,
    differences,
    indentation,
    is_word,
    similarity,
    tokenize,
    words_in,
)

_MOST_EXAMPLES, _MOST_LINES = 8, 6
_SEARCHED_LINES, _BEST_LINES = 12, 4
_LEAST_SIMILARITY = 0.45
# How far an insertion's anchor, the nearest line with a word in it, may be.
_ANCHOR_LINES = 3


@dataclass(frozen=True)
class _Example:
    """Lines before and after an edit. Those of an insertion include the lines that anchor it."""

    cause: Hunk
    start: int
    old: Lines
    new: Lines
    kind: str


def analogies(file: EditedFile, source: EditedFile) -> Iterator[Candidate]:
    """Those of the edits in `source`, which may be the same file."""
    examples = (each for hunk in source.hunks for each in _examples(source, hunk))
    for example in [each for each in examples if words_in(each.old)][:_MOST_EXAMPLES]:
        places = _similar_places(file, example, is_own=source is file)
        for score, start in places[:_BEST_LINES]:
            there = file.lines[start : start + len(example.old)]
            new, conflicts, adapted = _merged(example, there)
            edit = Edit(start, there, new).narrowed()
            if new == there or _is_made(file, edit):
                continue
            above = source.line(example.start - 1), file.line(start - 1)
            below = source.line(example.start + len(example.new)), file.line(start + len(there))
            evidence = {
                example.kind: 1.0,
                "similarity": score,
                "is_identical": score == 1,
                "similarity_above": similarity(*above),
                "similarity_below": similarity(*below),
                "conflicts": math.log1p(conflicts),
                "adapted": adapted,
                "example_words": math.log(len(words_in(example.old))),
                "rivals": math.log(sum(other >= score - 0.05 for other, _ in places)),
            }
            yield Candidate(edit, EditSource.REPEAT, evidence, example.cause)


def _examples(file: EditedFile, hunk: Hunk) -> Iterator[_Example]:
    if max(len(hunk.old), len(hunk.new)) > _MOST_LINES:
        return
    if words_in(hunk.old):
        yield _Example(hunk, hunk.start, hunk.old, hunk.new, "analogy" if hunk.new else "deletion")
        for at, old, new in changed_lines(hunk) if len(hunk.old) > 1 else ():
            yield _Example(hunk, at, (old,), (new,), "analogy")
        return
    above, below = (
        file.lines[: hunk.start][-_ANCHOR_LINES:],
        file.lines[hunk.new_end :][:_ANCHOR_LINES],
    )
    lead, trail = _up_to_a_word(above[::-1])[::-1], _up_to_a_word(below)
    yield _Example(hunk, hunk.start - len(lead), lead + hunk.old, lead + hunk.new, "insertion")
    yield _Example(hunk, hunk.start, hunk.old + trail, hunk.new + trail, "insertion")


def _up_to_a_word(lines: Lines) -> Lines:
    return next((lines[: at + 1] for at, each in enumerate(lines) if words_in([each])), ())


def _similar_places(file: EditedFile, example: _Example, is_own: bool) -> list[tuple[float, int]]:
    """The similarity and the first line of each, the most similar first."""
    old = example.old
    offset = max(range(len(old)), key=lambda at: len(set(words_in([old[at]]))))
    words = set(words_in([old[offset]]))
    shared = Counter(at for word in words for at in {line for line, _ in file.places(word)})
    ranked = sorted(file.nearest(shared, len(shared)), key=lambda at: -shared[at])
    starts = [
        start
        for at in ranked
        if 0 <= (start := at - offset) <= len(file.lines) - len(old)
        and not (is_own and example.start - len(old) < start < example.start + len(example.new))
    ]
    scored = (
        (similarity("\n".join(old), "\n".join(file.lines[at : at + len(old)])), at)
        for at in starts[:_SEARCHED_LINES]
    )
    return sorted((e for e in scored if e[0] >= _LEAST_SIMILARITY), key=lambda each: -each[0])


def _merged(example: _Example, there: Lines) -> tuple[Lines, int, bool]:
    """The new lines, how many unexpected tokens were overwritten, and whether any were adapted."""
    margin = _margin(example.old + example.new)
    base, ours = (_unindented(each, margin) for each in (example.old, example.new))
    outer = _margin(example.old).removeprefix(margin)
    theirs = _unindented(there, their_margin := _margin(there).removesuffix(outer))
    variation = differences(base, theirs)
    result, conflicts, adapted = list(theirs), 0, False
    for start, end, new_start, new_end in reversed(differences(base, ours)):
        low, high = _mapped(start, variation, is_end=False), _mapped(end, variation, is_end=True)
        if start == end:
            low = high = (
                high if start and ours[new_start] != "\n" and is_word(base[start - 1]) else low
            )
        added = ours[new_start:new_end]
        carried = _adapted(added, base, theirs, variation)
        is_lost = _adapted(base[start:end], base, theirs, variation, used_in=added)
        conflicts += sum(map(is_word, theirs[low:high])) * (is_lost != theirs[low:high])
        adapted |= carried != added
        result[low:high] = carried
    lines = "".join(result).split("\n")[:-1]
    return tuple(their_margin + each if each else "" for each in lines), conflicts, adapted


def _margin(lines: Lines) -> str:
    return min((indentation(each) for each in lines if each.strip()), key=len, default="")


def _unindented(lines: Lines, margin: str) -> Tokens:
    return tokenize("".join(each.removeprefix(margin) + "\n" for each in lines))


def _mapped(at: int, variation: tuple[Difference, ...], *, is_end: bool) -> int:
    """Where a boundary between tokens is in the similar lines."""
    shift = 0
    for start, end, new_start, new_end in variation:
        if at < start or (at == start and (start < end or not is_end)):
            break
        if at < end:
            return new_end if is_end else new_start
        shift = new_end - end
    return at + shift


def _adapted(
    tokens: Tokens,
    base: Tokens,
    theirs: Tokens,
    variation: tuple[Difference, ...],
    used_in: Tokens | None = None,
) -> Tokens:
    """`tokens` with what the similar lines have in place of the example's own words.

    With `used_in`, only the replacements that also change those tokens are made.
    """
    for start, end, new_start, new_end in variation:
        old, new = base[start:end], theirs[new_start:new_end]
        if any(map(is_word, old)) and (used_in is None or _swapped(used_in, old, new) != used_in):
            tokens = _swapped(tokens, old, new)
    return tokens


def _swapped(tokens: Tokens, old: Tokens, new: Tokens) -> Tokens:
    sides = (parts_of(old[0]), parts_of(new[0])) if len(old) == len(new) == 1 else ((), ())
    head, tail = shared_ends(*sides)
    pieces = [each[head : len(each) - tail] for each in sides]
    result, at = list[str](), 0
    while at < len(tokens):
        if tokens[at : at + len(old)] == old:
            result, at = [*result, *new], at + len(old)
        else:
            result, at = [*result, renamed(tokens[at], *pieces)], at + 1
    return tuple(result)


def _is_made(file: EditedFile, edit: Hunk) -> bool:
    """Whether an insertion's lines stand next to it already."""
    reach = len(edit.new) + 1
    near = {each.strip() for each in file.lines[max(edit.start - reach, 0) : edit.end + reach]}
    filled = [each.strip() for each in edit.new if each.strip()]
    if not filled and edit.start == edit.end:
        return not (file.line(edit.start - 1).strip() and file.line(edit.start).strip())
    return edit.start == edit.end and near.issuperset(filled)
