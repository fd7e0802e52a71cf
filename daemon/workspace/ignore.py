"""Which files git ignores. In a repository git itself is asked, since only it knows every rule."""

import contextlib
import os
import re
import subprocess
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from ghostfill.daemon.workspace.git import git_command, git_environment

_CHECK = ("check-ignore", "--stdin", "-z", "--no-index", "--verbose", "--non-matching")
_TRACKED = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")


class IgnoreRules:
    """Paths are relative to the root, with forward slashes. Folder paths end in one."""

    def __init__(self, root: Path, on_problem: Callable[[str], None]) -> None:
        self._root = root
        self._on_problem = on_problem
        self._texts: dict[str, str] = {}
        self._patterns: dict[str, GitIgnoreSpec] = {}
        # The top of the repository that each folder is in.
        self._tops: dict[str, Path | None] = {}
        self._refusing: set[Path] = set()
        self._git: _Git | None = None

    def note_folder(self, folder: str, rules: str) -> bool:
        """`rules` is the text of its ignore files. Returns whether its rules have changed."""
        earlier, path = (self._texts.get(folder), self._tops.get(folder)), self._root / folder
        top = next(filter(_is_repository, (path, *path.parents)), None)
        self._texts[folder], self._tops[folder] = rules, top
        self._patterns.pop(folder, None)
        if rules and top is None:
            self._patterns[folder] = _compiled(rules.splitlines())
        return earlier != (rules, top)

    def refresh(self) -> None:
        """Git reads its rules once, so it is started anew."""
        if self._git:
            self._git.close()
        self._git = None

    def refresh_ahead(self) -> None:
        """Like `refresh`, but git starts now, while the caller does other work."""
        top = self._git.top if self._git else None
        self.refresh()
        with contextlib.suppress(OSError):
            self._git = _Git(top) if top else None

    def ignores(self, path: str) -> bool:
        """If git cannot tell, everything counts as ignored."""
        top = self._tops.get(path[: path.rfind("/", 0, -1) + 1])
        if top is None:
            return self._matches(path)
        try:
            if self._git is None or self._git.top != top:
                self.refresh()
                self._git = _Git(top)
            return self._git.ignores(os.fsencode((self._root / path).relative_to(top).as_posix()))
        except (OSError, subprocess.CalledProcessError):
            self.refresh()
            if top not in self._refusing:
                self._refusing.add(top)
                self._on_problem(
                    f"{top} is not indexed, because git cannot say which of its files are ignored. "
                    f"Run `git status` there to see why."
                )
            return True

    def _matches(self, path: str) -> bool:
        """Outside a repository, apply the nearest `.gitignore` that has a matching rule."""
        end = len(path) - 1
        while end >= 0:
            end = path.rfind("/", 0, end)
            if patterns := self._patterns.get(path[: end + 1]):
                verdict = patterns.check_file(path[end + 1 :]).include
                if verdict is not None:
                    return verdict
        return False


class _Git:
    def __init__(self, top: Path) -> None:
        self.top = top
        self._process = subprocess.Popen(
            git_command(*_CHECK),
            bufsize=0,
            cwd=top,
            env=git_environment() | {"GIT_FLUSH": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def ignores(self, path: bytes) -> bool:
        assert self._process.stdin is not None and self._process.stdout is not None
        # Without `./`, a leading colon would be taken for an option of the path.
        self._process.stdin.write(b"./%b\0" % path)
        reply = b""
        while reply.count(b"\0") < 4:
            if not (part := self._process.stdout.read(4096)):
                raise BrokenPipeError
            reply += part
        _source, _line, pattern, *_ = reply.split(b"\0")
        return pattern[:1] not in (b"", b"!") and path not in self._tracked

    def close(self) -> None:
        self._process.communicate()

    @cached_property
    def _tracked(self) -> set[bytes]:
        """Files that were added although a rule names them, and their folders.

        `check-ignore` would know, but it searches the whole index for each path.
        """
        listing = subprocess.run(
            git_command(*_TRACKED),
            cwd=self.top,
            env=git_environment(),
            capture_output=True,
            check=True,
        )
        paths = listing.stdout.split(b"\0")
        return {each[: end.start()] for each in paths for end in re.finditer(rb"/|\Z", each)}


def _is_repository(folder: Path) -> bool:
    # In a linked worktree or a submodule, `.git` is a file.
    return os.path.isfile(folder / ".git") or os.path.lexists(folder / ".git/HEAD")


def _compiled(lines: list[str]) -> GitIgnoreSpec:
    """Compile ignore patterns, skipping invalid ones as git does."""
    try:
        return GitIgnoreSpec.from_lines(lines)
    except (ValueError, re.error):
        if len(lines) == 1:
            return GitIgnoreSpec([])
        return GitIgnoreSpec([each for line in lines for each in _compiled([line]).patterns])
