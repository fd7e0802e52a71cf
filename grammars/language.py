"""This module loads the language definitions in `languages/` and detects a file's language."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import PureWindowsPath
from typing import Any

PAIRS = {b"(": b")", b"[": b"]", b"{": b"}"}
CLOSERS = tuple(PAIRS.values())
# HTML's elements that have no end tag.
VOID_TAGS = frozenset(b"area base br col embed hr img input link meta source track wbr".split())
_UNKNOWN = "unknown"
# The last two are modes of Emacs that serve many kinds of file.
_NO_LANGUAGE = (_UNKNOWN, "plaintext", "text", "fundamental", "web")
_DIALECTS = (("typescript", "typescriptreact"), ("json", "jsonc"))
_SHEBANG = re.compile(r"#! *\S*/(?:env +(?:-\S+ +)*)?([A-Za-z]+)")
_BRACKETS = {opener.decode(): closer.decode() for opener, closer in PAIRS.items()}

_Table = dict[str, Any]


class RegionKind(StrEnum):
    BRACKET = "bracket"
    CODE = "code"  # code inside a string, such as an interpolation
    BRANCH = "branch"  # a preprocessor's `#else`, which may repeat a brace of its `#if`
    STRING = "string"
    COMMENT = "comment"


class Markup(StrEnum):
    TAG = "tag"
    TEXT = "text"


@dataclass(frozen=True, eq=False)
class Region:
    """A region is text between two delimiters. docs/languages.md explains the fields."""

    kind: RegionKind
    open: re.Pattern[bytes] | None = None
    close: bytes | None = None
    after: re.Pattern[bytes] | None = None
    skip: bytes | None = None
    stray: bytes | None = None
    contains: tuple[str, ...] = ()
    becomes: tuple[bytes, str] | None = None
    multiline: bool = True
    starts_below: bool = False
    may_stay_open: bool = False
    window_start: re.Pattern[bytes] | None = None
    # Whether its text is often no deeper than its opener, so that a window may end inside it.
    is_flush: bool = False
    markup: Markup | None = None
    has_void_tags: bool = False
    closer: bytes | None = None
    is_closer_optional: bool = False
    has_free_text: bool = False
    # In an embedded language: what ends the whole embedded text, at any depth.
    exit: bytes | None = None

    @property
    def holds_code(self) -> bool:
        return self.kind in (RegionKind.BRACKET, RegionKind.CODE, RegionKind.BRANCH)


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    ids: tuple[str, ...]
    extensions: tuple[str, ...]
    filenames: tuple[str, ...]
    interpreters: tuple[str, ...]
    signs: tuple[re.Pattern[str], ...]
    base: str | None
    comment: str
    grammar: str | None
    prelude: bytes
    functions: frozenset[str]
    tags: str
    continuation: re.Pattern[bytes] | None
    code: tuple[str, ...]
    skip: bytes | None
    stray: bytes | None
    regions: Mapping[str, Region]
    splits: bool
    has_braces: bool
    has_preprocessor: bool
    is_prose: bool
    # Whether a bracket may rightly stand alone, as in `2)` or a shell's `case`.
    has_free_text: bool
    indent: bytes
    # Whether lines line up by column, so that their indentation is not ours to change.
    is_aligned: bool
    terminator: bytes
    # For each kind of header line: the keyword that ends its block, or a stand-in for its body.
    block_ends: tuple[tuple[re.Pattern[bytes], bytes], ...]
    placeholders: tuple[tuple[re.Pattern[bytes], bytes], ...]
    # For the parser: text to blank out, lines that it cannot judge, and errors that it overlooks.
    hidden: tuple[re.Pattern[bytes], ...]
    unjudged: re.Pattern[bytes] | None
    early_errors: str
    # For masking: the first line of a file's code, without which no text counts as code; what ends
    # a literal and may pass for code; and the region that a file starts in.
    first_line: re.Pattern[str] | None
    literal_end: re.Pattern[str] | None
    starts_in: str | None
    # In a notebook's cell: what starts a line that is a command to the notebook, and not code.
    magic: re.Pattern[bytes] | None = None

    @property
    def family(self) -> str:
        """The same for languages that share their imports and definitions, such as C and C++."""
        return self.base or self.name

    @property
    def is_known(self) -> bool:
        """A known language has a grammar. Any other is only held to its balance."""
        return self.grammar is not None


def detect_language(language_id: str | None, filepath: str | None, start: str = "") -> Language:
    """Detect the language by editor id, then file name, then a shebang in the text's `start`."""
    shebang = _SHEBANG.match(start)
    return _detect(language_id, filepath, shebang[1] if shebang else None)


