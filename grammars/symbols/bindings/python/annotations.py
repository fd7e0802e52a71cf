"""The values that Python's type annotations describe."""

import re
from abc import ABC, abstractmethod

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.python.classes import PythonClasses
from ghostfill.grammars.symbols.bindings.resolver import joined, memoised
from ghostfill.grammars.symbols.bindings.values import Kind, Value, Values, built_in
from ghostfill.grammars.symbols.nodes import enclosing, item, items_of, part, slot_of

_TRANSPARENT = re.compile(
    r"Optional|Union|ClassVar|Final|Awaitable|(?:Abstract)?(?:Async)?ContextManager|InitVar"
)
_SEQUENCE = re.compile(
    r"(?i)list|(?:frozen|abstract|mutable)?set|deque|(?:mutable)?sequence|collection"
    r"|(?:async)?(?:iterable|iterator|generator)"
)
_MAPPING = re.compile(r"(?i)(?:default|ordered)?dict|(?:mutable)?mapping")
_QUOTED = re.compile(r"""["'](?:[\w.]*Optional\[)?([\w.]+)\]?(?: \| None)?["']""")


class PythonAnnotations(PythonClasses, ABC):
    @abstractmethod
    def named(self, node: Node, dotted: str) -> Values:
        """The values of a name, or of `a.b`, if it stood at `node`."""

    @memoised
    def annotated(self, node: Node | None) -> Values:
        if node is None:
            return ()
        match node.type:
            case "type" | "parenthesized_expression" | "union_type" | "binary_operator":
                return joined(map(self.annotated, items_of(node)))
            case "string":
                found = _QUOTED.fullmatch(self.text(node))
                return self._type_named(node, found[1]) if found else ()
            case "identifier" | "attribute" | "member_type":
                return self._type_named(node, self.text(node))
            case "subscript":
                return self._generic(part(node, "value"), node.children_by_field_name("subscript"))
            case "generic_type":
                return self._generic(item(node), items_of(node.named_children[-1]))
            case "call" if self.text(part(node, "function")).endswith("TypeVar"):
                arguments = items_of(part(node, "arguments") or node)
                bounds = (each for each in arguments if self.text(part(each, "name")) == "bound")
                return joined(self.annotated(part(each, "value")) for each in bounds)
        return ()

    def _type_named(self, node: Node, dotted: str) -> Values:
        if dotted.rpartition(".")[2] == "Self" and (own := enclosing(node, "class_definition")):
            return (Value(Kind.INSTANCE, self, own),)
        if classes := [each for each in self.named(node, dotted) if each.kind is Kind.CLASS]:
            return tuple(each._replace(kind=Kind.INSTANCE) for each in classes)
        found = self.lookup(node, dotted)[1] if dotted.isidentifier() else ()
        found = joined([found, *(file.imported(name) for file, name in found)])
        aliases = (each for each in found if slot_of(each[1]) == "assignment.left")
        return joined(file.annotated(part(name.parent, "right")) for file, name in aliases)

    def _generic(self, head: Node | None, arguments: list[Node]) -> Values:
        name, parts = self.text(head).rpartition(".")[2], tuple(map(self.annotated, arguments))
        if own := self.annotated(head):
            return own
        if not parts or _TRANSPARENT.fullmatch(name):
            return joined(parts)
        if name in ("type", "Type"):
            return tuple(e._replace(kind=Kind.CLASS) for e in parts[0] if e.kind is Kind.INSTANCE)
        if name == "Annotated":
            return parts[0]
        if _SEQUENCE.fullmatch(name) or self.text(arguments[-1]) == "...":
            return built_in(Kind.SEQUENCE, parts[0])
        if name in ("tuple", "Tuple"):
            return built_in(Kind.TUPLE, *parts)
        return built_in(Kind.MAPPING, *parts) if _MAPPING.fullmatch(name) else ()
