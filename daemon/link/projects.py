"""A project's own `.ghostfill.toml`. It may come from anybody, so it can only restrict."""

import os
import re
import stat
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from ghostfill.daemon.link import globs
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.preferences import NO_PROJECT, Controls, ProjectRules
from ghostfill.daemon.link.setting_names import flattened, setting_near, split_names
from ghostfill.daemon.link.text_files import read_toml

PROJECT_FILE = ".ghostfill.toml"
# The one value that a project may give each of these.
_SWITCHES = {
    "paused": True,
    "manual_only": True,
    "next_edit": False,
    "workspace_context": False,
    "log_code": False,
}
_PATTERNS = ("exclude", "secret_files")
_NAMES = (*_SWITCHES, *_PATTERNS, "disabled_languages", *Controls.__struct_fields__)
_LARGEST_BYTES, _MOST_PATTERNS, _LONGEST_PATTERN, _MOST_PROBLEMS = 32_000, 1000, 500, 5


@dataclass(eq=False)
class _ProjectFile:
    path: Path
    switches: dict[str, bool] = field(default_factory=dict)
    patterns: list[str] = field(default_factory=list)
    languages: list[str] = field(default_factory=list)
    controls: Controls = field(default_factory=Controls)
    problems: list[str] = field(default_factory=list)


def project_of(path: str | None) -> ProjectRules:
    """For a file on this machine, which need not exist. A link's target counts too."""
    if not (path and os.path.isabs(path) and path.isprintable()):
        return NO_PROJECT
    names = dict.fromkeys((os.path.realpath(path), os.path.normpath(path)))
    found = tuple((each, name) for name in names for each in _files_above(name))
    return _merged(found) if found else NO_PROJECT


def _files_above(path: str) -> list[_ProjectFile]:
    """The outermost first."""
    found = []
    while path != (path := os.path.dirname(path)):
        try:
            status = os.stat(file := os.path.join(path, PROJECT_FILE))
        except (OSError, ValueError):
            continue
        changed_at = status.st_mtime_ns, status.st_ctime_ns
        found.append(_read(file, status.st_mode, status.st_size, changed_at))
    return found[::-1]


@lru_cache(maxsize=1024)
def _merged(files: tuple[tuple[_ProjectFile, str], ...]) -> ProjectRules:
    """Each comes with the path that it is asked about."""
    switches: dict[str, Any] = {}
    controls, is_excluded = Controls(), False
    for each, path in files:
        switches |= each.switches
        controls, parts = each.controls.over(controls), Path(path).relative_to(each.path.parent)
        is_excluded |= any(globs.matches(pattern, parts.parts) for pattern in each.patterns)
    return ProjectRules(
        is_excluded,
        disabled_languages=tuple(name for each, _ in files for name in each.languages),
        controls=controls,
        problems=tuple(dict.fromkeys(_report(each) for each, _ in files if each.problems)),
        **switches,
    )


@lru_cache(maxsize=64)
def _read(path: str, mode: int, size: int, _changed_at: object) -> _ProjectFile:
    file = _ProjectFile(Path(path))
    try:
        if not stat.S_ISREG(mode) or size > _LARGEST_BYTES:
            raise UserError(f"It is not a plain file of at most {_LARGEST_BYTES:,} bytes")
        for name, value in flattened(read_toml(file.path)):
            _set(file, name, value)
    except (UserError, RecursionError) as error:
        # It may have been meant to exclude anything.
        cause = str(error).replace(path, "It").rstrip(".")
        file.problems.insert(0, f"{cause}. Until that is corrected, its folder is excluded.")
        file.patterns = ["*"]
    return file


def _set(file: _ProjectFile, given: str, value: object) -> None:
    shown = f"`{given}`" if re.fullmatch(r"[\w.-]{1,40}", given) else "A setting"
    if (name := setting_near(given, _NAMES)) is None:
        file.problems.append(f"{shown} is refused: a project cannot set it.")
    elif refusal := _take(file, name, value):
        file.problems.append(f"{shown} is refused: {refusal}.")
    elif name != given:
        file.problems.append(f"{shown} is taken for `{name}`.")


def _take(file: _ProjectFile, name: str, value: object) -> str | None:
    """Returns the reason if the value is refused."""
    if name in _SWITCHES:
        only = str(_SWITCHES[name]).lower()
        if str(value).lower() != only:
            return f"a project can only set {name} = {only}"
        file.switches[name] = _SWITCHES[name]
    elif name in _PATTERNS:
        listed = [value, *value.split(",")] if isinstance(value, str) else value
        patterns = [each for each in _texts(name, listed) if each.strip()]
        expanded = (each for pattern in patterns for each in globs.expand_braces(pattern))
        file.patterns += islice(expanded, _MOST_PATTERNS + 1)
        if len(file.patterns) > _MOST_PATTERNS:
            raise UserError(f"It has over {_MOST_PATTERNS:,} patterns")
        if any(each.startswith("!") for each in patterns):
            file.problems.append(f"`{name}` takes no exceptions with `!`.")
    elif name == "disabled_languages":
        file.languages += _texts(name, split_names(value))
    else:
        try:
            file.controls = file.controls.with_value(name, value)
        except UserError as error:
            return str(error)
    return None


def _texts(name: str, value: object) -> list[str]:
    if not (isinstance(value, list) and all(isinstance(each, str) for each in value)):
        raise UserError(f"`{name}` is not a list of texts")
    if any(len(each) > _LONGEST_PATTERN for each in value):
        raise UserError(f"`{name}` has a text of over {_LONGEST_PATTERN} characters")
    return value


def _report(file: _ProjectFile) -> str:
    more = len(file.problems) - _MOST_PROBLEMS
    text = f"{file.path}: {' '.join(file.problems[:_MOST_PROBLEMS])}"
    text += f" And {more} more." * (more > 0)
    # VS Code would turn `[text](command:...)` in a message into a button.
    return "".join(each if each.isprintable() else " " for each in text).replace("](", "] (")
