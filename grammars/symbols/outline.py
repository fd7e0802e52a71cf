"""This module lists a file's definitions with tree-sitter tags queries."""

import importlib
import re
from functools import cache
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node, Query, QueryCursor

from ghostfill.grammars.language import Language, all_languages
from ghostfill.grammars.parsing.trees import Parsed
from ghostfill.grammars.text.utf8 import line_end, line_start

_TYPE_TAGS = ("definition.class", "definition.interface", "definition.type")
# Removed from a wheel's query: doc comments, and predicates (JavaScript's hides constructors).
_DOCS_AND_PREDICATES = re.compile(r"\(comment\)\* @doc\s*\.|\(#[\w-]+[!?] .*")
# A wheel's other patterns tag references and namespaces.
_WANTED_PATTERN = re.compile(rb"@definition\.(?!module)")
_NAME_FIELDS = ("name", "declarator", "left", "key")
_WORD = re.compile(rb"[A-Za-z_$][\w$]*")
_MAX_DEPTH = 8
_LONGEST_SIGNATURE = 160


class Definition(NamedTuple):
    name: str
    owner: str  # the type that it is a member of, or empty
    signature: str
    start: int
    end: int
    is_type: bool


def outline(parsed: Parsed) -> list[Definition]:
    """Return the top-level definitions and the members of types, in source order."""
    cursor = QueryCursor(_query(parsed.language, parsed.tree.language))
    # Match one node at a time. That skips function bodies: most of the tree, and all the locals.
    cursor.set_max_start_depth(0)
    source, found = parsed.source, dict[int, Definition]()

    def search(children: list[Node], owner: str, depth: int) -> None:
        for child in children if depth < _MAX_DEPTH else ():
            # The first pattern to tag a name wins, and a node comes before the nodes inside it.
            for _, captures in sorted(cursor.matches(child), key=lambda m: ("scope" in m[1], m[0])):
                name = captures.pop("name", [None])[0]
                for tag, (node, *_) in captures.items():
                    if tag == "scope":
                        search(node.named_children, owner, depth + 1)
                    else:
                        add(node, _name(node, name), owner, depth, tag in _TYPE_TAGS)

    def add(node: Node, name: Node | None, owner: str, depth: int, is_type: bool) -> None:
        if name and name.end_byte not in found and (words := _qualified(node, name, source)):
            *_, owner, word = owner, *words
            signature = _signature(node, name, source)
            found[name.end_byte] = Definition(word, owner, signature, *node.byte_range, is_type)
            body = node.child_by_field_name("body")
            for part in node.named_children if is_type else ():
                search(part.named_children if part == body else [part], word, depth + 1)

    search(parsed.tree.root_node.named_children, "", 0)
    return sorted(found.values(), key=lambda each: (each.start, -each.end))


@cache
def _query(language: Language, grammar: tree_sitter.Language) -> Query:
    """Compile our patterns, then the wheel's, for the language and the one that it extends."""
    family = [language, all_languages()[language.base]] if language.base else [language]
    ours = "\n".join(["(ERROR) @scope", *(each.tags for each in family), ""]).encode()
    wheels = (importlib.import_module(e.grammar.partition(":")[0]) for e in family if e.grammar)
    theirs = "\n".join(getattr(each, "TAGS_QUERY", None) or "" for each in wheels)
    text = ours + _DOCS_AND_PREDICATES.sub("", theirs).encode()
    query = Query(grammar, text.decode())
    for index in range(query.pattern_count):
        start, end = query.start_byte_for_pattern(index), query.end_byte_for_pattern(index)
        if start >= len(ours) and not _WANTED_PATTERN.search(text, start, end):
            query.disable_pattern(index)
    return query


def _name(node: Node, captured: Node | None) -> Node | None:
    # Prefer the node's own field, because the wheels' `@name` leaves out the qualifier.
    named = next(filter(None, map(node.child_by_field_name, _NAME_FIELDS)), captured)
    # A C declarator wraps its name in pointers and parameters.
    while named and (
        inner := named.child_by_field_name("declarator") or named.child_by_field_name("name")
    ):
        if inner.start_byte > named.start_byte and "declarator" not in named.type:
            break
        named = inner
    return named


def _qualified(node: Node, name: Node, source: bytes) -> list[str]:
    """Split a name like `Type::method` or `Type.method`. A Go receiver counts as a qualifier."""
    # In Rust's `impl Type<T>`, the later words are type arguments.
    words = _words(name, source)[: 1 if node.type == "impl_item" else None]
    receiver = _words(node.child_by_field_name("receiver"), source)
    return words and (receiver[1:2] or receiver) + words


def _words(node: Node | None, source: bytes) -> list[str]:
    text = source[node.start_byte : min(node.end_byte, node.start_byte + 200)] if node else b""
    return [each.decode() for each in _WORD.findall(text)]


def _signature(node: Node, name: Node, source: bytes) -> str:
    """Return the text up to the body, or else to the end of the name's line, as one line."""
    body = node.child_by_field_name("body")
    start = max(line_start(source, node.start_byte), node.start_byte - 40)
    end = body.start_byte if body else line_end(source, name.start_byte)
    lines = source[start : min(end, start + 4 * _LONGEST_SIGNATURE)].decode(errors="ignore")
    # Drop annotations and comment lines.
    code = (each for each in lines.splitlines() if not each.lstrip().startswith(("@", "# ", "//")))
    return " ".join(" ".join(code).split()).replace("( ", "(")[:_LONGEST_SIGNATURE]
