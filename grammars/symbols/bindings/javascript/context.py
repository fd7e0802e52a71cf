"""What the code around an expression says about it: the type that is expected, and guards."""

import re
from abc import ABC
from collections.abc import Iterator

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.javascript.inference import JavaScriptInference
from ghostfill.grammars.symbols.bindings.javascript.scopes import FUNCTIONS
from ghostfill.grammars.symbols.bindings.javascript.types import awaited
from ghostfill.grammars.symbols.bindings.resolver import joined, memoised
from ghostfill.grammars.symbols.bindings.values import Kind, Value, Values, items_in, parts_of
from ghostfill.grammars.symbols.nodes import above, enclosing, holds, item, items_of, part, slot_of

_PASSED_ON = (
    *("parenthesized_expression.", "ternary_expression.consequence", "binary_expression.right"),
    *("ternary_expression.alternative", "jsx_expression.", "spread_element.", "await_expression."),
)
_GET_AN_ITEM = (
    *("map", "flatMap", "forEach", "filter", "find", "findLast", "findIndex", "some", "every"),
    *("sort", "toSorted"),
)
_LITERAL = re.compile(r"""\s*["']([^"']*)["']\s*""")
_EXITS = ("return_statement", "throw_statement", "continue_statement", "break_statement")


class JavaScriptContext(JavaScriptInference, ABC):
    @memoised
    def expected(self, node: Node) -> Values:
        found = self._expected(node)
        for pair in node.children if node.type == "object" and len(found) > 1 else ():
            found = self._tagged(
                found, self.text(part(pair, "key")), self.text(part(pair, "value"))
            )
        return found

    @memoised
    def given_to(self, function: Node, index: int) -> Values:
        """What a callback's parameter gets."""
        if found := self._parameter(self._expected_functions(function), index):
            return found
        callee = part(function.parent and function.parent.parent, "function")
        receiver, method = self.values(part(callee, "object")), self.text(part(callee, "property"))
        if method == "then":
            return parts_of(receiver, Kind.PROMISE) * (index == 0)
        is_item = (
            method in _GET_AN_ITEM if index == 0 else index == 1 and method in ("reduce", "sort")
        )
        return items_in(receiver) + parts_of(receiver, Kind.MAPPING, 1) if is_item else ()

    def props_of(self, element: Node) -> Values:
        return self._parameter(self.callees(element), 0)

    def narrowed(self, node: Node, values: Values) -> Values:
        subject = self.text(node)
        for test in reversed(list(self._guards(node))):
            if subject in self.text(test):
                values = self._passing(test, subject, values)
        for case in (each for each in above(node) if each.type == "switch_case"):
            tested = item(part(case.parent and case.parent.parent, "value"))
            is_alone = not (before := case.prev_named_sibling) or bool(part(before, "body"))
            if is_alone and self.text(part(tested, "object")) == subject:
                values = self._tagged(
                    values, self.text(part(tested, "property")), self.text(part(case, "value"))
                )
        return values

    def _guards(self, node: Node) -> Iterator[Node]:
        """The tests that are known to be true there, the nearest first."""
        child = node
        for each in above(node):
            if holds(part(each, "consequence"), node) or each.type == "while_statement":
                yield from _terms(part(each, "condition"), "&&")
            elif self.text(part(each, "operator")) == "&&" and holds(part(each, "right"), node):
                yield from _terms(part(each, "left"), "&&")
            exits = self._early_exits(each) if each.type == "statement_block" else ()
            for earlier in (e for e in exits if e.end_byte <= child.start_byte):
                for term in _terms(part(earlier, "condition"), "||"):
                    if self.text(part(term, "operator")) == "!":
                        yield from _terms(item(term), "&&")
            child = each

    @memoised
    def _early_exits(self, block: Node) -> tuple[Node, ...]:
        bodies = ((e, part(e, "consequence")) for e in block.children if e.type == "if_statement")
        lasts = (
            (e, item(body, -1) if body and body.type == "statement_block" else body)
            for e, body in bodies
        )
        return tuple(each for each, last in lasts if last and last.type in _EXITS)

    def _passing(self, test: Node, subject: str, values: Values) -> Values:
        left, operator = part(test, "left"), self.text(part(test, "operator"))
        if operator == "instanceof" and self.text(left) == subject:
            classes = (each for each in self.values(part(test, "right")) if each.kind is Kind.CLASS)
            return tuple(each._replace(kind=Kind.INSTANCE) for each in classes)
        if operator in ("===", "==") and self.text(part(left, "object")) == subject:
            return self._tagged(
                values, self.text(part(left, "property")), self.text(part(test, "right"))
            )
        if test.type == "call_expression" and self.text(item(part(test, "arguments"))) == subject:
            predicates = ((e, item(part(e.node, "return_type"))) for e in self.callees(test))
            guarded = (
                e.file.typed(part(p, "type"), e.arguments)
                for e, p in predicates
                if p and p.type == "type_predicate"
            )
            return joined(guarded) or values
        return values

    def _tagged(self, values: Values, name: str, literal: str) -> Values:
        """The alternatives whose member `name` may be that string."""
        if not (wanted := _LITERAL.fullmatch(literal)):
            return values

        def may_be(value: Value) -> bool:
            types = (
                e.file.text(item(part(e.name.parent, "type")))
                for e in self.members(value, name)[:1]
            )
            tags = [_LITERAL.fullmatch(each) for text in types for each in text.split("|") if each]
            return not tags or any(each is None or each[1] == wanted[1] for each in tags)

        return tuple(filter(may_be, values)) or values

    def _expected(self, node: Node) -> Values:
        slot, parent = slot_of(node), node.parent or node
        if slot in _PASSED_ON:
            is_default = self.text(part(parent, "operator")) in ("??", "||")
            return self.expected(parent) or self.values(
                part(parent, "left") if is_default else None
            )
        match slot:
            case "as_expression." | "satisfies_expression.":
                return self.typed(item(parent, 1), ()) or self.expected(parent)
            case "assignment_expression.right" | "augmented_assignment_expression.right":
                return self.values(part(parent, "left"))
            case "assignment_pattern.right" | "object_assignment_pattern.right":
                return self.assigned(parent, ())
            case "array.":
                return items_in(self.expected(parent), items_of(parent).index(node))
            case "pair.value" if literal := parent.parent:
                key = self.text(part(parent, "key")).strip("'\"")
                return self._indexed(self.expected(literal), repr(key))
            case "object.":
                owners = self.expected(parent)
                return (
                    self.property_values(owners, self.text(part(node, "name")))
                    if node.type in FUNCTIONS
                    else owners
                )
            case "jsx_attribute." if element := parent.parent:
                return self.property_values(self.props_of(element), self.text(item(parent)))
            case "arguments." if call := parent.parent:
                return self._argument(call, items_of(parent).index(node))
            case "return_statement." | "arrow_function.body" | "yield_expression.":
                function = enclosing(node, *FUNCTIONS) or node
                declared = self.typed(part(function, "return_type"), ())
                found = declared or joined(
                    e.file.returned(e) for e in self._expected_functions(function)
                )
                return items_in(found) if slot == "yield_expression." else awaited(found)
        return self.typed(part(parent, "type"), ()) if slot.endswith(".value") else ()

    def _argument(self, call: Node, index: int) -> Values:
        if callees := self.callees(call):
            return self._parameter(callees, index)
        callee = part(call, "function")
        receiver, method = self.values(part(callee, "object")), self.text(part(callee, "property"))
        if method in ("push", "unshift", "add"):
            return items_in(receiver)
        return parts_of(receiver, Kind.MAPPING, index) if method == "set" else ()

    def _expected_functions(self, function: Node) -> Values:
        values = self.expected(function)
        own = (self.signatures(each, "call_signature") for each in values)
        return joined([[each for each in values if each.kind is Kind.FUNCTION], *own])

    def _parameter(self, functions: Values, index: int) -> Values:
        found = []
        for each in functions:
            holder = part(each.node, "parameters")
            listed = items_of(holder) if holder else []
            listed = [e for e in listed if each.file.text(part(e, "pattern")) != "this"]
            chosen = listed[min(index, len(listed) - 1)] if listed else None
            values = each.file.typed(part(chosen, "type"), each.arguments)
            is_rest = each.file.text(chosen).startswith("...")
            found.append(items_in(values) if is_rest else values * (index < len(listed)))
        return joined(found)


def _terms(test: Node | None, operator: str) -> Iterator[Node]:
    if test and (
        test.type == "parenthesized_expression" or any(e.type == operator for e in test.children)
    ):
        for each in items_of(test)[::-1]:
            yield from _terms(each, operator)
    elif test:
        yield test
