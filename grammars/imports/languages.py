"""This module lists the languages whose imports are known, and reads a file's imports."""

from typing import Protocol

from tree_sitter import Node

from ghostfill.grammars.imports.go import modules as go_modules
from ghostfill.grammars.imports.go import statements as go_statements
from ghostfill.grammars.imports.javascript import modules as javascript_modules
from ghostfill.grammars.imports.javascript import statements as javascript_statements
from ghostfill.grammars.imports.model import (
    Edit,
    Import,
    Source,
    Statement,
    Use,
    Workspace,
    ancestors,
)
from ghostfill.grammars.imports.python import modules as python_modules
from ghostfill.grammars.imports.python import statements as python_statements
from ghostfill.grammars.imports.rust import modules as rust_modules
from ghostfill.grammars.imports.rust import statements as rust_statements
from ghostfill.grammars.imports.tables import family, table_of
from ghostfill.grammars.parsing.trees import Parsed


class Statements(Protocol):
    def read(self, node: Node, text: bytes, /) -> Statement | None: ...

    def write(
        self, here: Source, new: Import, use: Use, limit: int, files: Workspace, /
    ) -> list[Edit]:
        """Return the edits that add `new` above the offset `limit`."""


class Modules(Protocol):
    def rebase(
        self, here: Source, other: Source, found: Import, use: Use, files: Workspace, /
    ) -> Import | None: ...

    def define(self, here: Source, use: Use, files: Workspace, /) -> list[Import | None]: ...

    def standard(self, here: Source, use: Use, files: Workspace, /) -> Import | None: ...


STATEMENTS: dict[str, Statements] = {
    "go": go_statements,
    "javascript": javascript_statements,
    "python": python_statements,
    "rust": rust_statements,
}
MODULES: dict[str, Modules] = {
    "go": go_modules,
    "javascript": javascript_modules,
    "python": python_modules,
    "rust": rust_modules,
}


def read_source(path: str, parsed: Parsed) -> Source:
    """Find the import statements at any depth. Starting from keywords avoids walking the tree."""
    name = family(parsed.language)
    table, nodes = table_of(name), dict[Node, None]()
    for match in table.keyword.finditer(parsed.source):
        leaf = parsed.tree.root_node.descendant_for_byte_range(*match.span())
        around = ancestors(leaf) if leaf and leaf.byte_range == match.span() else ()
        if node := next((each for each in around if each.type in table.statements), None):
            nodes[node] = None
    statements = (STATEMENTS[name].read(each, parsed.source) for each in nodes)
    return Source(path, parsed, list(filter(None, statements)))
