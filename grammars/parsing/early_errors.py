"""Errors that a language forbids although its tree-sitter grammar reads them.

Each language lists them as a query. docs/languages.md describes its captures and properties.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from typing import NamedTuple

import tree_sitter
from tree_sitter import Node, Query, QueryCursor

from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.trees import Parsed, ancestors

_WORD_BEFORE = re.compile(rb"\w*\Z")
_LONGEST_WORD = 80
_HEADER_BYTES = 200
_WIDEST_ERROR = 5000
_MOST_NODES = 20_000
_DEEPEST = 200

_Captures = dict[str, list[Node]]


class EarlyError(NamedTuple):
    # Whether typing on can mend it, as with a `const` that has no value yet.
    is_unfinished: bool


def early_errors(parsed: Parsed, start: int, end: int, last: int) -> Iterator[EarlyError]:
    """The errors in the text at `start:end`, and those that it leaves unmended up to `last`."""
    if not parsed.language.early_errors:
        return
    if _is_too_large(parsed, start, last):
        return
    query = _query(parsed.language, parsed.tree.language)
    word = _WORD_BEFORE.search(parsed.source[max(start - _LONGEST_WORD, 0) : start])
    first = start - len(word[0] if word else b"")
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(_DEEPEST)
    cursor.set_byte_range(max(first - 1, 0), last + 1)
    for pattern, captures in cursor.matches(root := parsed.tree.root_node):
        (node, *_), properties = captures["error"], query.pattern_settings(pattern)
        when = properties.get("unfinished")
        is_own = first <= node.start_byte < end
        is_touched = when is not None and node.start_byte < first <= node.end_byte
        is_touched |= when is None and end <= node.start_byte < last
        if not (is_own or is_touched) or not _holds(parsed, node, properties):
            continue
        if "declaration" in captures and not _is_declared_twice(parsed, query, pattern, captures):
            continue
        # A file with such statements above is a fragment, as a notebook's cell or a test may be.
        if "top" in captures and any(e.end_byte < first for e in _matches_in(root, query, pattern)):
            continue
        yield EarlyError(
            not is_own or when == "always" or (when == "last" and node.end_byte >= end)
        )


def _is_too_large(parsed: Parsed, start: int, last: int) -> bool:
    """A query takes quadratic time in a deep tree, and over the many children of a wide error."""
    statements = parsed.tree.root_node.children
    near = (
        each for each in statements if each.start_byte <= last + 1 and each.end_byte >= start - 1
    )
    is_large = any(each.descendant_count > _MOST_NODES for each in near)
    return is_large or any(stop - at > _WIDEST_ERROR for at, stop in parsed.errors())


def _holds(parsed: Parsed, node: Node, properties: dict[str, str | None]) -> bool:
    source, text = parsed.source, properties.get("text")
    if text and not re.compile(text.encode()).fullmatch(source, node.start_byte, node.end_byte):
        return False
    around = ancestors(parsed.tree.root_node, node)
    # Error recovery makes up nodes of any kind.
    if any(each.is_error for each in around) or any(each.has_error for each in around[:2]):
        return False
    limits = (properties.get("up_to") or "").split()
    inner = list(takewhile(lambda each: each.type not in limits, around))
    limit = next(iter(around[len(inner) :]), None)
    if limit and limit.has_error:
        return False
    if header := properties.get("unless_header"):
        # Outside any function there is no header to ask.
        if limit is None:
            return False
        start = limit.start_byte
        return not re.compile(header.encode()).match(source, start, start + _HEADER_BYTES)
    return {each.type for each in inner}.isdisjoint((properties.get("unless_in") or "").split())


def _is_declared_twice(parsed: Parsed, query: Query, pattern: int, captures: _Captures) -> bool:
    name, scope = captures["error"][0], captures["declaration"][0].parent
    others = [each for each in _matches_in(scope, query, pattern) if each != name] if scope else []
    # A function's body shares its scope with the parameters.
    parameters = scope and scope.parent and scope.parent.child_by_field_name("parameters")
    for each in parameters.named_children if parameters else ():
        others.append(each.child_by_field_name("pattern") or each)
    spelling = parsed.source[name.start_byte : name.end_byte]
    return any(parsed.source[each.start_byte : each.end_byte] == spelling for each in others)


def _matches_in(scope: Node, query: Query, pattern: int) -> list[Node]:
    """The pattern's errors among the scope's own children."""
    cursor = QueryCursor(query)
    cursor.set_max_start_depth(1)
    return [each["error"][0] for number, each in cursor.matches(scope) if number == pattern]


@cache
def _query(language: Language, grammar: tree_sitter.Language) -> Query:
    return Query(grammar, language.early_errors)
