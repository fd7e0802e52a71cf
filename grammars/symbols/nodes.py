"""Reading the nodes of a syntax tree."""

from tree_sitter import Node


def text_of(node: Node | None, source: bytes) -> str:
    # `Node.text` would call the parser's read callback, which has a deadline.
    return source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""


def field_text(node: Node, field: str, source: bytes) -> str:
    return text_of(node.child_by_field_name(field), source)


def items_of(node: Node) -> list[Node]:
    return [each for each in node.named_children if "comment" not in each.type]
