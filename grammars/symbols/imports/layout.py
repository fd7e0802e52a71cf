"""This module places a new item in a list, or a new line among imports, like those around it."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from tree_sitter import Node

from ghostfill.grammars.symbols.imports.model import Statement
from ghostfill.grammars.symbols.nodes import text_of
from ghostfill.grammars.text.edit import Edit, shared_start
from ghostfill.grammars.text.utf8 import indent_of, line_at, line_end, line_start

SortKey = Callable[[str], str]

_BLANK_LINE = re.compile(rb"\n[ \t]*\n")
_ABOUT_FILE = re.compile(
    rb"(?i)\A#!|copyright|licen[cs]e|coding[:=]|<reference|eslint[ -]"
    # Any tag may be a pragma, but for those that describe a declaration.
    rb"|(?:^|[\s*/])@(?!param|returns?\b|throws|example|see\b|link|deprecated|since|template"
    rb"|type\b|description|public|private|internal|ts-(?:ignore|expect))[a-z]"
)
_ABOUT_NEXT_LINE = re.compile(rb"\A///(?! *<)|next-line|@ts-(?:ignore|expect)")


class ImportLine(NamedTuple):
    group: int  # lower groups come first: the standard library, other packages, this project
    keys: tuple[str, ...]  # its sort key under each common convention, the likeliest first


def add_item(
    source: bytes, items: Sequence[Node], new: str, keys: Sequence[SortKey]
) -> list[Edit[bytes]]:
    """Add `new` to a comma-separated list that is not empty."""
    texts = [text_of(each, source) for each in items]
    orders = [([key(each) for each in texts], key(new)) for key in keys]
    index, last = _sorted_index(orders), items[-1]
    has_own_lines = all(not _line_before(source, each).strip() for each in items)
    separator = f",\n{_line_before(source, last).decode()}" if has_own_lines else ", "
    if index < len(items):
        return [insertion(items[index].start_byte, new + separator)]
    end = line_end(source, last.end_byte)
    rest = source[last.end_byte : end].strip()
    # A comment stays on the line of the item that it describes.
    if has_own_lines and rest.startswith(b","):
        if rest[1:].lstrip()[:1] not in (b")", b"}"):
            return [insertion(end, f"{separator[1:]}{new},")]
    elif has_own_lines and rest.startswith((b"#", b"//")):
        return [insertion(last.end_byte, ","), insertion(end, separator[1:] + new)]
    return [insertion(last.end_byte, separator + new)]


def add_line(
    source: bytes,
    lines: list[tuple[Node, ImportLine]],
    new: ImportLine,
    text: str,
    *,
    splits_groups: bool,
) -> list[Edit[bytes]]:
    """Add `text` among `lines`. `splits_groups` applies if the file shows no habit of its own."""
    blocks = [[lines[0]]]
    for above, below in pairwise(lines):
        if _BLANK_LINE.search(source, above[0].end_byte, below[0].start_byte):
            blocks.append([])
        blocks[-1].append(below)
    text = f"{indent_at(source, lines[0][0].start_byte)}{text}\n"
    groups = ([each for each in block if each[1].group == new.group] for block in blocks)
    if peers := max(groups, key=lambda group: _similarity(group, new)):
        orders = [([e.keys[i] for _, e in peers], key) for i, key in enumerate(new.keys)]
        index = _sorted_index(orders)
        at = _below(source, peers[index - 1][0]) if index else _above(source, peers[0][0])
        return [insertion(at, text)]
    is_mixed = any(len({line.group for _, line in block}) > 1 for block in blocks)
    gap = "\n" if not is_mixed and (splits_groups or len(blocks) > 1) else ""
    if earlier := [node for node, line in lines if line.group < new.group]:
        return [insertion(_below(source, earlier[-1]), gap + text)]
    return [insertion(_above(source, lines[0][0]), text + gap)]


def add_first(source: bytes, at: int, text: str, blank_lines: int = 1) -> list[Edit[bytes]]:
    """Add a file's or a block's first import at the line start `at`, between blank lines."""
    following = source[at:]
    present = len(following) - len(following.lstrip(b"\n"))
    is_first = at == 0 or source[:at].rstrip().endswith(b"{")
    return [insertion(at, "\n" * (not is_first) + text + "\n" * max(blank_lines + 1 - present, 1))]


def header_end(source: bytes, scope: Node, limit: int, is_header: Callable[[Node], bool]) -> int:
    """Return the start of the first line below a scope's directives and its opening comments."""
    end, comments = 0, list[Node]()
    for node in takewhile(lambda each: each.start_byte < limit, scope.children):
        if is_header(node):
            end, comments = _below(source, node), []
        elif "comment" in node.type and not _ABOUT_NEXT_LINE.search(
            line_at(source, node.start_byte).strip()
        ):
            comments.append(node)
            below = _below(source, node)
            block = source[comments[0].start_byte : below]
            # Any other comment that touches the code below it describes that code.
            if not line_at(source, below).strip() or _ABOUT_FILE.search(block):
                end = below
        else:
            break
    return end


def first_run(statements: list[Statement]) -> list[Statement]:
    """Return the statements up to the first other code between them."""
    nodes, run = {each.node for each in statements}, statements[:1]
    for statement in statements[1:]:
        above = statement.node.prev_named_sibling
        while above and _is_attached(above):
            above = above.prev_named_sibling
        if above not in nodes:
            break
        run.append(statement)
    return run


def indent_at(source: bytes, offset: int) -> str:
    line = line_at(source, offset)
    return line[: indent_of(line)].decode()


def _sorted_index(orders: list[tuple[list[str], str]]) -> int:
    """Return the new key's place in the first order that is sorted, or else the end."""
    for keys, new in orders:
        if keys == sorted(keys):
            return sum(each <= new for each in keys)
    return len(orders[0][0])


def _similarity(group: list[tuple[Node, ImportLine]], new: ImportLine) -> int:
    return max((shared_start(e.keys[0], new.keys[0]) for _, e in group), default=-1)


def _above(source: bytes, node: Node) -> int:
    """Return the start of the node's line, or of the comments and attributes that belong to it."""
    while (above := node.prev_named_sibling) and _is_attached(above):
        text = source[above.start_byte : above.end_byte]
        is_own = not _line_before(source, above).strip() and not text.startswith(b"//!")
        touches = _below(source, above) == line_start(source, node.start_byte)
        is_needed = above.type == "attribute_item" or _ABOUT_NEXT_LINE.search(text)
        if not (is_needed or (is_own and touches and _follows_code(above))):
            break
        node = above
    return line_start(source, node.start_byte)


def _follows_code(node: Node) -> bool:
    above = node.prev_named_sibling
    while above and "comment" in above.type:
        above = above.prev_named_sibling
    return above is not None


def _below(source: bytes, node: Node) -> int:
    # A Rust doc comment includes its newline.
    return line_end(source, node.end_byte - 1) + 1


def _is_attached(node: Node) -> bool:
    return "comment" in node.type or node.type == "attribute_item"


def _line_before(source: bytes, node: Node) -> bytes:
    return source[line_start(source, node.start_byte) : node.start_byte]


def insertion(at: int, text: str) -> Edit[bytes]:
    return Edit(at, b"", text.encode())
