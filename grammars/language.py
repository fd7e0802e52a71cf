"""Languages, read from the declarative files in `languages/`."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any

PAIRS = {b"(": b")", b"[": b"]", b"{": b"}"}
_UNKNOWN = "unknown"


class Kind(StrEnum):
    BRACKET = "bracket"
    CODE = "code"  # code inside a string, such as an interpolation
    STRING = "string"
    COMMENT = "comment"


@dataclass(frozen=True, eq=False)
class Region:
    """A stretch of text between two delimiters. docs/languages.md explains the fields."""

    kind: Kind
    open: re.Pattern[bytes] | None = None
    close: bytes | None = None
    after: re.Pattern[bytes] | None = None
    skip: bytes | None = None
    contains: tuple[str, ...] = ()
    becomes: tuple[bytes, str] | None = None
    multiline: bool = True

    @property
    def holds_code(self) -> bool:
        return self.kind in (Kind.BRACKET, Kind.CODE)


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    ids: tuple[str, ...]
    extensions: tuple[str, ...]
    grammar: str | None
    functions: frozenset[str]
    continuation: re.Pattern[bytes] | None
    code: tuple[str, ...]
    skip: bytes | None
    regions: Mapping[str, Region]
    is_prose: bool

    @property
    def is_known(self) -> bool:
        """Whether its strings and comments are described, so that brackets can be enforced."""
        return self.grammar is not None


def detect_language(language_id: str | None, filepath: str | None) -> Language:
    """The editor's id decides; the file's extension counts only where there is no id."""
    languages = _languages()
    wanted = (language_id or _UNKNOWN).lower()
    extension = PurePosixPath(filepath or "").suffix.lower()
    by_id = next((each for each in languages.values() if wanted in each.ids), None)
    by_name = next((each for each in languages.values() if extension in each.extensions), None)
    # Some editors call a .tsx file "typescript".
    if by_id and by_name and (by_id.name, by_name.name) == ("typescript", "tsx"):
        return by_name
    return by_id or (by_name if wanted == _UNKNOWN else None) or languages[_UNKNOWN]


@cache
def _languages() -> dict[str, Language]:
    tables = {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text(encoding="utf-8"))
        for file in files("ghostfill.grammars").joinpath("languages").iterdir()
        if file.name.endswith(".toml")
    }
    return {
        name: _language(name, tables[table["extends"]] | table if "extends" in table else table)
        for name, table in tables.items()
    }


def _language(name: str, table: dict[str, Any]) -> Language:
    patterns = table.get("patterns", {})
    brackets = {
        opener.decode(): Region(Kind.BRACKET, re.compile(re.escape(opener)), re.escape(closer))
        for opener, closer in PAIRS.items()
    }
    regions = {key: _region(value, patterns) for key, value in table["regions"].items()}
    return Language(
        name=name,
        ids=tuple(table.get("ids", ())),
        extensions=tuple(table.get("extensions", ())),
        grammar=table.get("grammar"),
        functions=frozenset(table.get("functions", ())),
        continuation=_compiled(table.get("continuation")),
        code=(*table["code"], *brackets),
        skip=_encoded(table.get("skip")),
        regions=regions | brackets,
        is_prose=table.get("prose", False),
    )


def _region(table: dict[str, Any], patterns: dict[str, str]) -> Region:
    becomes = table.get("becomes")
    return Region(
        kind=Kind(table.get("kind", "string")),
        open=_compiled(table.get("open")),
        close=_encoded(table.get("close")),
        after=_compiled(patterns[table["after"]]) if "after" in table else None,
        skip=_encoded(table.get("skip")),
        contains=tuple(table.get("contains", ())),
        becomes=(becomes["at"].encode(), becomes["region"]) if becomes else None,
        multiline=table.get("multiline", False),
    )


def _encoded(pattern: str | None) -> bytes | None:
    return None if pattern is None else pattern.encode()


def _compiled(pattern: str | None) -> re.Pattern[bytes] | None:
    return None if pattern is None else re.compile(pattern.encode())
