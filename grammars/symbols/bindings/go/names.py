"""What a name in Go refers to."""

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.go.inference import GoInference
from ghostfill.grammars.symbols.bindings.resolver import Declaration, Meaning, joined
from ghostfill.grammars.symbols.bindings.values import Kind
from ghostfill.grammars.symbols.nodes import enclosing, item, part, slot_of


class GoNames(GoInference):
    def meanings(self, node: Node, name: str) -> list[Meaning]:
        slot, parent = slot_of(node), node.parent or node
        if slot == "selector_expression.field":
            return [self._member(self.selected(self.values(part(parent, "operand")), name))]
        if slot == "qualified_type.name":
            return [Meaning(self.symbols(self.exported(self.text(item(parent)), name)))]
        if slot == "method_declaration.name":
            owners = self.typed(part(item(part(parent, "receiver")), "type"))
            own = joined(each.file.methods(each.node, name) for each in owners if each.node)
            return [self._member(own or ((self, node),))]
        if slot in ("field_declaration.name", "method_elem.name"):
            owners = self.typed(enclosing(node, "struct_type", "interface_type"))
            return [self._member(self.selected(owners, name))]
        if slot_of(parent) == "keyed_element.key" and (literal := enclosing(node, "literal_value")):
            owners = joined(map(self.underlying, self.literal_type(literal)))
            if not any(each.kind is Kind.MAPPING for each in owners):
                return [self._member(self.selected(owners, name))]
        if node.type == "package_identifier":
            return []
        return [Meaning(self.symbols(self.lookup(node, name)))]

    def mentioned(self, node: Node, start: int, name: str) -> Meaning | None:
        """A declaration's own comment starts with its name."""
        first = below = node
        if node.type != "comment" or self.sides(start, name)[0].strip() != "//":
            return None
        while (each := first.prev_named_sibling) and _is_comment_above(each, first):
            first = each
        while (each := below.next_named_sibling) and _is_comment_above(below, each):
            below = each
        declared = part(below, "name") or part(item(below), "name")
        is_own = first == node and declared is not None and self.text(declared) == name
        return self.meanings(declared, name)[0] if declared and is_own else None

    def is_local(self, declaration: Node) -> bool:
        return self.bound_in(declaration) not in (None, self.root)

    def _member(self, found: tuple[Declaration, ...]) -> Meaning:
        related: list[tuple[Declaration, ...]] = [found]
        for file, node in found:
            if slot_of(node) == "method_declaration.name":
                related.append(file.satisfied(node))
            elif node.type == "type_identifier" and node.parent:
                is_qualified = node.parent.type == "qualified_type"
                related.append(file.declarations_of(node.parent if is_qualified else node))
        return Meaning(self.symbols(joined(related)), is_member=True)


def _is_comment_above(comment: Node, below: Node) -> bool:
    return comment.type == "comment" and comment.end_point.row + 1 == below.start_point.row
