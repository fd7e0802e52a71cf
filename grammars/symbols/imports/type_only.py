"""Making an import that only type checkers see into one that runs, once its name is a value."""

from tree_sitter import Node

from ghostfill.grammars.symbols.imports import layout
from ghostfill.grammars.symbols.imports.model import Project, SourceFile, Statement, Use
from ghostfill.grammars.symbols.imports.python.modules import is_first_party
from ghostfill.grammars.symbols.nodes import above, enclosing, holds, item, items_of, part, text_of
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.utf8 import line_end, line_start

_TYPE_PLACES = ("type", "type_query", "nested_type_identifier")


def runtime_edits(here: SourceFile, use: Use, files: Project) -> list[Edit[bytes]]:
    """Empty unless the use runs, and all the imports of its name do not."""
    statements = [e for e in here.statements if any(each.name == use.name for each in e.imports)]
    is_value = use.node.type == "identifier" and not enclosing(use.node, *_TYPE_PLACES)
    if not (is_value and len(statements) == 1):
        return []
    if here.parsed.language.family == "python":
        return _python(here, statements[0], use, files)
    is_type = any(each.is_type for each in statements[0].imports if each.name == use.name)
    return _typescript(here.text, statements[0].node, use.name) if is_type else []


def _typescript(source: bytes, statement: Node, name: str) -> list[Edit[bytes]]:
    listed = item(item(statement), -1)
    items = items_of(listed) if listed and listed.type == "named_imports" else []
    own = [each for each in items if text_of(part(each, "alias", "name"), source) == name]
    keyword = next(e for each in (statement, *own) for e in each.children if e.type == "type")
    others = [each for each in items if each not in own] if keyword.parent == statement else []
    removal = Edit(keyword.start_byte, source[keyword.start_byte : keyword.end_byte + 1], b"")
    return [removal, *(layout.insertion(each.start_byte, "type ") for each in others)]


def _python(here: SourceFile, statement: Statement, use: Use, files: Project) -> list[Edit[bytes]]:
    source, guard = here.text, enclosing(statement.node, "if_statement")
    if not (guard and text_of(part(guard, "condition"), source).endswith("TYPE_CHECKING")):
        return []
    if holds(guard, use.node) or part(guard, "alternative"):
        return []
    found = next(each for each in statement.imports if each.name == use.name)
    named = found.member or found.module
    named += "" if named.partition(".")[0] == use.name else f" as {use.name}"
    text = f"from {found.module} import {named}\n" if found.member else f"import {named}\n"
    bodies = (part(each, "body") for each in above(use.node) if each.type == "function_definition")
    body = next((each for each in bodies if holds(each, use.node)), None)
    # The guard is often there to break a cycle among the project's own modules.
    top = found.module.partition(".")[0]
    if body and (not top or is_first_party(here, top, files)):
        first = next(e for e in items_of(body) if not _is_docstring(e) or holds(e, use.node))
        at = line_start(source, first.start_byte)
        is_alone = not source[at : first.start_byte].strip()
        return [layout.insertion(at, layout.indent_at(source, at) + text)] * is_alone
    at, only = line_start(source, guard.start_byte), len(statement.imports) == 1
    text = layout.indent_at(source, at) + text
    if only and len(items_of(part(guard, "consequence") or guard)) == 1:
        return [Edit(at, source[at : line_end(source, guard.end_byte - 1) + 1], text.encode())]
    start, end = line_start(source, statement.node.start_byte), statement.node.end_byte
    removal = Edit(start, source[start : line_end(source, end - 1) + 1], b"")
    return [layout.insertion(at, f"{text}\n"), *[removal] * only]


def _is_docstring(statement: Node) -> bool:
    return statement.type == "expression_statement" and statement.children[0].type == "string"
