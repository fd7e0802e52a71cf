"""This module reads and writes `import` statements and `require` declarations."""

import re

from tree_sitter import Node

from ghostfill.grammars.symbols.imports import layout
from ghostfill.grammars.symbols.imports.javascript.modules import is_builtin, uses_require
from ghostfill.grammars.symbols.imports.model import (
    Import,
    Project,
    SourceFile,
    Statement,
    Use,
)
from ghostfill.grammars.symbols.nodes import field_text, items_of, text_of
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.utf8 import line_end

_REQUIRE = re.compile(r"""require\(\s*['"]([^'"]+)['"]\s*\)(?:\.([\w$]+))?""")
_QUOTE = re.compile(rb"""(?:^|[\s(=,\[])(['"])[^'"\n]*\1""")
_SIMPLE_STATEMENT = re.compile(rb"(?m)^\s*(?:const|let|var|return|['\"]use) .*[\w)\]'\"](;?)$")


def read(node: Node, text: bytes) -> Statement | None:
    if node.type != "import_statement":
        return _read_require(node, text)
    clause = next((each for each in node.children if each.type.endswith("_clause")), node)
    module = (field_text(node, "source", text) or field_text(clause, "source", text))[1:-1]
    is_type, imports = _is_type(node), []
    for part in items_of(clause):
        if part.type == "identifier":
            member = "default" if clause.type == "import_clause" else ""
            imports.append(Import(text_of(part, text), module, member, is_type))
        elif part.type == "namespace_import":
            imports.append(Import(text_of(part.children[-1], text), module, "", is_type))
        for item in items_of(part) if part.type == "named_imports" else ():
            member = field_text(item, "name", text)
            name = field_text(item, "alias", text) or member
            imports.append(Import(name, module, member, is_type or _is_type(item)))
    return Statement(node, module, imports)


def _read_require(node: Node, text: bytes) -> Statement | None:
    modules, imports = [], []
    for declarator in items_of(node):
        value, target = (
            field_text(declarator, "value", text),
            declarator.child_by_field_name("name"),
        )
        if not (target and (found := _REQUIRE.match(value))):
            continue
        modules.append(module := found[1])
        if found[0] == value and target.type == "identifier":
            member = found[2] or "default"
            imports.append(Import(text_of(target, text), module, member, is_require=True))
        elif found[0] == value and not found[2] and target.type == "object_pattern":
            for item in items_of(target):
                if names := re.fullmatch(r"([\w$]+)(?:\s*:\s*([\w$]+))?", text_of(item, text)):
                    imports.append(Import(names[2] or names[1], module, names[1], is_require=True))
    return Statement(node, modules[0], imports) if modules else None


def write(
    here: SourceFile, new: Import, _use: Use, limit: int, _files: Project
) -> list[Edit[bytes]]:
    statements = here.statements_in(here.root, limit)
    is_require = uses_require(here, new.is_require)
    if re.search(rb"\b(?:new|instanceof) %b\b" % re.escape(new.name.encode()), here.text):
        new = new._replace(is_type=False)
    for each in statements:
        if each.module == new.module and (edits := _extend(here.text, each, new)):
            return edits
    text = _statement(here, new, is_require, limit)
    if not statements:
        at = layout.header_end(here.text, here.root, limit, _is_directive)
        return layout.add_first(here.text, at, text)
    lines = [
        (each.node, _line(each.module, each.imports[0].name if each.imports else ""))
        for each in layout.first_run(statements)
    ]
    line = _line(new.module, new.name)
    return layout.add_line(here.text, lines, line, text, splits_groups=False)


def _extend(source: bytes, statement: Statement, new: Import) -> list[Edit[bytes]]:
    node = statement.node
    holders = [e for e in items_of(node) if e.type in ("import_clause", "variable_declarator")]
    if len(holders) != 1 or not statement.imports or not new.member:
        return []
    is_require, parts = node.type != "import_statement", items_of(holders[0])
    if _is_type(node) != new.is_type:
        return []
    if new.member == "default":
        at, is_free = parts[0].start_byte, parts[0].type == "named_imports" and not new.is_type
        return [layout.insertion(at, f"{new.name}, ")] if is_free else []
    item = _item(new, is_require)
    for part in parts:
        items = items_of(part) if part.type in ("named_imports", "object_pattern") else []
        if items and items[-1].type != "rest_pattern":
            return layout.add_item(source, items, item, [str.lower, str])
    if [each.type for each in parts] == ["identifier"] and not new.is_type:
        return [layout.insertion(parts[0].end_byte, f", {_braced(source, item)}")]
    return []


def _statement(here: SourceFile, new: Import, is_require: bool, limit: int) -> str:
    examples = [here.text[slice(*each.node.byte_range)] for each in here.statements]
    quotes = _QUOTE.search(examples[0] if examples else here.text)
    quote = quotes[1].decode() if quotes else "'"
    # The line that is being written may not have its semicolon yet.
    finished = here.text[:limit] + here.text[line_end(here.text, limit) :]
    endings = [e[-1:] for e in examples] or _SIMPLE_STATEMENT.findall(finished) or [b";"]
    semicolon = ";" if 2 * endings.count(b";") >= len(endings) else ""
    module, is_whole = quote + new.module + quote, new.member in ("", "default")
    target = new.name if is_whole else _braced(here.text, _item(new, is_require))
    if not is_require:
        prefix = "type " * new.is_type + "* as " * (not new.member)
        return f"import {prefix}{target} from {module}{semicolon}"
    declarations = re.findall(rb"(?m)^(var|const|let) ", b"\n".join(examples) or here.text)
    keyword = "var" if 2 * declarations.count(b"var") > len(declarations) else "const"
    # Code that declares with `var` may have to run where there is no destructuring.
    if not is_whole and keyword == "var" and b"var {" not in here.text:
        return f"var {new.name} = require({module}).{new.member}{semicolon}"
    return f"{keyword} {target} = require({module}){semicolon}"


def _item(new: Import, is_require: bool) -> str:
    separator = ": " if is_require else " as "
    return new.name if new.name == new.member else new.member + separator + new.name


def _braced(source: bytes, item: str) -> str:
    is_tight = re.search(rb"(?m)^(?:import|const|var) (?:type |\w+, )?\{\w", source)
    return f"{{{item}}}" if is_tight else f"{{ {item} }}"


def _line(module: str, name: str) -> layout.ImportLine:
    group = 0 if is_builtin(module) else 2 if module.startswith((".", "@/", "~/")) else 1
    return layout.ImportLine(group, (module.lower(), name.lower()))


def _is_type(node: Node) -> bool:
    return any(each.type == "type" for each in node.children)


def _is_directive(node: Node) -> bool:
    is_string = node.type == "expression_statement" and node.children[0].type == "string"
    return is_string or node.type == "hash_bang_line"
