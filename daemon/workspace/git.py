"""Running git on a repository that may not be trustworthy."""

import os

# A repository's own config could otherwise make git run a program, or fetch.
GIT = ("git", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never")
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")


def git_environment() -> dict[str, str]:
    """An editor that git started, as for a commit message, passes on another repository's."""
    return {name: value for name, value in os.environ.items() if name not in _OF_ONE_REPOSITORY}
