"""This module loads each language's `table.toml`: its node types, builtins and standard library."""

import builtins
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from ghostfill.grammars.language import Language


@dataclass(frozen=True)
class Table:
    """A slot is a node's place in its parent: `type.field`, or `type.` if it is in no field."""

    keyword: re.Pattern[bytes]  # occurs in every import statement
    statements: frozenset[str]  # the node types of import statements
    identifiers: frozenset[str]
    lists: frozenset[str]  # node types whose items count as being in the list's own slot
    bindings: frozenset[str]  # slots that bind a name
    labels: frozenset[str]  # slots that neither bind nor use a name, such as a member's
    unclear: frozenset[str]  # slots in which the tree does not tell bindings from uses
    builtins: frozenset[str]
    modules: frozenset[str]
    # For a module whose name could mean something else, the members that identify it.
    members: dict[str, frozenset[str]]
    # The standard module of each name that is usually imported on its own.
    origins: dict[str, str]

    def may_have(self, module: str, member: str) -> bool:
        return module not in self.members or member in self.members[module]


def family(language: Language) -> str:
    return language.base or language.name


@cache
def table_of(name: str) -> Table:
    text = files(f"ghostfill.grammars.imports.{name}").joinpath("table.toml").read_text("utf-8")
    table = tomllib.loads(text)
    if name == "python":
        table["builtins"] += " " + " ".join(dir(builtins))
    keyword, members, names = table.pop("keyword"), table.pop("members"), table.pop("names")
    return Table(
        keyword=re.compile(keyword.encode()),
        members={module: frozenset(words.split()) for module, words in members.items()},
        origins={word: module for module, words in names.items() for word in words.split()},
        **{key: frozenset(words.split()) for key, words in table.items()},
    )
