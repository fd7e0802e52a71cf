"""Blocks of lines that commits added, drawn at random from git repositories."""

import io
import random
import re
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from ghostfill.grammars.automaton import scan
from ghostfill.grammars.language import RegionKind, detect_language

_PATTERNS = ("*.py", "*.js", "*.ts", "*.go", "*.rs")
_LINES = range(5, 15)
_LONGEST_LINE = 100
_MOST_OTHER_FILES = 8
_INSERTION = re.compile(r"(?m)^\+\+\+ b/(.*)$|^@@ -\d+,0 \+(\d+),(\d+) @@")


@dataclass(frozen=True)
class Case:
    repository: Path
    commit: str
    path: str
    above: str
    block: str
    below: str
    # In the block: each opener's offset and its closer's, innermost first.
    pairs: tuple[tuple[int, int], ...]

    @property
    def language(self) -> str:
        return detect_language(None, self.path).name

    def auto_closed(self, cursor: int) -> str:
        """What an editor has put right of the cursor. Enter moves a lone closer down a line."""
        text = ""
        for opener, closer in self.pairs:
            if opener < cursor <= closer:
                own_line = re.search(r"\n[ \t]*\Z", self.block[cursor:closer])
                has_moved = own_line and "\n" in self.block[opener:cursor]
                text += (own_line[0] if has_moved else "") + self.block[closer]
        return text


def git(repository: Path, *arguments: str) -> bytes:
    return subprocess.run(["git", "-C", repository, *arguments], capture_output=True).stdout


def names_in(case: Case) -> set[str]:
    """Every word in the repository, once the commit is made."""
    return set(git(case.repository, "grep", "-hoIE", r"\w+", case.commit).decode("latin-1").split())


def other_changes(case: Case) -> dict[str, str]:
    """The commit's other source files, as it leaves them."""
    options = ("-r", "-z", "--name-only", "--no-commit-id", "--diff-filter=M", case.commit)
    paths = git(case.repository, "diff-tree", *options, "--", *_PATTERNS).decode().split("\0")
    return {
        path: git(case.repository, "show", f"{case.commit}:{path}").decode(errors="replace")
        for path in paths[:_MOST_OTHER_FILES]
        if path not in ("", case.path)
    }


@contextmanager
def workspace_of(case: Case) -> Iterator[Path]:
    """A folder with the files as they were before the commit."""
    archive = io.BytesIO(git(case.repository, "archive", f"{case.commit}^"))
    with tempfile.TemporaryDirectory() as root, tarfile.open(fileobj=archive) as files:
        files.extractall(root, [each for each in files if each.isfile()], filter="data")
        yield Path(root)


def draw(repositories: list[Path], count: int, seed: int) -> list[Case]:
    """From each repository in turn, and at most one from a commit."""
    sources = [_cases_in(each, random.Random(seed)) for each in repositories]
    cases = [next(each, None) for each in islice(cycle(sources), count)]
    if None in cases:
        raise SystemExit(f"These repositories do not hold {count} cases. Is each a full clone?")
    return cases


def _cases_in(repository: Path, rng: random.Random) -> Iterator[Case]:
    commits = git(repository, "rev-list", "--no-merges", "--min-parents=1", "HEAD").decode().split()
    rng.shuffle(commits)
    for commit in commits:
        options = ("-p", "-U0", "--diff-filter=M", commit, "--", *_PATTERNS)
        path, spans = "", []
        for found in _INSERTION.finditer(git(repository, "diff-tree", *options).decode("latin-1")):
            path = found[1] or path
            if not found[1] and int(found[3]) in _LINES:
                spans.append((path, int(found[2]) - 1, int(found[3])))
        if spans and (case := _case(repository, commit, *rng.choice(spans))):
            yield case


def _case(repository: Path, commit: str, path: str, first: int, count: int) -> Case | None:
    source = git(repository, "show", f"{commit}:{path}")
    if not source.isascii() or b"\r" in source:
        return None
    lines = source.decode().split("\n")
    added = "\n".join(lines[first : first + count])
    block = added.strip("\n")
    start = sum(len(each) + 1 for each in lines[:first]) + added.index(block)
    closed = []
    found = scan(detect_language(None, path), (), block.encode() + b"\n", closed)
    prose = sum(end - frame.at for frame, end in closed if not frame.region.holds_code)
    is_code = prose < 0.4 * len(block) and max(map(len, block.split("\n"))) <= _LONGEST_LINE
    if found.stack or found.faults or not is_code or '"""' in block:
        return None
    pairs = tuple((f.at, end - 1) for f, end in closed if f.region.kind is not RegionKind.COMMENT)
    text = source.decode()
    return Case(repository, commit, path, text[:start], block, text[start + len(block) :], pairs)
