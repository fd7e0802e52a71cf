"""This module reads and writes Rust's `use` declarations."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from ghostfill.grammars.symbols.imports import layout
from ghostfill.grammars.symbols.imports.model import (
    Import,
    Project,
    SourceFile,
    Statement,
    Use,
)
from ghostfill.grammars.symbols.imports.rust.modules import STANDARD_CRATES, is_conditional
from ghostfill.grammars.symbols.imports.rust.scopes import module_of
from ghostfill.grammars.symbols.nodes import field_text, items_of, text_of
from ghostfill.grammars.text.edit import Edit


def read(node: Node, text: bytes) -> Statement | None:
    imports = []
    for item, prefix in _trees(node, text):
        if item.type not in ("use_list", "scoped_use_list"):
            is_aliased = item.type == "use_as_clause"
            path = prefix + _parts(
                field_text(item, "path", text) if is_aliased else text_of(item, text)
            )
            *module, member = (path[:-1] if path[-1:] == ["self"] else path) or [""]
            name = field_text(item, "alias", text) or member
            imports.append(Import(name, "::".join(module), member))
    return Statement(node, imports[0].module or imports[0].member, imports) if imports else None


def write(
    here: SourceFile, new: Import, use: Use, limit: int, _files: Project
) -> list[Edit[bytes]]:
    scope = module_of(here, use.node)
    statements = here.statements_in(scope, limit)
    # A merged name would share a re-export's visibility, or an attribute's condition.
    plain = [
        e for e in statements if e.node.children[0].type == "use" and not is_conditional(e.node)
    ]
    path = [*_parts(new.module), new.member + f" as {new.name}" * (new.name != new.member)]
    if edits := _merge(here.text, plain, path):
        return edits
    text = f"use {'::'.join(path)};"
    if run := layout.first_run(plain or statements):
        lines = [(e.node, _line(field_text(e.node, "argument", here.text))) for e in run]
        return layout.add_line(here.text, lines, _line("::".join(path)), text, splits_groups=True)
    at = layout.header_end(here.text, scope, limit, lambda each: _is_header(each, here.text))
    first = items_of(scope)[0]
    is_inside = scope == here.root or scope.start_byte < at <= use.node.start_byte
    indent = layout.indent_at(here.text, first.start_byte)
    return layout.add_first(here.text, at, indent + text) if is_inside else []


def _merge(source: bytes, statements: list[Statement], path: list[str]) -> list[Edit[bytes]]:
    trees = [each for statement in statements for each in _trees(statement.node, source)]
    lists = [
        (len(prefix), items_of(node))
        for node, prefix in trees
        if node.type == "use_list"
        and prefix == path[: min(len(prefix), len(path) - 1)]
        and items_of(node)
        and (prefix or len(statements) == 1)
    ]
    depth, items = max(lists, key=lambda each: each[0], default=(0, []))
    siblings = [
        name
        for node, prefix in trees
        if node.type == "scoped_identifier" and (name := node.child_by_field_name("name"))
        if prefix + _parts(field_text(node, "path", source)) == path[:-1]
    ]
    # Two lines for one module show a style of one name to a line.
    if depth < len(path) - 1 and len(siblings) == 1 and (len(path) > 2 or path[-1][0].isupper()):
        names = sorted([text_of(siblings[0], source), path[-1]], key=_by_kind)
        start, end = siblings[0].byte_range
        return [Edit(start, source[start:end], f"{{{', '.join(names)}}}".encode())]
    is_nested = depth == len(path) - 1 or any("::" in text_of(each, source) for each in items)
    if items and is_nested:
        return layout.add_item(source, items, "::".join(path[depth:]), [_by_kind, _by_version])
    return []


def _trees(declaration: Node, text: bytes) -> Iterator[tuple[Node, list[str]]]:
    """Yield each list and each path in a declaration, with the path that leads to it."""
    pending = [(each, list[str]()) for each in declaration.children_by_field_name("argument")]
    for node, prefix in pending:
        yield node, prefix
        if node.type == "use_list":
            pending += [(each, prefix) for each in items_of(node)]
        elif node.type == "scoped_use_list":
            path = prefix + _parts(field_text(node, "path", text))
            pending += [(each, path) for each in node.children_by_field_name("list")]


def _parts(path: str) -> list[str]:
    return re.findall(r"[^:\s]+", path)


def _by_kind(path: str) -> str:
    """Sort as rustfmt did before the 2024 edition: modules, then types, then constants."""
    kinds = ((e, 3 if e[0] == "{" else e[0].isupper() + e.isupper()) for e in _parts(path))
    return " ".join("" if name == "self" else f"{kind}{name}" for name, kind in kinds)


def _by_version(path: str) -> str:
    return " ".join("" if each == "self" else each for each in _parts(path))


def _line(path: str) -> layout.ImportLine:
    crate = re.findall(r"\w+|$", path)[0]
    group = 0 if crate in STANDARD_CRATES else 2 if crate in ("crate", "super", "self") else 1
    return layout.ImportLine(group, (_by_kind(path), _by_version(path)))


def _is_header(node: Node, text: bytes) -> bool:
    is_inner_doc = text.startswith((b"//!", b"/*!"), node.start_byte)
    return is_inner_doc or node.type in ("{", "shebang", "inner_attribute_item")
