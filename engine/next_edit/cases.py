"""Renaming inside names of any style: with `user` go `getUser`, `user_id` and `MAX_USERS`."""

import re
from collections.abc import Sequence

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


def parts_of(name: str) -> tuple[str, ...]:
    return tuple(each.lower() for each in _PART.findall(name))


def renamed(name: str, old: Sequence[str], new: Sequence[str]) -> str:
    """`name` with the parts `new` in place of the parts `old`, in the style of `name`."""
    found, parts = list(_PART.finditer(name)), parts_of(name)
    for at in range(len(parts) - len(old) + 1 if old and new else 0):
        *inner, last = parts[at : at + len(old)]
        if inner == list(old[:-1]) and last in (old[-1], old[-1] + "s"):
            start, end = found[at].start(), found[at + len(old) - 1].end()
            wanted = [*new[:-1], new[-1] + last.removeprefix(old[-1])]
            return name[:start] + _styled(wanted, name[start:end], name) + name[end:]
    return name


def _styled(parts: Sequence[str], replaced: str, name: str) -> str:
    if replaced.isupper() and len(replaced) > 1 and name.isupper():
        return "_".join(parts).upper()
    if replaced[0].isupper():
        return "".join(each.capitalize() for each in parts)
    if name.islower():
        return "_".join(parts)
    return parts[0] + "".join(each.capitalize() for each in parts[1:])