@lru_cache(maxsize=64)
def _detect(language_id: str | None, filepath: str | None, interpreter: str | None) -> Language:
    languages = all_languages().values()
    wanted = (language_id or _UNKNOWN).lower()
    path = PureWindowsPath(filepath or "")  # takes either kind of slash
    extension, filename = path.suffix.lower(), path.name
    by_id = next((each for each in languages if wanted in each.ids), None)
    by_name = next((each for each in languages if filename in each.filenames), None)
    by_name = by_name or next((each for each in languages if extension in each.extensions), None)
    by_shebang = next((each for each in languages if interpreter in each.interpreters), None)
    # Some editors call a .tsx file "typescript", and a tsconfig.json "json".
    if by_id and by_name and (by_id.name, by_name.ids[0]) in _DIALECTS:
        return by_name
    guessed = (by_name or by_shebang) if wanted in _NO_LANGUAGE else None
    return by_id or guessed or all_languages()[_UNKNOWN]


@cache
def in_notebook(language: Language) -> Language:
    """The language as a notebook's cells have it, with commands that count as comments."""
    if (command := language.regions.get("magic")) is None:
        return language
    return replace(language, code=("magic", *language.code), magic=command.open)


@cache
def all_languages() -> dict[str, Language]:
    tables = {
        file.name.removesuffix(".toml"): tomllib.loads(file.read_text(encoding="utf-8"))
        for file in files("ghostfill.grammars").joinpath("languages").iterdir()
        if file.name.endswith(".toml")
    }
    whole = {name: _inherited(table, tables) for name, table in tables.items()}
    return {name: _language(name, table, whole) for name, table in whole.items()}


def _inherited(table: _Table, tables: dict[str, _Table]) -> _Table:
    if "extends" not in table:
        return table
    base = _inherited(tables[table["extends"]], tables)
    return base | table | {"regions": base.get("regions", {}) | table.get("regions", {})}


@cache
def _shared_regions() -> _Table:
    return tomllib.loads(files("ghostfill.grammars").joinpath("regions.toml").read_text("utf-8"))


def _regions(table: _Table, tables: dict[str, _Table]) -> dict[str, Region]:
    bracket = {"kind": "bracket", "multiline": True, "optional": table.get("free_openers", False)}
    described = _shared_regions() | table.get("regions", {})
    for opener, closer in _BRACKETS.items():
        described[opener] = bracket | {"open": re.escape(opener), "close": re.escape(closer)}
    regions: dict[str, Region] = {}
    for name, each in described.items():
        fields = _with_like(each, described)
        inner = tables[fields["embeds"]] if "embeds" in fields else table
        region = _region(fields, table.get("patterns", {}))
        is_free = (table if inner is table else fields).get("free_text", False)
        regions[name] = replace(region, has_free_text=is_free)
        if inner is not table:
            regions |= _embedded(name, regions[name], _encoded(fields.get("exit")), inner, tables)
    return regions


def _with_like(fields: _Table, described: dict[str, _Table]) -> _Table:
    return _with_like(described[fields["like"]], described) | fields if "like" in fields else fields


