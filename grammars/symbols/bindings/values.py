"""What an expression may evaluate to, as far as a member's name depends on it."""

from enum import Enum, auto
from typing import Any, NamedTuple

from tree_sitter import Node


class Kind(Enum):
    MODULE = auto()
    CLASS = auto()
    INSTANCE = auto()
    FUNCTION = auto()
    # These three are built in. Their parts are the item; the key and the value; and each place.
    SEQUENCE = auto()
    MAPPING = auto()
    TUPLE = auto()
    # A promise, whose part is what it resolves to.
    PROMISE = auto()
    # Defined outside the workspace.
    FOREIGN = auto()


class Value(NamedTuple):
    kind: Kind
    # The resolver of the file that holds `node`, or a module's path.
    file: Any = None
    node: Node | None = None
    parts: tuple["Values", ...] = ()
    # What each type parameter stands for, by the node that declares it.
    arguments: "TypeArguments" = ()


# Several are alternatives. None at all means that it is unknown.
Values = tuple[Value, ...]
TypeArguments = tuple[tuple[Node, Values], ...]

FOREIGN: Values = (Value(Kind.FOREIGN),)


def built_in(kind: Kind, *parts: Values) -> Values:
    return (Value(kind, parts=parts),)


def parts_of(values: Values, kind: Kind, index: int = 0) -> Values:
    found = (each.parts[index:][:1] for each in values if each.kind is kind)
    return tuple(dict.fromkeys(value for parts in found for part in parts for value in part))


def items_in(values: Values, index: int | None = None) -> Values:
    """What iterating gives, or unpacking at `index`."""
    places = (each.parts for each in values if each.kind is Kind.TUPLE)
    chosen = (parts if index is None else parts[index:][:1] for parts in places)
    return parts_of(values, Kind.SEQUENCE) + tuple(v for parts in chosen for e in parts for v in e)
