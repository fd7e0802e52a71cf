"""This module reads and writes Go's import declarations."""

from tree_sitter import Node

from ghostfill.grammars.symbols.imports import layout
from ghostfill.grammars.symbols.imports.go.modules import package_name
from ghostfill.grammars.symbols.imports.model import (
    Import,
    Project,
    SourceFile,
    Statement,
    Use,
)
from ghostfill.grammars.symbols.nodes import field_text, items_of
from ghostfill.grammars.text.edit import Edit


def read(node: Node, text: bytes) -> Statement | None:
    imports = []
    for spec in _specs(node):
        path, alias = _path(spec, text), field_text(spec, "name", text)
        # A dot import binds only exported names, and none of those is taken for a package.
        imports.append(Import(alias or package_name(path), path))
    return Statement(node, imports[0].module if imports else "", imports)


def write(
    here: SourceFile, new: Import, _use: Use, limit: int, _files: Project
) -> list[Edit[bytes]]:
    spec = f'"{new.module}"'
    spec = spec if new.name == package_name(new.module) else f"{new.name} {spec}"
    # cgo's `import "C"` must stay alone, below its comment.
    declarations = [
        each.node for each in here.statements_in(here.root, limit) if each.module != "C"
    ]
    groups = [each for each in declarations if _is_group(each, here.text)]
    if groups:
        lines = [(each, _line(_path(each, here.text))) for each in _specs(groups[0])]
        return layout.add_line(here.text, lines, _line(new.module), spec, splits_groups=True)
    text = f"import {spec}"
    if lines := [
        (e, _line(_path(first, here.text))) for e in declarations for first in _specs(e)[:1]
    ]:
        return layout.add_line(here.text, lines, _line(new.module), text, splits_groups=False)
    at = layout.header_end(here.text, here.root, limit, lambda each: each.type == "package_clause")
    has_package = any(e.type == "package_clause" and e.end_byte < at for e in here.root.children)
    return layout.add_first(here.text, at, text) if has_package else []


def _specs(declaration: Node) -> list[Node]:
    parts = (items_of(e) if e.type == "import_spec_list" else [e] for e in items_of(declaration))
    return [each for part in parts for each in part if each.type == "import_spec"]


def _is_group(declaration: Node, text: bytes) -> bool:
    """Return whether the parentheses are on other lines than the paths."""
    specs = _specs(declaration)
    return bool(specs) and (
        b"\n" in text[declaration.start_byte : specs[0].start_byte]
        and b"\n" in text[specs[-1].end_byte : declaration.end_byte]
    )


def _path(spec: Node, text: bytes) -> str:
    return field_text(spec, "path", text)[1:-1]


def _line(path: str) -> layout.ImportLine:
    return layout.ImportLine(int("." in path.partition("/")[0]), (path,))
