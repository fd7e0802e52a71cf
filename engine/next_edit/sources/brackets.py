"""The closing bracket of a wrapper whose opening one was just removed or added."""

from collections.abc import Iterator
from itertools import islice

from ghostfill.engine.next_edit.edited_file import Candidate, EditedFile, EditSource
from ghostfill.grammars.text.edit import shared_ends
from ghostfill.grammars.text.tokens import CLOSERS, OPENERS, Tokens, depth_change

_SEARCHED_LINES = 200


def closing_brackets(file: EditedFile) -> Iterator[Candidate]:
    hunk = file.hunks[0]
    below = file.lines[hunk.new_end : hunk.new_end + _SEARCHED_LINES]
    old, new = (file.tokenize("\n".join(each + below)) for each in (hunk.old, hunk.new))
    head, tail = shared_ends(old, new)
    # The call that a wrapper goes around may open its bracket further along the same line.
    if depth_change(new) > depth_change(old) and "\n" in new[len(new) - tail :]:
        tail = len(new) - new.index("\n", len(new) - tail)
    had, has = _left_open(old[head : len(old) - tail]), _left_open(new[head : len(new) - tail])
    # In the order of their openers, the outermost first.
    closers = list(islice(_unmatched_closers(new, len(new) - tail), len(had)))[::-1]
    for at in range(len(had) if len(closers) == len(had) else 0):
        place = closers[at]
        if had[:at] + had[at + 1 :] == has:
            tokens = new[:place] + new[place + 1 :]
        elif has[:at] + has[at + 1 :] == had:
            tokens = (*new[: place + 1], CLOSERS[OPENERS.index(has[at])], *new[place + 1 :])
        else:
            continue
        line = hunk.start + "".join(new[:place]).count("\n")
        text = "".join(tokens).split("\n")[line - hunk.start]
        edit = file.hunk(line, line + 1, *filter(str.strip, [text]))
        yield Candidate(edit, EditSource.BRACKET, cause=hunk)


def _left_open(tokens: Tokens) -> list[str]:
    stack: list[str] = []
    for token in tokens:
        stack = [*stack, token] if token in OPENERS else stack[:-1] if token in CLOSERS else stack
    return stack


def _unmatched_closers(tokens: Tokens, start: int) -> Iterator[int]:
    depth = 0
    for at in range(start, len(tokens)):
        if (depth := depth + depth_change([tokens[at]])) < 0:
            depth = 0
            yield at