def _embedded(
    name: str, host: Region, exit_at: bytes | None, table: _Table, tables: dict[str, _Table]
) -> dict[str, Region]:
    """The host region, and inside it a copy of each of another language's regions."""
    code, skip = (*table["code"], *_BRACKETS), _encoded(table.get("skip"))

    def linked(region: Region) -> Region:
        inner = region.contains or (code if region.holds_code else ())
        return replace(
            region,
            contains=tuple(f"{name}/{each}" for each in inner),
            skip=region.skip or (skip if region.holds_code else None),
            becomes=region.becomes and (region.becomes[0], f"{name}/{region.becomes[1]}"),
        )

    copies = _regions(table, tables).items()
    found = {
        f"{name}/{key}": replace(linked(each), exit=exit_at, has_free_text=host.has_free_text)
        for key, each in copies
    }
    return found | {name: linked(host)}


def _language(name: str, table: _Table, tables: dict[str, _Table]) -> Language:
    return Language(
        name=table.get("name", name),
        ids=tuple(table.get("ids", ())),
        extensions=tuple(table.get("extensions", ())),
        filenames=tuple(table.get("filenames", ())),
        interpreters=tuple(table.get("interpreters", ())),
        signs=tuple(re.compile(each, re.MULTILINE) for each in table.get("signs", ())),
        base=table.get("extends"),
        comment=table.get("comment", ""),
        grammar=table.get("grammar"),
        prelude=table.get("prelude", "").encode(),
        functions=frozenset(table.get("functions", ())),
        tags=table.get("tags", ""),
        continuation=_compiled(table.get("continuation")),
        code=(*table["code"], *_BRACKETS),
        skip=_encoded(table.get("skip")),
        stray=_encoded(table.get("stray")),
        regions=_regions(table, tables),
        splits=table.get("splits", False),
        has_braces=table.get("braces", True),
        has_preprocessor=table.get("preprocessor", False),
        is_prose=table.get("prose", False),
        has_free_text=table.get("free_text", False),
        indent=table.get("indent", "    ").encode(),
        is_aligned=table.get("aligned", False),
        terminator=table.get("terminator", "").encode(),
        block_ends=_by_header(table.get("block_ends", {})),
        placeholders=_by_header(table.get("placeholders", {})),
        hidden=tuple(re.compile(each.encode()) for each in table.get("hidden", ())),
        unjudged=_compiled("|".join(table.get("unjudged", ())) or None, re.MULTILINE),
        early_errors=table.get("early_errors", ""),
        first_line=re.compile(table["first_line"]) if "first_line" in table else None,
        literal_end=re.compile(table["literal_end"], re.M) if "literal_end" in table else None,
        starts_in=table.get("starts_in"),
    )


def _region(table: _Table, patterns: dict[str, str]) -> Region:
    becomes = table.get("becomes")
    return Region(
        kind=RegionKind(table.get("kind", "string")),
        open=_compiled(table.get("open")),
        close=_encoded(table.get("close")),
        after=_compiled(patterns[table["after"]]) if "after" in table else None,
        skip=_encoded(table.get("skip")),
        stray=_encoded(table.get("stray")),
        contains=tuple(table.get("contains", ())),
        becomes=(becomes["at"].encode(), becomes["region"]) if becomes else None,
        multiline=table.get("multiline", False),
        starts_below=table.get("starts_below", False),
        window_start=_compiled(table.get("window_start")),
        is_flush=table.get("flush", False),
        may_stay_open=table.get("may_stay_open", "close" not in table),
        markup=Markup(table["markup"]) if "markup" in table else None,
        has_void_tags=table.get("void_tags", False),
        closer=_encoded(table.get("closer")),
        is_closer_optional=table.get("optional", False),
    )


def _by_header(table: dict[str, str]) -> tuple[tuple[re.Pattern[bytes], bytes], ...]:
    return tuple((re.compile(header.encode()), text.encode()) for header, text in table.items())


def _encoded(pattern: str | None) -> bytes | None:
    return None if pattern is None else pattern.encode()


def _compiled(pattern: str | None, flags: int = 0) -> re.Pattern[bytes] | None:
    return None if pattern is None else re.compile(pattern.encode(), flags)
