"""What a commit message is written from: the staged diff, and the latest commits."""

import contextlib
import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ghostfill.daemon.workspace.git import git_command, git_environment

_COMMITS, _NAMES_OF_A_COMMIT = 5, 3
_MOST_FILES, _LINES_OF_A_FILE, _LINE_CHARACTERS = 12, 40, 160
_LIMIT_S = 5
# Nothing in a repository's config may run a program, or bring in a submodule's files.
_DIFF = ("diff", "--cached", "-M", "--no-ext-diff", "--no-textconv", "--submodule=short")
_PLAIN = ("--no-color", "--no-relative", "--src-prefix=a/", "--dst-prefix=b/")
_HEADERS = ("index ", "--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")


@dataclass(frozen=True)
class Commit:
    subject: str
    files: tuple[str, ...]


@dataclass(frozen=True)
class Staged:
    # Oldest first.
    history: tuple[Commit, ...] = ()
    files: tuple[str, ...] = ()
    diff: str = ""


def staged_for_message(message: Path, is_private: Callable[[Path], bool]) -> Staged:
    """For the file that `git commit` has opened, which lies in the repository's git folder."""
    folder = message.parent
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        # `git commit PATH` and `git commit -a` stage in an index of their own.
        indexes = (*folder.glob("next-index-*.lock"), folder / "index.lock")
        index = max(filter(Path.exists, indexes), key=_index_rank, default=None)
        return _read(_Repository(_work_tree_of(folder), index), is_private)
    return Staged()


def staged_in(work_tree: Path, is_private: Callable[[Path], bool]) -> Staged:
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        return _read(_Repository(work_tree), is_private)
    return Staged()


@dataclass(frozen=True)
class _Repository:
    top: Path
    index: Path | None = None

    def run(self, *arguments: str | bytes, given: bytes = b"", may_fail: bool = False) -> bytes:
        """With `may_fail`, an exit status of 1 is no error."""
        variables = git_environment() | ({"GIT_INDEX_FILE": str(self.index)} if self.index else {})
        ran = subprocess.run(
            git_command(*arguments),
            cwd=self.top,
            env=variables,
            input=given,
            capture_output=True,
            timeout=_LIMIT_S,
        )
        if ran.returncode != may_fail:
            ran.check_returncode()
        return ran.stdout


def _index_rank(index: Path) -> tuple[bool, float]:
    return index.name != "index.lock", index.stat().st_mtime


def _work_tree_of(folder: Path) -> Path:
    if folder.name == ".git":
        return folder.parent
    # A linked worktree's folder has this file, and a submodule's has the setting.
    if (link := folder / "gitdir").exists():
        return (folder / os.fsdecode(link.read_bytes().strip())).parent
    return folder / os.fsdecode(_Repository(folder).run("config", "core.worktree").strip())


def _read(repository: _Repository, is_private: Callable[[Path], bool]) -> Staged:
    changes, log = list(_changes(repository)), list(_log(repository))
    # A file that was added by force, or is being taken out of git, counts as ignored too.
    groups = (*changes, *(paths for _, paths in log))
    listed = b"".join(b"./%b\0" % path for each in groups for path in each)
    check = ("check-ignore", "--no-index", "--stdin", "-z")
    ignored = set(repository.run(*check, given=listed, may_fail=True).split(b"\0"))

    def is_shown(path: bytes) -> bool:
        return not (b"./" + path in ignored or is_private(repository.top / os.fsdecode(path)))

    def names(paths: Iterable[bytes]) -> tuple[str, ...]:
        return tuple(map(_line, filter(is_shown, paths)))[:_NAMES_OF_A_COMMIT]

    shown = list(islice((each for each in changes if all(map(is_shown, each))), _MOST_FILES))
    return Staged(
        tuple(Commit(_line(subject), names(paths)) for subject, paths in log),
        names(each[-1] for each in shown),
        "".join(_diff_of(repository, each) for each in shown),
    )


def _line(text: bytes) -> str:
    return " ".join(text.decode(errors="replace").split())[:_LINE_CHARACTERS]


def _log(repository: _Repository) -> Iterator[tuple[bytes, list[bytes]]]:
    """The latest commits' subjects, each with its first paths."""
    plain = ("--no-merges", "--no-show-signature", "--no-renames", "--ignore-missing", "--reverse")
    listing = ("--name-only", "-z", "--format=%x00%x00%s", f"-{_COMMITS}", "HEAD", "--")
    for entry in repository.run("log", *plain, *listing).split(b"\0\0")[1:]:
        subject, *paths = (each.strip(b"\n") for each in entry.strip(b"\0").split(b"\0"))
        if subject:
            yield subject, [each for each in paths if each][:_MOST_FILES]


def _changes(repository: _Repository) -> Iterator[tuple[bytes, ...]]:
    """Each staged file's path, or both of a renamed one's."""
    fields = iter(repository.run(*_DIFF, *_PLAIN, "--name-status", "-z").split(b"\0")[:-1])
    for status in fields:
        yield (next(fields), next(fields)) if status.startswith(b"R") else (next(fields),)


def _diff_of(repository: _Repository, paths: tuple[bytes, ...]) -> str:
    """Only the changed lines, since a CPU's prompt has room for few."""
    # A path that used to be a folder would also match the files that were in it.
    literal = [b":(literal)" + each for each in paths]
    inside = [b":(exclude,literal)" + each + b"/" for each in paths]
    text = repository.run(*_DIFF, *_PLAIN, "-U0", "--", *literal, *inside).decode(errors="replace")
    lines = (e for e in text.split("\n")[: 2 * _LINES_OF_A_FILE] if not e.startswith(_HEADERS))
    kept = [each.rstrip()[:_LINE_CHARACTERS] for each in lines if each.strip("+- \t\r")]
    return "".join(f"{each}\n" for each in kept[:_LINES_OF_A_FILE])
