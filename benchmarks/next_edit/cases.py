"""Commits as a person might make them: one edit after another, with a pause after each."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import StrEnum
from functools import cached_property, partial
from itertools import islice
from pathlib import Path

from benchmarks.author.cases import git
from ghostfill.engine.documents.document import Document, Snapshot
from ghostfill.grammars.text.edit import Edit, Hunk, Lines
from ghostfill.grammars.text.tokens import differences, tokenize

_PATTERNS = ("*.py", "*.js", "*.ts", "*.go", "*.rs")
_HEADER = re.compile(r"(?m)^\+\+\+ b/(.*)$|^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_MOST_HUNKS, _MOST_LINES, _LONGEST_FILE = 16, 4, 2000


class Order(StrEnum):
    # Whole hunks, from the top of the file to its bottom.
    DOWNWARDS = "downwards"
    # From any place, line by line and sometimes word by word, to the bottom and on from the top.
    WRAPPING = "wrapping"


@dataclass(frozen=True)
class Case:
    path: str
    before: Lines
    hunks: tuple[Hunk, ...]
    after: Lines


@dataclass(frozen=True)
class Moment:
    path: str
    snapshot: Snapshot
    lines: Lines
    final: Lines

    @property
    def is_finished(self) -> bool:
        return self.lines == self.final

    def is_right(self, edit: Hunk) -> bool:
        """Whether the commit makes the edit too, at that place."""
        is_wanted = _changes(edit.old, edit.new) <= self._left
        return (
            is_wanted and _changes(edit.apply(self.lines), self.final).total() < self._left.total()
        )

    @cached_property
    def _left(self) -> Counter[tuple[bool, str]]:
        return _changes(self.lines, self.final)


def draw(repository: Path, count: int, seed: int) -> list[Case]:
    """One changed file from each of `count` commits, or from all that have one."""
    rng = random.Random(seed)
    files = (
        list(filter(None, changed_files(repository, e))) for e in shuffled_commits(repository, rng)
    )
    return list(islice(filter(None, (rng.choice(each)() for each in files if each)), count))


def shuffled_commits(repository: Path, rng: random.Random) -> list[str]:
    commits = git(repository, "rev-list", "--no-merges", "--min-parents=1", "HEAD").decode().split()
    rng.shuffle(commits)
    return commits


def moments(case: Case, order: Order, document: Document | None = None) -> Iterator[Moment]:
    steps, rng = list(case.hunks), random.Random(str(case.hunks))
    if order is Order.WRAPPING:
        steps = [part for each in steps for part in _by_lines(each)]
        first = rng.randrange(len(steps))
        steps = steps[first:] + steps[:first]
        steps[:0] = _first_word_of(steps[0])
    document = document or Document("\n".join(case.before), key=case.path)
    made = dict[tuple[int, int], Hunk]()
    for step in steps:
        made[step.start, step.end] = step
        lines = _applied(case.before, list(made.values()))
        document.apply(Edit(0, document.text, "\n".join(lines)))
        yield Moment(case.path, document.snapshot(), lines, case.after)


def changed_files(repository: Path, commit: str) -> list[Callable[[], Case | None] | None]:
    """For each source file, a function that reads its case. None if its changes are large."""
    options = ("-p", "-U0", "--diff-filter=M", commit, "--", *_PATTERNS)
    spans: dict[str, list[tuple[range, range]]] = {}
    for found in _HEADER.finditer(git(repository, "diff-tree", *options).decode("latin-1")):
        if found[1]:
            hunks = spans[found[1]] = []
        else:
            hunks.append((_lines(found[2], found[3]), _lines(found[4], found[5])))
    small = {
        e
        for e, hunks in spans.items()
        if 0 < len(hunks) <= _MOST_HUNKS and all(_is_small(*h) for h in hunks)
    }
    return [partial(_case, repository, commit, e, spans[e]) if e in small else None for e in spans]


def _case(
    repository: Path, commit: str, path: str, spans: list[tuple[range, range]]
) -> Case | None:
    old, new = (git(repository, "show", f"{commit}{each}:{path}") for each in ("^", ""))
    if not (old + new).isascii() or b"\r" in old + new or old.count(b"\n") > _LONGEST_FILE:
        return None
    before, after = (tuple(each.decode().split("\n")) for each in (old, new))
    edits = [Edit(a.start, before[a.start : a.stop], after[b.start : b.stop]) for a, b in spans]
    is_sound = _applied(before, edits) == after and old.split() != new.split()
    return Case(path, before, tuple(edits), after) if is_sound else None


def _is_small(old: range, new: range) -> bool:
    """A run of lines that are each changed is many small edits."""
    return max(len(old), len(new)) <= (_MOST_HUNKS if len(old) == len(new) else _MOST_LINES)


def _lines(first: str, count: str | None) -> range:
    """Git counts from 1, and gives an empty range the number of the line above it."""
    size = 1 if count is None else int(count)
    return range(start := int(first) - bool(size), start + size)


def _applied(lines: Lines, edits: list[Hunk]) -> Lines:
    for each in sorted(edits, key=lambda each: -each.start):
        lines = each.apply(lines)
    return lines


def _by_lines(hunk: Hunk) -> list[Hunk]:
    if len(hunk.new) != len(hunk.old):
        return [hunk]
    return [Edit(hunk.start + at, (old,), (hunk.new[at],)) for at, old in enumerate(hunk.old)]


def _first_word_of(step: Hunk) -> list[Hunk]:
    """If the step replaces a word several times in a line: one that replaces only the first."""
    old, new = tokenize("".join(step.old)), tokenize("".join(step.new))
    found = differences(old, new)
    kinds = {(old[each.start : each.end], new[each.new_start : each.new_end]) for each in found}
    if len(found) < 2 or len(kinds) > 1 or not len(step.new) == len(step.old) == 1:
        return []
    return [replace(step, new=("".join(new[: found[0].new_end] + old[found[0].end :]),))]


def _changes(old: Lines, new: Lines) -> Counter[tuple[bool, str]]:
    edit = Edit(0, old, new).narrowed()
    old, new, found = edit.old, edit.new, Counter[tuple[bool, str]]()
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag != "equal":
            found.update([(False, each) for each in old[i:j]] + [(True, each) for each in new[k:m]])
    return found
