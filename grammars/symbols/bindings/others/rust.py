"""Names in Rust: shadowing, shorthand fields and format strings."""

import re

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.others.generic import (
    GenericNames,
    class_around,
    import_around,
)
from ghostfill.grammars.symbols.bindings.resolver import Meaning, Resolver
from ghostfill.grammars.symbols.nodes import enclosing, holds, part, slot_of

_FIELD_SLOTS = ("field_initializer.field", "field_pattern.name")


class RustNames(GenericNames):
    has_implicit_receiver = False
    keeps_methods_apart = True
    # A private item is still seen by the modules inside its own.
    private = re.compile(r"(?!)")

    def meanings(self, node: Node, name: str) -> list[Meaning]:
        slot, old = slot_of(node), self.text(node)
        if node.type == "shorthand_field_identifier" or slot == "shorthand_field_initializer.":
            key, variable = self._field(node, name), self.variable(node, name)
            return [key._replace(after=f": {old}"), variable._replace(before=f"{old}: ")]
        return [self._field(node, name)] if slot in _FIELD_SLOTS else super().meanings(node, name)

    def mentioned(self, node: Node, start: int, name: str) -> Meaning | None:
        lead, rest = self.sides(start, name)
        is_placeholder = (len(lead) - len(lead.rstrip("{"))) % 2 == 1 and rest[:1] in ("}", ":")
        macro = enclosing(node, "macro_invocation") if node.type == "string_content" else None
        is_given = re.search(rf",\s*{re.escape(name)} *=[^=]", self.text(macro))
        return self.variable(node, name) if macro and is_placeholder and not is_given else None

    def declares(self, name: Node) -> bool:
        """A pattern also names variants, constants and fields."""
        is_other = self.text(name)[:1].isupper() or name.type == "field_identifier"
        return not ("pattern" in slot_of(name) and is_other)

    def visible(self, node: Node, declarations: list[Node]) -> list[Node]:
        """Each `let` makes a new variable, which the code after its value sees."""
        if not any(map(_value_of, declarations)):
            return declarations
        ends = ((each, (_value_of(each) or each).end_byte) for each in declarations)
        return [each for each, end in ends if each == node or end <= node.start_byte][-1:]

    def defined(self, name: str, node: Node) -> tuple[tuple[Resolver, Node], ...]:
        return super().defined(name, node) if import_around(node) else ()

    def _field(self, node: Node, name: str) -> Meaning:
        owner = self.text(
            part(enclosing(node, "struct_expression", "struct_pattern"), "name", "type")
        )
        return self.member(class_around(node) if owner == "Self" else owner, node, name)


def _value_of(name: Node) -> Node | None:
    statement = enclosing(name, "let_declaration", "let_condition", "for_expression", "block")
    return (
        part(statement, "value") or statement if holds(part(statement, "pattern"), name) else None
    )
