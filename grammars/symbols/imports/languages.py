"""This module lists the languages whose imports are known, and reads a file's imports."""

import re
from typing import Protocol

from tree_sitter import Node

from ghostfill.grammars.parsing.trees import Parsed
from ghostfill.grammars.symbols.imports.go import modules as go_modules
from ghostfill.grammars.symbols.imports.go import statements as go_statements
from ghostfill.grammars.symbols.imports.javascript import modules as javascript_modules
from ghostfill.grammars.symbols.imports.javascript import statements as javascript_statements
from ghostfill.grammars.symbols.imports.model import (
    Import,
    Project,
    SourceFile,
    Statement,
    Use,
)
from ghostfill.grammars.symbols.imports.python import modules as python_modules
from ghostfill.grammars.symbols.imports.python import statements as python_statements
from ghostfill.grammars.symbols.imports.rust import modules as rust_modules
from ghostfill.grammars.symbols.imports.rust import statements as rust_statements
from ghostfill.grammars.symbols.nodes import text_of
from ghostfill.grammars.symbols.roles import IMPORT_STATEMENT
from ghostfill.grammars.text.edit import Edit

_KEYWORD = re.compile(rb"\b(?:import|use|using|require(?:_relative|_once)?)\b|#[ \t]*include")
_REQUIRE_STATEMENT = re.compile(r"(?:lexical|variable)_declaration|call|require\w*_expression")


class Statements(Protocol):
    def read(self, node: Node, text: bytes, /) -> Statement | None: ...

    def write(
        self, here: SourceFile, new: Import, use: Use, limit: int, files: Project, /
    ) -> list[Edit[bytes]]:
        """Return the edits that add `new` above the offset `limit`."""


class Modules(Protocol):
    def rebase(
        self, here: SourceFile, other: SourceFile, found: Import, use: Use, files: Project, /
    ) -> Import | None: ...

    def define(self, here: SourceFile, use: Use, files: Project, /) -> list[Import | None]: ...

    def standard(self, here: SourceFile, use: Use, files: Project, /) -> Import | None: ...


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


def read_source(path: str, parsed: Parsed) -> SourceFile:
    """Find the import statements at any depth. Starting from keywords avoids walking the tree."""
    nodes = dict[Node, None]()
    for match in _KEYWORD.finditer(parsed.source):
        around = parsed.nodes_around(*match.span())[::-1]
        is_call = match[0].startswith(b"require")
        kinds = _REQUIRE_STATEMENT if is_call else IMPORT_STATEMENT
        found = (each for each in around[1:] if kinds.fullmatch(each.type))
        if around and around[0].byte_range == match.span() and (node := next(found, None)):
            nodes[node] = None
    reader = STATEMENTS.get(parsed.language.family)
    statements = ((reader.read if reader else _read_any)(each, parsed.source) for each in nodes)
    return SourceFile(path, parsed, list(filter(None, statements)))


def _read_any(node: Node, text: bytes) -> Statement:
    """In most other languages, a statement imports the name that it ends with."""
    name = re.findall(r"\w+", text_of(node, text))[-1]
    return Statement(node, name, [Import(name, name)])
