"""This module loads each language's `table.toml`: its builtins and standard library."""

import builtins
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Table:
    builtins: frozenset[str]
    modules: frozenset[str]
    # For a module whose name could mean something else, the members that identify it.
    members: dict[str, frozenset[str]]
    # The standard module of each name that is usually imported on its own.
    origins: dict[str, str]

    def may_have(self, module: str, member: str) -> bool:
        return module not in self.members or member in self.members[module]


@cache
def table_of(name: str) -> Table:
    table = tomllib.loads(files(f"{__package__}.{name}").joinpath("table.toml").read_text("utf-8"))
    if name == "python":
        table["builtins"] += " " + " ".join(dir(builtins))
    members, names = table.pop("members"), table.pop("names")
    return Table(
        members={module: frozenset(words.split()) for module, words in members.items()},
        origins={word: module for module, words in names.items() for word in words.split()},
        **{key: frozenset(words.split()) for key, words in table.items()},
    )
