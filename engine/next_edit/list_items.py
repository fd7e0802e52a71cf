"""Edits to the items of a list in the syntax tree, such as a call's arguments."""

from tree_sitter import Node

from ghostfill.engine.next_edit.edited_file import EditedFile
from ghostfill.grammars.symbols.nodes import items_of
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.tokens import indentation


def removal_of(file: EditedFile, parent: Node, item: Node) -> Hunk:
    """Takes out `item` with its comma."""
    items = items_of(parent)
    at, (start, end) = items.index(item), item.byte_range
    if at + 1 < len(items):
        end = items[at + 1].start_byte
    elif at:
        start = items[at - 1].end_byte
    return file.replacing(start, end, "")


def insertion_into(file: EditedFile, parent: Node, index: int, text: str) -> Hunk:
    """Makes `text` the item at `index`, on a line of its own if the other items are."""
    if not (items := items_of(parent)):
        return file.replacing(parent.end_byte - 1, parent.end_byte - 1, text)
    neighbour = items[min(index, len(items) - 1)]
    line, column = file.place_of_byte(neighbour.start_byte)
    margin = indentation(file.lines[line])
    comma = f",\n{margin}" if column == len(margin) else ", "
    if index < len(items):
        return file.replacing(neighbour.start_byte, neighbour.start_byte, text + comma)
    return file.replacing(neighbour.end_byte, neighbour.end_byte, comma + text)
