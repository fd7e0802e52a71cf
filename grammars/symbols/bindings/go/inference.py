"""The type of a Go expression."""

from abc import ABC

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.go.types import GoTypes, listed_types
from ghostfill.grammars.symbols.bindings.resolver import Declaration, joined, memoised
from ghostfill.grammars.symbols.bindings.values import (
    FOREIGN,
    Kind,
    Value,
    Values,
    built_in,
    parts_of,
)
from ghostfill.grammars.symbols.nodes import above, item, items_of, part, slot_of


class GoInference(GoTypes, ABC):
    @memoised
    def values(self, node: Node | None) -> Values:
        if node is None:
            return ()
        match node.type:
            case "identifier":
                return self._named(node)
            case "selector_expression":
                owners = self.values(part(node, "operand"))
                found = self.selected(owners, self.text(part(node, "field")))
                return FOREIGN if owners == FOREIGN else self._of(found)
            case "call_expression":
                return self._result(node)
            case "composite_literal" | "type_assertion_expression" | "type_conversion_expression":
                found_type = self.typed(part(node, "type"))
                is_call = any(each.kind is Kind.FUNCTION for each in found_type)
                return () if is_call and node.type == "type_conversion_expression" else found_type
            case "unary_expression" if self.text(part(node, "operator")) == "<-":
                return parts_of(self._underlying(part(node, "operand")), Kind.SEQUENCE)
            case "index_expression":
                operand = self._underlying(part(node, "operand"))
                return parts_of(operand, Kind.MAPPING, 1) or operand
            case "unary_expression" | "slice_expression" | "parenthesized_expression":
                return self.values(item(node))
            case "binary_expression":
                return self.values(part(node, "left")) or self.values(part(node, "right"))
        return (Value(Kind.FUNCTION, self, node),) if node.type == "func_literal" else ()

    def selected(self, owners: Values, name: str) -> tuple[Declaration, ...]:
        return joined(
            self.in_package(e.file, name, None) if e.kind is Kind.MODULE else self.member(e, name)
            for e in owners
        )

    @memoised
    def literal_type(self, literal: Node) -> Values:
        """Also where it is left out, as for the items of `[]T{{...}}`."""
        if (element := literal.parent) is None or element.type == "composite_literal":
            return self.values(element)
        outer = next(
            each for each in above(element) if each.type in ("literal_value", "source_file")
        )
        containers = joined(map(self.underlying, self.literal_type(outer)))
        return parts_of(containers, Kind.MAPPING, int(slot_of(element) != "keyed_element.key"))

    @memoised
    def declared_values(self, name: Node) -> Values:
        if (parent := name.parent) is None:
            return ()
        match slot_of(name):
            case "type_spec.name" | "type_alias.name":
                return (Value(Kind.CLASS, parts=(self.declared_type(name),)),)
            case "function_declaration.name" | "method_declaration.name" | "method_elem.name":
                return (Value(Kind.FUNCTION, self, parent),)
            case "variadic_parameter_declaration.name":
                return built_in(Kind.MAPPING, (), self.typed(part(parent, "type")))
            case "expression_list." if statement := parent.parent:
                return self._assigned(statement, items_of(parent).index(name))
            case "var_spec.name" | "const_spec.name":
                index = parent.children_by_field_name("name").index(name)
                # A constant without a value repeats the one above.
                while not part(parent, "type", "value") and parent.prev_named_sibling:
                    parent = parent.prev_named_sibling
                return self.typed(part(parent, "type")) or self._assigned(parent, index)
        if name.type == "type_identifier":
            # An embedded field.
            return self.typed(parent if parent.type == "qualified_type" else name)
        return self.typed(part(parent, "type"))

    def _of(self, found: tuple[Declaration, ...]) -> Values:
        return joined(file.declared_values(node) for file, node in found[:1])

    def _underlying(self, node: Node | None) -> Values:
        return joined(map(self.underlying, self.values(node)))

    def _named(self, node: Node) -> Values:
        found, name = self.lookup(node, self.text(node)), self.text(node)
        if not found and name in (imports := dict(self.imports())):
            return FOREIGN if imports[name] is None else (Value(Kind.MODULE, imports[name]),)
        switch = found[0][1].parent and found[0][1].parent.parent if found else None
        for each in above(node) if switch and switch.type == "type_switch_statement" else ():
            if each.parent == switch and len(types := each.children_by_field_name("type")) == 1:
                return self.typed(types[0])
        return self._of(found)

    def _assigned(self, statement: Node, index: int) -> Values:
        source = part(statement, "right", "value")
        if statement.type == "range_clause":
            ranged = self._underlying(source)
            found = parts_of(ranged, Kind.MAPPING, index) + parts_of(ranged, Kind.SEQUENCE, index)
            return FOREIGN if ranged == FOREIGN else found
        sources = items_of(source) if source and source.type == "expression_list" else [source]
        values = self.values(sources[index if index < len(sources) else 0])
        if any(each.kind is Kind.TUPLE for each in values):
            return parts_of(values, Kind.TUPLE, index)
        return values if index < len(sources) or values == FOREIGN else ()

    def _result(self, call: Node) -> Values:
        function, first = part(call, "function"), item(part(call, "arguments"))
        callees = self.values(function)
        if not callees and self.text(function) in ("new", "make"):
            return self.typed(first)
        if not callees and self.text(function) == "append":
            return self.values(first)
        found = [parts_of(callees, Kind.CLASS), FOREIGN * (callees == FOREIGN)]
        for each in joined(map(self.underlying, callees)):
            if each.kind is Kind.FUNCTION:
                results = [each.file.typed(e) for e in listed_types(part(each.node, "result"))]
                found.append(results[0] if len(results) == 1 else built_in(Kind.TUPLE, *results))
        return joined(found)
