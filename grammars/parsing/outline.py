"""The definitions in a file, by the conventions that tree-sitter's grammars share."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from ghostfill.grammars.parsing.trees import Parsed
from ghostfill.grammars.text import line_end, line_start

_TYPE = re.compile(
    r"class|struct|interface|enum(?!erator|_\w*(?:constant|variant|member|assign))|trait|impl_item|^module$|type_spec|object_decl|record_decl"
)
_CALLABLE = re.compile(r"function|method|constructor|lambda|macro_def|func_literal")
_NAMED = re.compile(
    r"_(?:definition|declaration|item|spec|specifier|signature|elem|element|variant|constant|def)$"
    r"|^(?:declaration|variable_declarator|assignment|assignment_expression|pair|enumerator"
    r"|class|module|method|singleton_method)$"
)
# Nodes that may hold definitions without being one.
_HOLDER = re.compile(
    r"body|declaration|definition|_list$|^block$|export|preproc_|namespace|mod_item|linkage|_type$"
    r"|^(?:expression_statement|object|assignment_expression|assignment_statement|type_spec)$"
)
_NOT_OURS = re.compile(r"import|package|parameter|namespace|using|use_|extern_crate")
_NAME_FIELDS = ("name", "declarator", "left", "key")
_WORD = re.compile(rb"[A-Za-z_$][\w$]*")
_DEEPEST = 8
_LONGEST_SIGNATURE = 160


class Definition(NamedTuple):
    name: str
    # The type that it is a member of.
    owner: str
    signature: str
    start: int
    end: int
    is_type: bool


def outline(parsed: Parsed) -> list[Definition]:
    """Of types, their members and the top level. What is inside a function is left out."""
    return list(_definitions(parsed.tree.root_node, parsed.source, "", 0))


def _definitions(parent: Node, source: bytes, owner: str, depth: int) -> Iterator[Definition]:
    for node in parent.named_children if depth < _DEEPEST else ():
        kind, inner_owner = node.type, owner
        if _NAMED.search(kind) and not _NOT_OURS.search(kind) and (words := _name(node, source)):
            is_type = bool(_TYPE.search(kind))
            receiver = _words(node.child_by_field_name("receiver"), source)
            # `Type::method`, `Type.method`, and Go's `(value Type) method`.
            qualifier = receiver[1:2] or receiver or words[-2:-1]
            signature = _signature(node, source)
            of = qualifier[0] if qualifier else owner
            if kind != "pair" or _is_callable(node.child_by_field_name("value")):
                yield Definition(words[-1], of, signature, *node.byte_range, is_type)
            inner_owner = words[-1] if is_type else owner
        is_holder = _HOLDER.search(kind) or inner_owner != owner or node.is_error
        if (
            is_holder
            and not _is_callable(node)
            and not _NOT_OURS.match(kind.replace("namespace", ""))
        ):
            yield from _definitions(node, source, inner_owner, depth + 1)


def _is_callable(node: Node | None) -> bool:
    return node is not None and bool(_CALLABLE.search(node.type))


def _name(node: Node, source: bytes) -> list[str]:
    if node.type == "impl_item":
        return _words(node.child_by_field_name("type"), source)[:1]
    named = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), None)
    # A C declarator wraps its name in pointers and parameters.
    while named and (
        inner := named.child_by_field_name("declarator") or named.child_by_field_name("name")
    ):
        if inner.start_byte > named.start_byte and "declarator" not in named.type:
            break
        named = inner
    return _words(named, source)


def _words(node: Node | None, source: bytes) -> list[str]:
    text = source[node.start_byte : min(node.end_byte, node.start_byte + 200)] if node else b""
    return [each.decode() for each in _WORD.findall(text)]


def _signature(node: Node, source: bytes) -> str:
    """On one line: up to the body where there is one, and else the first line."""
    body = node.child_by_field_name("body")
    start = max(line_start(source, node.start_byte), node.start_byte - 40)
    end = body.start_byte if body else line_end(source, node.start_byte)
    lines = source[start : min(end, start + 4 * _LONGEST_SIGNATURE)].decode(errors="ignore")
    # Annotations, and comments that lead up to the body.
    code = (each for each in lines.splitlines() if not each.lstrip().startswith(("@", "# ", "//")))
    return " ".join(" ".join(code).split()).replace("( ", "(")[:_LONGEST_SIGNATURE]
