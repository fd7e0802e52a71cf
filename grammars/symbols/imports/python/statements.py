"""This module reads and writes Python's import statements."""

import re
import sys

from tree_sitter import Node

from ghostfill.grammars.symbols.imports import layout
from ghostfill.grammars.symbols.imports.model import (
    Import,
    Project,
    SourceFile,
    Statement,
    Use,
)
from ghostfill.grammars.symbols.imports.python.modules import is_first_party
from ghostfill.grammars.symbols.nodes import field_text, text_of
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.utf8 import line_at, line_end

_LONGEST_LINE = 88  # Black's and Ruff's default
_SETS_PATH = re.compile(rb"\bsys\.path(?:\.(?:insert|append|extend)\(|\[| *\+?=)|\baddsitedir\(")
_DEFINITION = re.compile(rb"\s*(?:def |async def |class |@)")


def read(node: Node, text: bytes) -> Statement | None:
    is_future = node.type == "future_import_statement"
    module = "__future__" if is_future else field_text(node, "module_name", text)
    imports = [Import("*", module) for each in node.children if each.type == "wildcard_import"]
    for item in node.children_by_field_name("name"):
        name = field_text(item, "name", text) or text_of(item, text)
        bound = field_text(item, "alias", text) or name.partition(".")[0]
        imports.append(Import(bound, module, name) if module else Import(bound, name))
    return Statement(node, module or imports[0].module, imports) if imports else None


def write(
    here: SourceFile, new: Import, _use: Use, limit: int, workspace: Project
) -> list[Edit[bytes]]:
    # The standard library is found without a change to the search path.
    floor = (
        0 if new.module.partition(".")[0] in sys.stdlib_module_names else _path_set_at(here, limit)
    )
    statements = [e for e in here.statements_in(here.root, limit) if e.node.start_byte >= floor]
    item = new.member or new.module
    item += "" if item.partition(".")[0] == new.name else f" as {new.name}"
    lists = [each for each in statements if each.imports[0].member and each.module != "__future__"]
    singles = [each.module for each in lists if len(each.imports) == 1]
    has_one_per_line = len(set(singles)) < len(singles) == len(lists)
    for each in lists if new.member and not has_one_per_line else ():
        if each.module == new.module:
            return _extend(here.text, each.node, item)
    text = f"from {new.module} import {item}" if new.member else f"import {item}"
    if not statements:
        at = floor or layout.header_end(here.text, here.root, limit, _is_docstring)
        return layout.add_first(here.text, at, text, 2 if _DEFINITION.match(here.text, at) else 1)
    lines = [(e.node, _line(here, e.imports[0], workspace)) for e in layout.first_run(statements)]
    return layout.add_line(here.text, lines, _line(here, new, workspace), text, splits_groups=True)


def _path_set_at(here: SourceFile, limit: int) -> int:
    """Return the start of the line below the last change to `sys.path`, or else 0."""
    above = (e for e in here.root.children if e.end_byte < limit and e.type.endswith("_statement"))
    ends = [each.end_byte for each in above if _SETS_PATH.search(here.text, *each.byte_range)]
    return line_end(here.text, ends[-1] - 1) + 1 if ends else 0


def _extend(source: bytes, statement: Node, item: str) -> list[Edit[bytes]]:
    items = statement.children_by_field_name("name")
    edits = layout.add_item(source, items, item, [_by_kind, str.lower, str])
    start, end = items[0].start_byte, items[-1].end_byte
    line = line_at(source, start)
    is_plain = line.decode(errors="replace") == text_of(statement, source) and b"(" not in line
    if not is_plain or not len(line) <= _LONGEST_LINE < len(line) + len(f", {item}"):
        return edits
    names = edits[0].moved(-start).apply(source[start:end]).split(b",")
    lines = b"".join(b"    %b,\n" % each.strip() for each in names)
    return [Edit(start, source[start:end], b"(\n%b)" % lines)]


def _by_kind(name: str) -> str:
    """Sort as isort does: constants, then classes, then the rest."""
    kind = 0 if name.isupper() and len(name) > 1 else 1 if name[:1].isupper() else 2
    return f"{kind}{name.lower()}"


def _line(here: SourceFile, each: Import, workspace: Project) -> layout.ImportLine:
    top = each.module.partition(".")[0]
    groups = [
        top == "__future__",
        top in sys.stdlib_module_names,
        bool(top) and not is_first_party(here, top, workspace),
        bool(top),
        True,
    ]
    key = f"{each.module.lower()} {_by_kind(each.member)}"
    return layout.ImportLine(groups.index(True), (f"{bool(each.member)} {key}", key))


def _is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and node.children[0].type.endswith("string")
