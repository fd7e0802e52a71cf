"""What a name in Python refers to."""

import re

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.python.inference import PythonInference
from ghostfill.grammars.symbols.bindings.python.scopes import PARAMETER_SLOTS
from ghostfill.grammars.symbols.bindings.resolver import Declaration, Meaning, joined, memoised
from ghostfill.grammars.symbols.bindings.values import Kind, Value, Values
from ghostfill.grammars.symbols.nodes import above, enclosing, holds, item, part, slot_of

# Sphinx's, and then Google's and NumPy's.
_FIELD = re.compile(r"\s*:(?:param|type|arg|keyword)(?: [^:]+)? \**")
_ENTRY = re.compile(r"(?: \([^()]*\))? ?:(?: |\Z)")
_TAKES_TYPE = re.compile(r"(?:\w+\.)?cast\(|bound=")


class PythonNames(PythonInference):
    def meanings(self, node: Node, name: str) -> list[Meaning]:
        slot, parent = slot_of(node), node.parent
        if slot == "attribute.attribute":
            return [self._member(self.values(part(parent, "object")), name)]
        if slot == "member_type." and node.prev_sibling:
            return [self._member(self.named(node, self.text(item(parent))), name)]
        if slot == "keyword_argument.name":
            callees = self.values(
                part(parent and parent.parent and parent.parent.parent, "function")
            )
            return [self._meaning(joined(self.parameters(each, name) for each in callees), True)]
        if slot == "keyword_pattern.":
            owner = self.text(item(enclosing(node, "class_pattern")))
            return [self._member(self.named(node, owner), name)]
        if slot == "dotted_name." and parent:
            if slot_of(parent) == "aliased_import.name":
                return [self._meaning(self.imported(node) if name == self.text(node) else ())]
            if enclosing(node, "import_statement", "import_from_statement") and not self.bound_in(
                node
            ):
                return []
            if node.prev_sibling:
                lead = self.parsed.written[parent.start_byte : node.start_byte - 1].decode()
                return [self._member(self.named(node, lead), name)]
        return [self._variable(node, name)]

    def mentioned(self, node: Node, start: int, name: str) -> Meaning | None:
        if node.type != "string_content" or not (string := node.parent):
            return None
        lead, rest = self.sides(start, name)
        statement, scope = string.parent, self.scope_of(node)
        if statement and statement == item(part(scope, "body")):
            is_entry = _FIELD.fullmatch(lead) or not lead.strip(" \t*")
            owner = Value(
                Kind.CLASS if scope.type == "class_definition" else Kind.FUNCTION, self, scope
            )
            found = self.parameters(owner, name) if is_entry and _ENTRY.match(rest) else ()
            return self._meaning(found)
        if self._is_annotation(string):
            dotted = re.search(r"([\w.]+)\.\Z", lead)
            owners = self.named(node, dotted[1]) if dotted else ()
            return self._member(owners, name) if dotted else self._variable(node, name)
        target = self.text(part(enclosing(node, "assignment", "augmented_assignment"), "left"))
        if self.text(node) == name and target == "__slots__":
            return self._member((Value(Kind.CLASS, self, scope),), name)
        return (
            self._variable(node, name) if (self.text(node), target) == (name, "__all__") else None
        )

    def renamed_with(self, node: Node, meaning: Meaning) -> Meaning:
        """A test's parameter leaves its fixture alone. An inherited field stays unresolved."""
        slot, owner = slot_of(node), enclosing(node, "class_definition")
        if slot in PARAMETER_SLOTS:
            return Meaning(self.symbols([(self, node)]))
        own = self.symbols(self.own_members(owner, self.text(node))) if owner else frozenset()
        is_field = (self.path, node.start_byte) in own and slot != "function_definition.name"
        return (
            Meaning(frozenset(), is_member=True) if is_field and own < meaning.symbols else meaning
        )

    def is_local(self, declaration: Node) -> bool:
        scope = self.bound_in(declaration)
        is_inner = scope is not None and scope.type not in ("module", "class_definition")
        return is_inner and slot_of(declaration) not in PARAMETER_SLOTS

    @memoised
    def origins(self, declaration: Node) -> tuple[Declaration, ...]:
        """The declaration, and what it imports or asks for under that same name."""
        slot = slot_of(declaration)
        if slot == "dotted_name.":
            found = self.imported(declaration)
        elif slot == "aliased_import.alias":
            # `import name as name` marks a name as public.
            original = item(part(declaration.parent, "name"), -1) or declaration
            found = self.imported(original) * (self.text(original) == self.text(declaration))
        else:
            found = self.fixture(declaration) if slot in PARAMETER_SLOTS else ()
        return joined([[(self, declaration)], *(file.origins(node) for file, node in found)])

    def _meaning(self, found: tuple[Declaration, ...], is_member: bool = False) -> Meaning:
        return Meaning(self.symbols(joined(file.origins(node) for file, node in found)), is_member)

    def _member(self, owners: Values, name: str) -> Meaning:
        return self._meaning(joined(e for each in owners for e in self.members(each, name)), True)

    def _variable(self, node: Node, name: str) -> Meaning:
        scope, found = self.lookup(node, name)
        if scope and scope.type == "class_definition":
            return self._member((Value(Kind.CLASS, self, scope),), name)
        return self._meaning(found)

    def _is_annotation(self, string: Node) -> bool:
        for each in above(string):
            if self.text(item(each)).endswith(("Literal", "Annotated")) and not holds(
                item(each), string
            ):
                return False
            if each.type in ("call", "keyword_argument"):
                is_first = string in (item(part(each, "arguments")), part(each, "value"))
                return is_first and _TAKES_TYPE.match(self.text(each)) is not None
            if each.type == "type" and slot_of(each).endswith("type"):
                return True
        return False
