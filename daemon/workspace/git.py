"""Running git on a repository that may not be trustworthy."""

import os
import sys

# A repository's own config could otherwise make git run a program, or fetch.
_OPTIONS = ("-c", "core.fsmonitor=false", "-c", "protocol.allow=never")
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def git_command(*arguments: str | bytes) -> tuple[str | bytes, ...]:
    """With git's full path, or a repository's own `git` could be run.

    Windows searches the working folder, in `shutil.which` too, and so does a relative `PATH`.
    """
    name = "git.exe" if sys.platform == "win32" else "git"
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if os.path.isfile(path := os.path.join(folder, name)) and os.access(path, os.X_OK):
            return path, *_OPTIONS, *arguments
    raise FileNotFoundError("git is not on the PATH")


def git_environment() -> dict[str, str]:
    """An editor that git started, as for a commit message, passes on another repository's."""
    return {name: value for name, value in os.environ.items() if name not in _OF_ONE_REPOSITORY}
