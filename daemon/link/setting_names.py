"""Reading settings as people write them: misspelt, inside a table, or with a list as one text."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from typing import Any

_SIMILARITY = 0.8


def flattened(table: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, Any]]:
    """Each value, with its dotted name."""
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{within}{name}.")
        else:
            yield within + name, value


def setting_near(name: str, names: Collection[str]) -> str | None:
    """`[log] code` and `[ghostfill] log_code` are both near `log_code`."""
    for spelling in (name, name.rpartition(".")[2]):
        plain = spelling.lower().replace("-", "_").replace(".", "_")
        if near := difflib.get_close_matches(plain, names, 1, _SIMILARITY):
            return near[0]
    return None


def split_names(value: object) -> object:
    """A list may be given as one text, as it must be in a variable."""
    return value.replace(",", " ").split() if isinstance(value, str) else value
