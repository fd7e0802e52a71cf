"""Reading a misspelt privacy setting in the safe way."""

from typing import Any

from ghostfill.daemon.link.setting_names import setting_near, split_names

# A near miss of one of these turns it off, whatever its own value.
_SWITCHES = ("log_code", "workspace_context")
# A near miss of one of these counts as the setting itself.
_LISTS = ("secret_files", "disabled_languages")
_OTHERS = ("api_key", "paused")
_NAMES = (*_SWITCHES, *_LISTS, *_OTHERS)


def privacy_setting_near(name: str) -> str | None:
    return setting_near(name, _NAMES)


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


def _listed(value: object) -> list[Any]:
    names = split_names(value)
    return names if isinstance(names, list) else [names]
