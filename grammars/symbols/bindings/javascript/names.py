"""What a name in JavaScript or TypeScript refers to."""

import re

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.javascript.context import JavaScriptContext
from ghostfill.grammars.symbols.bindings.javascript.scopes import (
    TYPES_ONLY,
)
from ghostfill.grammars.symbols.bindings.javascript.types import is_static
from ghostfill.grammars.symbols.bindings.resolver import (
    Declaration,
    Meaning,
    Symbol,
    joined,
    memoised,
)
from ghostfill.grammars.symbols.bindings.values import Kind, Value, Values
from ghostfill.grammars.symbols.nodes import enclosing, item, part, slot_of

_DOCUMENTED = re.compile(r".*@param\s+(?:\{.*\}\s+)?\[?")


class JavaScriptNames(JavaScriptContext):
    def meanings(self, node: Node, name: str) -> list[Meaning]:
        slot, parent, old = slot_of(node), node.parent or node, self.text(node)
        if node.type.startswith("shorthand_property_identifier"):
            key, variable = self._key(node, name), self._variable(node, name)
            return [key._replace(after=f": {old}"), variable._replace(before=f"{old}: ")]
        if slot in ("member_expression.property", "nested_identifier.property"):
            return [self._member(self.values(part(parent, "object")), name)]
        if slot == "nested_type_identifier.name":
            return [self._member(self.values(part(parent, "module")), name)]
        if node.type.endswith("property_identifier"):
            return [self._key(node, name)]
        if parent.type in ("import_specifier", "export_specifier"):
            return self._listed(node, name)
        is_tag = parent.type.startswith("jsx_") and slot.endswith(".name") and old.islower()
        return [] if is_tag or node.type == "statement_identifier" else [self._variable(node, name)]

    def mentioned(self, node: Node, start: int, name: str) -> Meaning | None:
        if node.type == "comment" and _DOCUMENTED.fullmatch(self.sides(start, name)[0]):
            below = node.next_named_sibling
            scopes = (
                e
                for e in self.declared(name)
                if below and e.start_point.row == below.start_point.row
            )
            found = self.declared(name).get(next(scopes, node), [])
            return self._meaning(tuple((self, each) for each in found[:1]))
        if node.type != "string_fragment" or self.text(node) != name or not (string := node.parent):
            return None
        if slot_of(string) == "subscript_expression.index":
            return self._member(self.values(part(string.parent, "object")), name)
        outer = string.parent if string.parent and string.parent.type == "literal_type" else None
        while outer and outer.type in ("literal_type", "union_type"):
            outer = outer.parent
        is_picked = outer and self.text(part(outer.parent, "name")) in ("Pick", "Omit")
        is_key = outer and (outer.type == "lookup_type" or is_picked)
        return self._member(self.typed(item(outer), ()), name) if is_key else None

    def is_local(self, declaration: Node) -> bool:
        scope = self.bound_in(declaration)
        is_inner = scope not in (None, self.root) and not enclosing(declaration, "internal_module")
        return is_inner and not self.owner_of(declaration)

    @memoised
    def related(self, name: Node) -> tuple[Symbol, ...]:
        """The declaration, and those that must keep the same name as it."""
        slot, parent, text = slot_of(name), name.parent or name, self.text(name)
        found: tuple[Declaration, ...] = ()
        if slot == "import_specifier.name":
            found = self.imported(name)
        elif (owner := self.owner_of(name)) and owner.type == "object":
            members = joined(self.members(each, text) for each in self.expected(owner))
            if found := tuple((each.file, each.name) for each in members if each.name != name):
                return joined(file.related(each) for file, each in found)
        elif owner:
            value = Value(Kind.CLASS if is_static(name) else Kind.INSTANCE, self, owner)
            return tuple(self.symbols((each.file, each.name) for each in self.members(value, text)))
        elif parent.type == "export_specifier" or name.type.startswith("shorthand"):
            # This name has two meanings, so the outer one needs a symbol of its own.
            return ((self.path, name.start_byte + 1),)
        return joined(
            [[(self.path, name.start_byte)], *(file.related(each) for file, each in found)]
        )

    def _meaning(self, found: tuple[Declaration, ...], is_member: bool = False) -> Meaning:
        return Meaning(frozenset(joined(file.related(each) for file, each in found)), is_member)

    def _member(self, owners: Values, name: str) -> Meaning:
        found = (tuple((e.file, e.name) for e in self.members(each, name)) for each in owners)
        sets = [self._meaning(each).symbols for each in found if each]
        # Which alternative of a union is meant takes a compiler's knowledge of the control flow.
        is_clear = bool(sets) and bool(sets[0].intersection(*sets))
        return Meaning(frozenset().union(*sets) if is_clear else frozenset(), is_member=True)

    def _variable(self, node: Node, name: str) -> Meaning:
        parent = node.parent or node
        is_type = parent.type in TYPES_ONLY or (
            node.type == "type_identifier" and not self.bound_in(node)
        )
        is_either = parent.type in (
            "nested_type_identifier",
            "export_specifier",
            "export_statement",
            "import_specifier",
        )
        found = self.lookup(node, name, None if is_either else is_type)
        own = [each for _, each in found if each.type.startswith("shorthand")]
        others = self._meaning(tuple(each for each in found if each[1] not in own))
        return Meaning(others.symbols | self.symbols((self, each) for each in own))

    def _key(self, node: Node, name: str) -> Meaning:
        """The meaning of a property's name, other than after a dot."""
        parent = node.parent or node
        if parent.type == "jsx_attribute" and parent.parent:
            return self._member(self.props_of(parent.parent), name)
        if node.type.endswith("pattern") or parent.type == "pair_pattern":
            pattern = enclosing(node, "object_pattern") or node
            if slot_of(pattern) == "assignment_expression.left":
                return self._member(self.values(part(pattern.parent, "right")), name)
            return self._member(self.assigned(pattern, ()), name)
        if (owner := self.owner_of(node)) is None:
            return Meaning(frozenset(), True)
        return self._member(
            (Value(Kind.CLASS if is_static(node) else Kind.INSTANCE, self, owner),), name
        )

    def _listed(self, node: Node, name: str) -> list[Meaning]:
        """In the braces of an import or an export. An export keeps its name, as an alias."""
        parent, old = node.parent or node, self.text(node)
        is_import, alias = parent.type == "import_specifier", part(parent, "alias")
        if is_import and alias in (None, node):
            return [self._variable(node, name)]
        exported = self._meaning(((self, node),))
        if alias == node:
            return [exported]
        original = self._meaning(self.imported(node) if name == old else ())
        if alias:
            return [original]
        return [
            original._replace(after=f" as {old}"),
            exported._replace(before=f"{old} as ", is_member=True),
        ]
