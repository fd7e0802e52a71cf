"""Reading a misspelt privacy setting in the safe way."""

import difflib
from collections.abc import Iterator, Mapping
from typing import Any

# A near miss of one of these turns it off, whatever its own value.
_SWITCHES = ("log_code", "workspace_context")
# A near miss of one of these counts as the setting itself.
_LISTS = ("secret_files", "disabled_languages")
_OTHERS = ("api_key", "paused")
_NAMES = (*_SWITCHES, *_LISTS, *_OTHERS)
_SIMILARITY = 0.8


def flattened(table: Mapping[str, Any], within: str = "") -> Iterator[tuple[str, Any]]:
    """Each value, with its dotted name."""
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from flattened(value, f"{within}{name}.")
        else:
            yield within + name, value


def privacy_setting_near(name: str) -> str | None:
    """`[log] code` and `[ghostfill] log_code` are both near `log_code`."""
    for spelling in (name, name.rpartition(".")[2]):
        plain = spelling.lower().replace("-", "_").replace(".", "_")
        if near := difflib.get_close_matches(plain, _NAMES, 1, _SIMILARITY):
            return near[0]
    return None


def fail_closed(values: dict[str, Any], setting: str, value: Any) -> str:
    """Change `values` for a near miss of `setting`, and say how."""
    if setting in _SWITCHES:
        values[setting] = False
        return f"Until that is corrected, {setting} is off."
    if setting in _LISTS:
        values[setting] = [*_listed(values.get(setting, [])), *_listed(value)]
    elif not values.get(setting):
        values[setting] = value
    return f"It is taken for {setting}."


def split_names(value: object) -> object:
    """A list may be given as one text, as it must be in a variable."""
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _listed(value: object) -> list[Any]:
    names = split_names(value)
    return names if isinstance(names, list) else [names]
