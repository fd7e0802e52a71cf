"""Patterns for paths, as in `.gitignore`.

pathspec's regular expressions can backtrack for minutes on a pattern from a stranger.
"""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

_ALTERNATIVES = re.compile(r"\{([^{},]*(?:,[^{},]*)+)\}")


def expand_braces(pattern: str) -> Iterator[str]:
    """`*.{c,h}` gives `*.c` and `*.h`."""
    if found := _ALTERNATIVES.search(pattern):
        for each in found[1].split(","):
            yield from expand_braces(pattern[: found.start()] + each + pattern[found.end() :])
    else:
        yield pattern


def with_slashes(pattern: str) -> str:
    """A backslash escapes a space or a leading mark, and otherwise parts a Windows path."""
    return re.sub(r"\\(?=[ #!])", "", pattern).replace("\\", "/").replace("[^", "[!")


def matches(pattern: str, parts: Sequence[str]) -> bool:
    """Whether it names the path with these parts, or a folder above it, in any letter case."""
    glob = with_slashes(pattern.strip()).lower().rstrip("/")
    steps = [each for each in glob.split("/") if each not in ("", ".")]
    reached = {0}
    for step in steps if "/" in glob or glob == "." else ("**", glob):
        if step == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            left = (at for at in reached if at < len(parts))
            # A folder such as `[id]` is also meant as it is written.
            reached = {at + 1 for at in left if _is_named(parts[at].lower(), step)}
        if not reached:
            return False
    return True


def _is_named(name: str, step: str) -> bool:
    return name == step or fnmatchcase(name, step)
