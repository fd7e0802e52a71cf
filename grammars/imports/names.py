"""This module finds the names that a piece of code uses and that nothing in its file binds."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import chain, pairwise

from tree_sitter import Node

from ghostfill.grammars.automaton import in_code, scan_lines
from ghostfill.grammars.imports.model import Source, Use, ancestors
from ghostfill.grammars.imports.rust.scopes import is_visible
from ghostfill.grammars.imports.tables import Table, family, table_of

_NAME = re.compile(rb"[\w$\x80-\xff]+")
_MEMBERS = re.compile(rb"(?:(?:\.|::)\w*)*")
_TYPED_PART = re.compile(rb"(?:[\w$]+(?:\.|::))*[\w$]*\Z")
_CONTINUES_NAME = re.compile(rb"[\w$.:(!]")
_AFTER_RECEIVER = re.compile(rb"(?:(?<!\.)\.|::)\s*\Z|['$]\Z")
_AFTER_KEYWORD = re.compile(
    rb"\b(?:def|class|function|func|fn|struct|enum|trait|type|interface|mod|const|static|ref|let"
    rb"|var|import|from|use)[ *]+\Z"
)
_LOOKBEHIND_BYTES = 200
_JSX_TAGS = ("jsx_opening_element", "jsx_closing_element", "jsx_self_closing_element")


class _Role(Enum):
    USE = auto()
    BINDING = auto()
    NEITHER = auto()


def unbound_uses(source: Source, start: int, end: int) -> Iterator[Use]:
    """Yield the first use of each unbound name in `start:end`, or in the name that it continues."""
    text, seen = source.text, set(_table(source).builtins)
    if _CONTINUES_NAME.match(text, start) and (typed := _TYPED_PART.search(_before(text, start))):
        start -= len(typed[0])
    for match in _NAME.finditer(text, start, end):
        name = match[0].decode(errors="replace")
        if name not in seen and (use := _use_at(source, name, match.start())):
            seen.add(name)
            if not _is_bound(source, use):
                yield use


def uses_unbound(source: Source, name: str) -> bool:
    """Return whether the file uses `name` with no import or definition, as it would a global."""
    uses = (_use_at(source, name, node.start_byte) for node in _occurrences(source, name))
    use = next(filter(None, uses), None)
    return use is not None and not _is_bound(source, use)


def _use_at(source: Source, name: str, start: int) -> Use | None:
    text, end = source.text, start + len(name.encode())
    node = source.root.descendant_for_byte_range(start, end)
    if node is None or node.byte_range != (start, end) or _role(source, node) is not _Role.USE:
        return None
    # Error recovery can read the words of a string or a comment as code.
    may_be_misread = source.root.has_error and not any(e.type in _JSX_TAGS for e in ancestors(node))
    if may_be_misread and not in_code(scan_lines(source.parsed.language, (), text[:start])[0]):
        return None
    rest = _MEMBERS.match(text, end)
    members = re.split(r"\.|::", rest[0].decode())[1:] if rest else []
    return Use(name, members, node, text[end : end + 1].decode(errors="replace"))


def _is_bound(source: Source, use: Use) -> bool:
    is_rust = source.parsed.language.name == "rust"
    imports = [
        statement.node
        for statement in source.statements
        if any(each.name in (use.name, "*") for each in statement.imports)
        or statement.node.has_error
    ]
    bindings = (e for e in _occurrences(source, use.name) if _role(source, e) is _Role.BINDING)
    return any(not is_rust or is_visible(source, each, use) for each in chain(imports, bindings))


def _occurrences(source: Source, name: str) -> Iterator[Node]:
    for match in re.finditer(re.escape(name.encode()), source.text):
        node = source.root.descendant_for_byte_range(*match.span())
        if node and node.byte_range == match.span():
            yield node


def _role(source: Source, node: Node) -> _Role:
    table, around = _table(source), list(ancestors(node))
    if node.type not in table.identifiers or len(around) < 2:
        return _Role.NEITHER
    slot = _slot(next(e for e in around if not e.parent or e.parent.type not in table.lists))
    if slot in table.bindings:
        return _Role.BINDING
    is_html = around[1].type in _JSX_TAGS and source.text[node.start_byte : node.end_byte].islower()
    is_in_attribute = any(each.type.endswith("attribute_item") for each in around)
    is_in_import = any(
        e.node.start_byte <= node.start_byte < e.node.end_byte for e in source.statements
    )
    if slot in table.labels or is_html or is_in_attribute or is_in_import:
        return _Role.NEITHER
    owners = {each.partition(".")[0] for each in table.unclear}
    slots = (_slot(child) for child, parent in pairwise(around) if parent.type in owners)
    if any(each.is_error for each in around) or not table.unclear.isdisjoint(slots):
        return _role_by_neighbours(source.text, node, around[1].type == "token_tree")
    return _Role.USE


def _role_by_neighbours(text: bytes, node: Node, is_in_macro: bool) -> _Role:
    """Judge a name by the text beside it. If in doubt it is a binding, which stops an import."""
    before = _before(text, node.start_byte)
    if _AFTER_RECEIVER.search(before):
        return _Role.NEITHER
    is_use = text.startswith((b".", b"::", b"(", b"!("), node.end_byte) or (
        is_in_macro and text[node.start_byte : node.start_byte + 1].isupper()
    )
    return _Role.USE if is_use and not _AFTER_KEYWORD.search(before) else _Role.BINDING


def _slot(node: Node) -> str:
    parent = node.parent
    if parent is None or parent.parent is None:
        return ""
    return f"{parent.type}.{parent.field_name_for_child(parent.children.index(node)) or ''}"


def _before(text: bytes, offset: int) -> bytes:
    return text[max(offset - _LOOKBEHIND_BYTES, 0) : offset]


def _table(source: Source) -> Table:
    return table_of(family(source.parsed.language))
