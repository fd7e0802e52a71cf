"""This module finds the names that a piece of code uses, and whether its file binds them."""

import re
from collections.abc import Iterator
from itertools import chain, takewhile

from tree_sitter import Node

from ghostfill.grammars.automaton import in_code, scan_lines
from ghostfill.grammars.symbols.imports.model import SourceFile, Use
from ghostfill.grammars.symbols.imports.rust.scopes import is_visible
from ghostfill.grammars.symbols.imports.tables import table_of
from ghostfill.grammars.symbols.nodes import holds, part
from ghostfill.grammars.symbols.roles import KEYS, Role, is_accessed, role_of
from ghostfill.grammars.symbols.scopes import is_function, name_of

_NAME = re.compile(rb"[\w$\x80-\xff]+")
_MEMBERS = re.compile(rb"(?:(?:\.|::)\w*)*")
_TYPED_PART = re.compile(rb"(?:[\w$]+(?:\.|::))*[\w$]*\Z")
_CONTINUES_NAME = re.compile(rb"[\w$.:(!]")
_LOOKBEHIND_BYTES = 200
# Names in these are defined elsewhere, or by the language.
_NEEDS_NO_IMPORT = re.compile(r"\w*attribute_item|export_specifier|namespace_export")
_JSX_TAGS = ("jsx_opening_element", "jsx_closing_element", "jsx_self_closing_element")


def uses_in(source: SourceFile, start: int, end: int) -> Iterator[Use]:
    """Yield each use of a name in `start:end`, or in the name that it continues."""
    text, builtins = source.text, table_of(source.parsed.language.family).builtins
    typed = _TYPED_PART.search(text, max(start - _LOOKBEHIND_BYTES, 0), start)
    if typed and _CONTINUES_NAME.match(text, start):
        start -= len(typed[0])
    for match in _NAME.finditer(text, start, end):
        name = match[0].decode(errors="replace")
        if name not in builtins and (use := _use_at(source, name, match.start())):
            yield use


def uses_unbound(source: SourceFile, name: str) -> bool:
    """Return whether the file uses `name` with no import or definition, as it would a global."""
    uses = (_use_at(source, name, node.start_byte) for node in _occurrences(source, name))
    use = next(filter(None, uses), None)
    return use is not None and not is_bound(source, use)


def _use_at(source: SourceFile, name: str, start: int) -> Use | None:
    text, end = source.text, start + len(name.encode())
    node = source.root.descendant_for_byte_range(start, end)
    if node is None or node.byte_range != (start, end) or not node.type.endswith("identifier"):
        return None
    around = source.around(node)
    is_tag = [each.type in _JSX_TAGS for each in around]
    is_foreign = any(_NEEDS_NO_IMPORT.fullmatch(each.type) for each in around)
    if role_of(around, text) is not Role.USE or is_foreign or (is_tag[1] and name.islower()):
        return None
    # Error recovery can read the words of a string or a comment as code.
    may_be_misread = source.root.has_error and not any(is_tag)
    if may_be_misread and not in_code(scan_lines(source.parsed.language, (), text[:start])[0]):
        return None
    rest = _MEMBERS.match(text, end)
    members = re.split(r"\.|::", rest[0].decode())[1:] if rest else []
    return Use(name, members, node, text[end : end + 1].decode(errors="replace"))


def is_bound(source: SourceFile, use: Use) -> bool:
    reaches = is_visible if source.parsed.language.name == "rust" else _is_in_scope
    imports = [
        statement.node
        for statement in source.statements
        if any(each.name in (use.name, "*") for each in statement.imports)
        or statement.node.has_error
    ]
    bindings = (e for e in _occurrences(source, use.name) if _may_bind(source, e))
    return any(reaches(source, each, use) for each in chain(imports, bindings))


def _is_in_scope(source: SourceFile, binder: Node, use: Use) -> bool:
    """What a function or a Python class binds is not seen outside. If in doubt, it is."""
    around = source.around(binder)[1:]
    if any(each.is_error or each.type == "global_statement" for each in around):
        return True
    scopes = (e for e in around if is_function(e) or e.type == "class_definition")
    scope = next((each for each in scopes if name_of(each) != binder), None)
    if scope is None or scope.has_error:
        return True
    inner = list(takewhile(lambda each: each != scope, source.around(use.node)))
    is_hidden = scope.type == "class_definition" and any(
        is_function(e) and holds(part(e, "body"), use.node) for e in inner
    )
    return holds(scope, use.node) and not is_hidden


def _occurrences(source: SourceFile, name: str) -> Iterator[Node]:
    for match in re.finditer(re.escape(name.encode()), source.text):
        node = source.root.descendant_for_byte_range(*match.span())
        if node and node.byte_range == match.span():
            yield node


def _may_bind(source: SourceFile, name: Node) -> bool:
    """If in doubt it does, which stops an import."""
    is_variable = name.type.endswith(("identifier", "identifier_pattern")) and name.type not in KEYS
    role = role_of(source.around(name), source.text) if is_variable else None
    return role in (Role.DECLARATION, Role.UNCLEAR) and not is_accessed(name, source.text)
