"""This module parses with tree-sitter, incrementally and under a time limit."""

import importlib
import logging
import re
import time
from dataclasses import dataclass
from functools import cache

import tree_sitter

from ghostfill.grammars.language import Language
from ghostfill.grammars.text.edit import shared_start
from ghostfill.grammars.text.utf8 import line_start

# A first parse runs at about 3 MB/s, so only huge or pathological text reaches this.
_PARSE_LIMIT_S = 1.0
_READ_BYTES = 16384
_DEEPEST = 500

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Parsed:
    language: Language
    # What the parser read: the text as `written`, with whatever it cannot read blanked out.
    source: bytes
    tree: tree_sitter.Tree
    written: bytes

    def errors(self) -> list[tuple[int, int]]:
        """Return the byte range of each outermost error."""
        found, size = [], len(self.source)
        pending = [self.tree.root_node] if self.tree.root_node.has_error else []
        while pending:
            node = pending.pop()
            inner = [] if node.is_error else [child for child in node.children if child.has_error]
            pending += inner
            if not inner:
                found.append((min(node.start_byte, size), min(node.end_byte, size)))
        return found

    def is_well_read(self, start: int, end: int) -> bool:
        """Whether `start:end` has no error of its own, although a larger one may enclose it."""
        pending = [self.tree.root_node]
        while pending:
            node = pending.pop()
            inner = [e for e in node.children if e.start_byte <= end and e.end_byte >= start]
            # Recovery leaves the tokens that it could not place directly in the error's node.
            has_loose = node.is_error and any(not (e.child_count or e.is_extra) for e in inner)
            has_edge_here = node.is_error and any(start <= at <= end for at in node.byte_range)
            if has_loose or has_edge_here or (node.has_error and not node.child_count):
                return False
            if node.has_error and not node.is_error and not any(e.has_error for e in node.children):
                return False
            pending += [each for each in inner if each.has_error]
        return True

    def nodes_around(self, start: int, end: int) -> list[tree_sitter.Node]:
        """From the root down to the smallest node that holds `start:end`, or to a great depth."""
        root = self.tree.root_node
        node = root.descendant_for_byte_range(start, end)
        return ancestors(root, node)[::-1] if node else []


def parse(language: Language, source: bytes, earlier: Parsed | None = None) -> Parsed | None:
    """Parse `source`, reusing `earlier`. Return None if there is no grammar or time runs out."""
    grammar = _grammar(language)
    if grammar is None:
        return None
    written, source = source, _readable(language, source)
    if earlier is not None and earlier.language is not language:
        earlier = None
    if earlier is not None and earlier.source == source:
        return Parsed(language, source, earlier.tree, written)
    deadline = time.monotonic() + _PARSE_LIMIT_S

    end = len(source)

    def read(offset: int, _point: tree_sitter.Point) -> bytes:
        nonlocal end
        # Past the deadline, report end of input so that the parser stops.
        if time.monotonic() > deadline:
            end = min(end, offset)
        # Append a newline: Kotlin's scanner hangs on an `@` in an unterminated last line.
        return source[offset : min(offset + _READ_BYTES, end)] + b"\n" * (
            offset <= end < offset + _READ_BYTES
        )

    parser = tree_sitter.Parser(grammar)
    tree = parser.parse(read, _edited(earlier, source)) if earlier else parser.parse(read)
    return None if time.monotonic() > deadline else Parsed(language, source, tree, written)


def ancestors(root: tree_sitter.Node, node: tree_sitter.Node) -> list[tree_sitter.Node]:
    """`node`, then each node around it. Every `Node.parent` would start from the root again.

    Of a path that is deeper than any real code's, only the outer part is given.
    """
    path = [root]
    while path[-1] != node and len(path) < _DEEPEST:
        if (child := path[-1].child_with_descendant(node)) is None:
            break
        path.append(child)
    return path[::-1]


def _readable(language: Language, source: bytes) -> bytes:
    """Each replacement has the same length, which keeps every offset."""
    if language.magic:
        comment = language.comment.encode()
        source = language.magic.sub(lambda found: found[0][: -len(comment)] + comment, source)
    for pattern in language.hidden:
        source = pattern.sub(_blanked, source)
    return source


def _blanked(found: re.Match[bytes]) -> bytes:
    start, end = (at - found.start() for at in found.span(1))
    filler = b"_" if "word" in found.re.groupindex else b" "
    return found[0][:start] + re.sub(rb".", filler, found[1]) + found[0][end:]


def _edited(earlier: Parsed, source: bytes) -> tree_sitter.Tree:
    old = earlier.source
    start = shared_start(old, source)
    kept = shared_start(old[start:][::-1], source[start:][::-1])
    old_end, new_end = len(old) - kept, len(source) - kept
    tree = earlier.tree.copy()
    tree.edit(
        start, old_end, new_end, _point(old, start), _point(old, old_end), _point(source, new_end)
    )
    return tree


def _point(source: bytes, offset: int) -> tuple[int, int]:
    return source.count(b"\n", 0, offset), offset - line_start(source, offset)


@cache
def _grammar(language: Language) -> tree_sitter.Language | None:
    if language.grammar is None:
        return None
    module, _, function = language.grammar.partition(":")
    try:
        grammar = tree_sitter.Language(getattr(importlib.import_module(module), function)())
        tree_sitter.Parser(grammar)  # raises if the grammar's ABI does not match
    except (ImportError, AttributeError, ValueError) as error:
        _log.warning("No syntax check for %s: its grammar failed to load: %s", language.name, error)
        return None
    return grammar


def has_grammar(language: Language) -> bool:
    return _grammar(language) is not None


def is_keyword(language: Language, word: str) -> bool:
    grammar = _grammar(language)
    return bool(grammar and grammar.id_for_node_kind(word, False))
