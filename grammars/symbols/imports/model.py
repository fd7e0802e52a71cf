"""These types describe imports and the files that hold them, in any language."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tree_sitter import Node

from ghostfill.grammars.parsing.trees import Parsed, ancestors


class Import(NamedTuple):
    name: str  # the name that it binds, or "*" if it binds all of a module's names
    module: str
    member: str = ""  # empty if it binds the module itself
    is_type: bool = False  # TypeScript's `import type`
    is_require: bool = False


class Statement(NamedTuple):
    node: Node
    module: str
    imports: list[Import]


class Use(NamedTuple):
    name: str
    members: list[str]  # `b` and `c` in `a.b.c`
    node: Node
    follower: str  # the character after the name

    @property
    def member(self) -> str:
        return self.members[0] if self.members else ""

    @property
    def may_be_variable(self) -> bool:
        """This is true for a lower-case name that is neither called nor a decorator."""
        is_decorator = self.node.parent is not None and self.node.parent.type == "decorator"
        return self.name.lstrip("_")[:1].islower() and self.follower != "(" and not is_decorator


@dataclass(frozen=True)
class SourceFile:
    path: str
    parsed: Parsed
    statements: list[Statement]
    # Whether its package.json makes it an ES module.
    is_module: bool = False

    @property
    def text(self) -> bytes:
        return self.parsed.source

    @property
    def root(self) -> Node:
        return self.parsed.tree.root_node

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.path)

    @property
    def imports(self) -> list[Import]:
        return [each for statement in self.statements for each in statement.imports]

    @property
    def top_level_imports(self) -> list[Import]:
        statements = self.statements_in(self.root, len(self.text) + 1)
        return [each for statement in statements for each in statement.imports]

    def around(self, node: Node) -> list[Node]:
        """`node`, and then each node around it."""
        return ancestors(self.root, node)

    def statements_in(self, scope: Node, end: int) -> list[Statement]:
        """Return the statements directly in `scope` that end before the offset `end`."""
        return [e for e in self.statements if e.node.parent == scope and e.node.end_byte < end]


class Project(Protocol):
    """A workspace gives the other files of one language, the nearest first."""

    def exists(self, path: str) -> bool: ...

    def read(self, path: str) -> SourceFile | None: ...

    def mentioning(self, name: str) -> Iterator[SourceFile]: ...

    def defining(self, name: str) -> list[str]:
        """Return the paths of the files that define `name` at their top level."""

    def is_module(self, path: str) -> bool:
        """Return whether the nearest package.json says `"type": "module"`."""

    def go_module(self, folder: str) -> str | None:
        """Return the module path in the folder's go.mod."""


def folders_above(path: str) -> list[str]:
    """Return the folders that hold `path`, innermost first. All but the root end in a slash."""
    return [path[: at + 1] for at in range(len(path) - 1, -1, -1) if path[at] == "/"] + [""]
