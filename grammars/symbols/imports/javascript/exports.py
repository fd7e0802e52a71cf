"""This module finds how a JavaScript or TypeScript file exports a name."""

from collections.abc import Iterator

from tree_sitter import Node

from ghostfill.grammars.symbols.imports.model import Import, SourceFile
from ghostfill.grammars.symbols.nodes import field_text, items_of, text_of

_TYPES = ("interface_declaration", "type_alias_declaration")


def exported(source: SourceFile, name: str) -> Import | None:
    """Return the import of the file's own `name`, with an empty module."""
    if any(each.name == name for each in source.imports):
        return None
    for node in source.root.children:
        is_es = node.type == "export_statement"
        exports = _es_exports(node, source.text) if is_es else _commonjs_exports(node, source.text)
        if member := next((member for local, member in exports if local == name), None):
            is_type = any(each.type in _TYPES for each in node.children)
            return Import(name, "", member, is_type, is_require=not is_es)
    return None


def _es_exports(node: Node, text: bytes) -> Iterator[tuple[str, str]]:
    """Yield each exported name, and the member that it is exported as."""
    is_default = any(each.type == "default" for each in node.children)
    for part in [] if node.child_by_field_name("source") else items_of(node):
        is_list = part.type in ("export_clause", "lexical_declaration", "variable_declaration")
        for item in items_of(part) if is_list else [part]:
            name = field_text(item, "name", text) or text_of(item, text)
            alias = field_text(item, "alias", text)
            yield name, "default" if is_default else alias or name


def _commonjs_exports(node: Node, text: bytes) -> Iterator[tuple[str, str]]:
    value = node.children[0] if node.type == "expression_statement" else None
    targets = []
    while value and value.type == "assignment_expression":
        targets.append(field_text(value, "left", text))
        value = value.child_by_field_name("right")
    for target in targets:
        owner, _, member = target.rpartition(".")
        if owner in ("exports", "module.exports"):
            yield member, member
    if value and "module.exports" in targets:
        yield field_text(value, "name", text) or text_of(value, text), "default"
        for item in items_of(value) if value.type == "object" else ():
            key = field_text(item, "key", text) or field_text(item, "name", text)
            yield (key or text_of(item, text),) * 2
