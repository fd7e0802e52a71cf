"""What a JavaScript or TypeScript expression evaluates to."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.javascript.modules import EXPORTS
from ghostfill.grammars.symbols.bindings.javascript.scopes import (
    CLASSES,
    FUNCTIONS,
    PARAMETER_SLOTS,
)
from ghostfill.grammars.symbols.bindings.javascript.types import TypeScriptTypes, awaited, is_static
from ghostfill.grammars.symbols.bindings.resolver import Declaration, joined, memoised
from ghostfill.grammars.symbols.bindings.values import (
    Kind,
    TypeArguments,
    Value,
    Values,
    built_in,
    items_in,
    parts_of,
)
from ghostfill.grammars.symbols.nodes import above, enclosing, item, items_of, part, slot_of

_SIGNATURES = (*FUNCTIONS, "function_signature", "method_signature", "abstract_method_signature")
_ONE_ITEM = ("find", "findLast", "pop", "shift", "at", "get")
_SAME_ITEMS = ("filter", "slice", "sort", "reverse", "concat", "splice", "toSorted", "values")
_MOST_ALTERNATIVES = 6


class JavaScriptInference(TypeScriptTypes, ABC):
    @abstractmethod
    def expected(self, node: Node) -> Values: ...

    @abstractmethod
    def given_to(self, function: Node, index: int) -> Values: ...

    @abstractmethod
    def narrowed(self, node: Node, values: Values) -> Values: ...

    @memoised
    def values(self, node: Node | None) -> Values:
        if node is None:
            return ()
        match node.type:
            case "identifier" | "member_expression" if self._is_exports(node):
                return (Value(Kind.MODULE, self),)
            case "identifier" | "shorthand_property_identifier":
                return self.narrowed(node, self._of(self.lookup(node, self.text(node), False)))
            case "member_expression":
                owners, name = self.values(part(node, "object")), self.text(part(node, "property"))
                return self.narrowed(node, self.property_values(owners, name))
            case "this":
                return self._this(node)
            case "super":
                return joined(each.file.bases(each)[:1] for each in self._this(node) if each.node)
            case "subscript_expression":
                index = self.text(part(node, "index"))
                return self._indexed(self.values(part(node, "object")), index)
            case "call_expression" | "new_expression":
                return self._result(node)
            case "as_expression" if self.text(node.children[-1]) != "const":
                return self.typed(item(node, -1), ())
            case "as_expression" | "satisfies_expression" | "non_null_expression":
                return self.values(item(node))
            case (
                "parenthesized_expression"
                | "assignment_expression"
                | "augmented_assignment_expression"
            ):
                return self.values(part(node, "left")) or self.values(item(node, -1))
            case "await_expression":
                return awaited(self.values(item(node)))
            case "ternary_expression":
                return joined(map(self.values, items_of(node)[1:]))
            case "binary_expression":
                operator = self.text(part(node, "operator"))
                sides = {"&&": ("right",), "||": ("left", "right"), "??": ("left", "right")}
                return joined(self.values(part(node, each)) for each in sides.get(operator, ()))
            case "array":
                first = item(node)
                is_spread = first is not None and first.type == "spread_element"
                return (
                    self.values(item(first))
                    if is_spread
                    else built_in(Kind.SEQUENCE, self.values(first))
                )
            case "object":
                return (Value(Kind.INSTANCE, self, node),)
            case kind if kind in (*FUNCTIONS, *CLASSES):
                return (Value(Kind.CLASS if kind in CLASSES else Kind.FUNCTION, self, node),)
        return ()

    def property_values(self, owners: Values, name: str) -> Values:
        found = []
        for owner in owners:
            members = self.members(owner, name)
            # All the overloads of a method, but not what it overrides.
            own = [
                each
                for each in members
                if each.file.owner_of(each.name) == members[0].file.owner_of(members[0].name)
            ]
            found += [each.file.declared_values(each.name, each.arguments) for each in own]
        return joined(found)

    @memoised
    def declared_values(self, name: Node, known: TypeArguments) -> Values:
        slot, parent = slot_of(name), name.parent or name
        if parent.type in ("import_specifier", "export_specifier"):
            return self._of(self.imported(name))
        if slot in ("namespace_import.", "namespace_export.", "import_require_clause."):
            return tuple(Value(Kind.MODULE, each) for each in self.module_of(name))
        if slot == "import_clause.":
            return joined(each.values(each.default_export()) for each in self.module_of(name))
        if parent.type in _SIGNATURES and slot.endswith(".name"):
            function = Value(Kind.FUNCTION, self, parent, arguments=known)
            accessor = next((e.type for e in parent.children if e.type in ("get", "set")), None)
            return self.returned(function) if accessor == "get" else (function,) * (not accessor)
        if parent.type in (*CLASSES, "enum_declaration", "internal_module"):
            return (
                Value(
                    Kind.MODULE if parent.type == "internal_module" else Kind.CLASS, self, parent
                ),
            )
        if slot == "member_expression.property":
            return self.values(part(parent.parent, "right"))
        if name.type == "shorthand_property_identifier":
            return self.values(name)
        return self.assigned(name, known)

    @memoised
    def assigned(self, target: Node, known: TypeArguments) -> Values:
        """What a name or a pattern is given."""
        slot, parent = slot_of(target), target.parent or target
        if annotation := part(parent, "type"):
            return self.typed(annotation, known)
        match slot:
            case "object_pattern." if target.type == "rest_pattern":
                return self.assigned(parent, known)
            case "object_pattern.":
                key = part(target, "key", "left") or target
                return self.property_values(self.assigned(parent, known), self.text(key))
            case "array_pattern.":
                commas = (
                    e for e in parent.children if e.type == "," and e.end_byte <= target.start_byte
                )
                values = self.assigned(parent, known)
                return values if target.type == "rest_pattern" else items_in(values, len([*commas]))
            case (
                "pair_pattern.value"
                | "rest_pattern."
                | "assignment_pattern.left"
                | "object_assignment_pattern.left"
            ):
                return self.assigned(parent, known)
            case "for_in_statement.left" if self.text(part(parent, "operator")) == "of":
                iterated = self.values(part(parent, "right"))
                entries = (e._replace(kind=Kind.TUPLE) for e in iterated if e.kind is Kind.MAPPING)
                return (*items_in(iterated), *entries)
            case "arrow_function.parameter":
                return self.given_to(parent, 0)
            case _ if slot in PARAMETER_SLOTS and (
                listed := enclosing(target, "formal_parameters")
            ):
                index = items_of(listed).index(target if parent == listed else parent)
                return self.given_to(listed.parent or listed, index) or self.values(
                    part(parent, "value")
                )
        return self.values(part(parent, "value")) or self._assigned_later(target)

    @memoised
    def returned(self, function: Value) -> Values:
        node, body = function.node, part(function.node, "body")
        if node is None or (annotation := part(node, "return_type", "type")):
            return self.typed(annotation, function.arguments) if node else ()
        results = list(_returns(body)) if body and body.type == "statement_block" else [body]
        found = joined(map(self.values, results[:_MOST_ALTERNATIVES]))
        is_async = any(each.type == "async" for each in node.children)
        return built_in(Kind.PROMISE, awaited(found)) if is_async else found

    def callees(self, call: Node) -> Values:
        """The functions that a call may run. For a class, its constructor."""
        callee = part(call, "function", "constructor", "name")
        found: list[Values] = []
        for each in self.values(callee):
            if each.kind is Kind.CLASS or self.text(callee) == "super":
                instance = each._replace(kind=Kind.INSTANCE)
                found.append(self.property_values((instance,), "constructor"))
            else:
                found.append(self.signatures(each, "call_signature") or (each,))
        given = self.type_arguments(call, ())
        return tuple(
            e._replace(arguments=e.arguments + e.file.instance(e.node, given).arguments)
            for e in joined(found)
            if e.kind is Kind.FUNCTION
        )

    def _is_exports(self, node: Node) -> bool:
        return node.end_byte - node.start_byte <= len(EXPORTS[-1]) and self.text(node) in EXPORTS

    def _of(self, found: tuple[Declaration, ...]) -> Values:
        return joined(file.declared_values(name, ()) for file, name in found[:_MOST_ALTERNATIVES])

    def _assigned_later(self, name: Node) -> Values:
        """For `let x`, which is set below."""
        scope = self.bound_in(name) if slot_of(name) == "variable_declarator.name" else None
        later = (
            e
            for e in self.occurrences(self.text(name))
            if scope and name.end_byte < e.start_byte < scope.end_byte
        )
        first = next(
            (each for each in later if slot_of(each) == "assignment_expression.left"), None
        )
        return self.values(part(first and first.parent, "right"))

    def _this(self, node: Node) -> Values:
        for each in above(node):
            if each.type in FUNCTIONS and each.type != "arrow_function":
                first, holder = item(part(each, "parameters")), each.parent or each
                if self.text(part(first, "pattern")) == "this":
                    return self.typed(part(first, "type"), ())
                if holder.type == "object":
                    return self.expected(holder) or self.values(holder)
                if holder.type != "class_body":
                    break
            if each.parent and each.parent.type == "class_body":
                kind = Kind.CLASS if is_static(each.children[0]) else Kind.INSTANCE
                return (Value(kind, self, each.parent.parent),)
        return ()

    def _indexed(self, owners: Values, index: str) -> Values:
        if index[:1] in "'\"" and (named := self.property_values(owners, index[1:-1])):
            return named
        signatures = joined(self.signatures(each, "index_signature") for each in owners)
        own = joined(each.file.returned(each) for each in signatures)
        place = int(index) if index.isdecimal() else None
        return items_in(owners, place) + parts_of(owners, Kind.MAPPING, 1) + own

    def _result(self, call: Node) -> Values:
        callee, first = part(call, "function", "constructor"), item(part(call, "arguments"))
        name, given = self.text(callee), self.type_arguments(call, ())
        if name in ("require", "import"):
            return tuple(Value(Kind.MODULE, each) for each in self.module(first))
        if call.type == "new_expression":
            classes = [each for each in self.values(callee) if each.kind is Kind.CLASS]
            return tuple(
                each.file.instance(each.node, given) for each in classes
            ) or self._built_in(name, given)
        if name in ("Object.assign", "Object.freeze", "Array.from", "structuredClone"):
            return joined(map(self.values, items_of(part(call, "arguments") or call)))
        if name in ("Object.values", "Object.entries"):
            values = self._indexed(self.values(first), "key")
            pairs = built_in(Kind.TUPLE, (), values)
            return built_in(Kind.SEQUENCE, values if name == "Object.values" else pairs)
        if callees := self.callees(call):
            return joined(each.file.returned(each) for each in callees[:_MOST_ALTERNATIVES])
        receiver, method = self.values(part(callee, "object")), self.text(part(callee, "property"))
        items = items_in(receiver) + parts_of(receiver, Kind.MAPPING, 1)
        if method == "map":
            items = joined(
                e.file.returned(e) for e in self.values(first) if e.kind is Kind.FUNCTION
            )
        if items and method in (*_SAME_ITEMS, "map"):
            return built_in(Kind.SEQUENCE, items)
        return items if method in _ONE_ITEM else receiver if method == "bind" else ()


def _returns(node: Node) -> Iterator[Node | None]:
    for each in node.named_children:
        if each.type == "return_statement":
            yield item(each)
        elif each.type.endswith(("statement", "clause", "block")) or each.type.startswith("switch"):
            yield from _returns(each)
