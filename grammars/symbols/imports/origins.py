"""This module chooses the import for an unbound name, or none if the evidence is unclear."""

import re
from collections import Counter

from ghostfill.grammars.symbols.imports.go.modules import may_be_package
from ghostfill.grammars.symbols.imports.languages import MODULES
from ghostfill.grammars.symbols.imports.model import Import, Project, SourceFile, Use
from ghostfill.grammars.symbols.imports.names import uses_unbound
from ghostfill.grammars.symbols.imports.tables import table_of

# The commonest origin must have this many times the votes of all the others together.
_MAJORITY = 2
# In these languages a name may need no import: a global in JavaScript, a crate in Rust.
_HAVE_GLOBALS = ("javascript", "rust")
# Shorter names, such as the type variable `T`, are defined again wherever they are needed.
_SHORTEST_DEFINITION = 3

_TEST_CODE = re.compile(
    r"(?:^|[/.])(?:__tests__|tests?|testdata|(?:__)?(?:fixtures|mocks?)(?:__)?)[/.]"
)
# Jest puts these in place of the real modules. Nothing imports them by name.
_AUTOMATIC_MOCK = "__mocks__"
_TEST_FILE = re.compile(r"[._](?:test|spec)\.|(?:^|/)(?:test_|conftest)")

_Votes = list[Import | None]  # None is a file that uses the name without importing it


def choose_import(here: SourceFile, use: Use, files: Project) -> Import | None:
    """Follow the other files' imports, or else a definition, or else the standard library."""
    language = here.parsed.language.family
    if language == "go" and not may_be_package(here, use, files):
        return None
    alike, others = _votes(here, use, files)
    # A Go definition matches the member too, so it outweighs imports used for other members.
    if alike or (others and language != "go"):
        return _winner(alike or others)
    may_be_defined = len(use.name) >= _SHORTEST_DEFINITION or language == "go"
    if definitions := set(MODULES[language].define(here, use, files) if may_be_defined else ()):
        return definitions.pop() if len(definitions) == 1 else None
    return _winner(others) if others else MODULES[language].standard(here, use, files)


def may_import(path: str, origin: str) -> bool:
    """Return whether the file may use this path or module. Only tests use test code."""
    return _AUTOMATIC_MOCK not in origin and (_is_test(path) or not _TEST_CODE.search(origin))


def _is_test(path: str) -> bool:
    return bool(_TEST_CODE.search(path) or _TEST_FILE.search(path))


def _votes(here: SourceFile, use: Use, files: Project) -> tuple[_Votes, _Votes]:
    """Return how other files get the name: those that use it in the same way, and the rest."""
    language = here.parsed.language.family
    usage = re.compile(rb"(?<![\w$.])" + _usage(use).encode())
    alike: _Votes = []
    others: _Votes = []
    # A test may import what only tests have, or the project itself as it is installed.
    for other in (
        e for e in files.mentioning(use.name) if _is_test(here.path) or not _is_test(e.path)
    ):
        is_alike = usage.search(other.text) is not None
        found = [each for each in other.top_level_imports if each.name == use.name]
        found.sort(key=lambda each: -len(each.module))  # `import a.b` before `import a`
        rebased = (MODULES[language].rebase(here, other, each, use, files) for each in found)
        if new := next((e for e in rebased if e and may_import(here.path, e.module)), None):
            if is_alike:
                alike.append(new)
            elif _may_fit(language, new, use):
                others.append(new)
        elif is_alike and language in _HAVE_GLOBALS and uses_unbound(other, use.name):
            alike.append(None)
    return alike, others


def _usage(use: Use) -> str:
    """Return a pattern for the name with the same member, call or lack of either."""
    name = re.escape(use.name)
    if use.member:
        return rf"{name}(?:\.|::){use.member}\b"
    return name + (
        re.escape(use.follower) if use.follower in ("(", "!", ".") else r"\b(?![.(!]|::)"
    )


def _may_fit(language: str, new: Import, use: Use) -> bool:
    """Return whether an import may suit `use`, although its file uses the name in another way."""
    if use.name[0].isupper():
        return bool(new.member or use.members)
    if language == "python" and new.member and use.name == new.module:
        return False  # `datetime.date` needs the module, where the other file imports the class
    is_nickname = new.member == "default" and re.split("[:/]", new.module)[-1] != use.name
    if is_nickname and use.may_be_variable:
        return False
    table = table_of(language)
    return bool(use.members) and table.may_have(new.module.removeprefix("node:"), use.member)


def _winner(votes: _Votes) -> Import | None:
    origins = [each and _origin(each) for each in votes]
    origin, count = Counter(origins).most_common(1)[0]
    if count < _MAJORITY * (len(votes) - count):
        return None
    spellings = Counter(vote for vote, each in zip(votes, origins, strict=True) if each == origin)
    return spellings.most_common(1)[0][0]


def _origin(each: Import) -> tuple[str, str]:
    return each.module.removeprefix("node:"), each.member or "default"
