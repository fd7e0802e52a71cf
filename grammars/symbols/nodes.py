"""Reading the nodes of a syntax tree."""

from collections.abc import Iterator

from tree_sitter import Node


def text_of(node: Node | None, source: bytes) -> str:
    # `Node.text` would call the parser's read callback, which has a deadline.
    return source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""


def field_text(node: Node, field: str, source: bytes) -> str:
    return text_of(node.child_by_field_name(field), source)


def items_of(node: Node) -> list[Node]:
    return [each for each in node.named_children if "comment" not in each.type]


def slot_of(node: Node) -> str:
    """A node's place in its parent: `type.field`, or `type.` if it is in no field."""
    if (parent := node.parent) is None:
        return ""
    return f"{parent.type}.{parent.field_name_for_child(parent.children.index(node)) or ''}"


def part(node: Node | None, *fields: str) -> Node | None:
    """The first of these fields that the node has."""
    return next(filter(None, map(node.child_by_field_name, fields)), None) if node else None


def item(node: Node | None, index: int = 0) -> Node | None:
    items = items_of(node) if node else []
    return items[index] if -len(items) <= index < len(items) else None


def above(node: Node) -> Iterator[Node]:
    """Each node around it, the innermost first."""
    while parent := node.parent:
        yield (node := parent)


def enclosing(node: Node, *types: str) -> Node | None:
    return next((each for each in above(node) if each.type in types), None)


def holds(outer: Node | None, node: Node) -> bool:
    return outer is not None and outer.start_byte <= node.start_byte < outer.end_byte
