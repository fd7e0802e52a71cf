"""What a Python expression evaluates to: from annotations, constructors and assignments."""

from abc import ABC
from collections.abc import Iterator

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.python.annotations import PythonAnnotations
from ghostfill.grammars.symbols.bindings.python.scopes import (
    COMPREHENSIONS,
    FUNCTIONS,
    PARAMETER_SLOTS,
    TARGET_LISTS,
)
from ghostfill.grammars.symbols.bindings.resolver import Declaration, joined, memoised
from ghostfill.grammars.symbols.bindings.values import (
    Kind,
    Value,
    Values,
    built_in,
    items_in,
    parts_of,
)
from ghostfill.grammars.symbols.nodes import above, enclosing, holds, item, items_of, part, slot_of

_COPIES = ("list", "set", "frozenset", "tuple", "sorted", "reversed", "iter")
_MOST_ITEMS = 8


class PythonInference(PythonAnnotations, ABC):
    @memoised
    def values(self, node: Node | None) -> Values:
        if node is None:
            return ()
        match node.type:
            case "identifier":
                return self._narrowed(node) or self.named(node, self.text(node))
            case "attribute":
                owners, name = self.values(part(node, "object")), self.text(part(node, "attribute"))
                return self._narrowed(node) or self.attribute(owners, name)
            case "call":
                return self._result(node)
            case "subscript":
                return self._subscripted(self.values(part(node, "value")), part(node, "subscript"))
            case "parenthesized_expression" | "await" | "named_expression" | "assignment":
                return self.values(item(node, -1))
            case "conditional_expression" | "boolean_operator":
                return joined([self.values(item(node)), self.values(item(node, -1))])
            case "tuple" | "expression_list":
                return built_in(Kind.TUPLE, *map(self.values, items_of(node)[:_MOST_ITEMS]))
            case "list" | "set":
                return built_in(Kind.SEQUENCE, self.values(item(node)))
            case kind if kind in COMPREHENSIONS:
                return built_in(Kind.SEQUENCE, self.values(part(node, "body")))
        return ()

    def named(self, node: Node, dotted: str) -> Values:
        name, *members = dotted.split(".")
        scope, found = self.lookup(node, name) if name else (None, ())
        if scope == self.scope_of(node) and not any(part(e.parent, "type") for _, e in found):
            # Of several assignments, the last one above is the likeliest.
            earlier = [each for each in found if _is_set_before(each[1], node)]
            values = (self._of([each]) for each in reversed(earlier) if not _is_none(each[1]))
            owners = next(values, ()) if earlier else self._of(found)
        else:
            owners = self._of(found)
        for each in members:
            owners = self.attribute(owners, each)
        return owners

    def attribute(self, owners: Values, name: str) -> Values:
        found: list[Values] = []
        for owner in owners:
            values = next(filter(None, map(self._of, self.members(owner, name))), ())
            if owner.kind is Kind.MODULE and not values:
                values = self._module_value(f"{owner.file}/{name}")
            getters = [
                e for e in values if e.kind is Kind.FUNCTION and e.file.has(e.node, "property")
            ]
            found += [each.file.returned(each.node) for each in getters] or [values]
        return joined(found)

    @memoised
    def declared_values(self, name: Node) -> Values:
        slot, parent = slot_of(name), name.parent
        if slot == "class_definition.name":
            return (Value(Kind.CLASS, self, parent),)
        if slot == "function_definition.name":
            return (Value(Kind.FUNCTION, self, parent),)
        if statement := enclosing(name, "import_statement", "import_from_statement"):
            return self._imported_values(statement, name)
        if slot not in PARAMETER_SLOTS:
            return self._assigned(parent if parent and slot == "attribute.attribute" else name)
        if owner := self.receiver_class(name):
            return (Value(Kind.CLASS if self.text(name) == "cls" else Kind.INSTANCE, self, owner),)
        fixtures = (file.returned(each.parent) for file, each in self.fixture(name))
        given = joined(items_in(each) or each for each in fixtures)
        return self.annotated(part(parent, "type")) or given or self.values(part(parent, "value"))

    @memoised
    def returned(self, function: Node) -> Values:
        if not (found := self.annotated(part(function, "return_type"))):
            results = list(_results(part(function, "body")))
            found = joined(self.values(item(each)) for each in results[:_MOST_ITEMS])
            if any(each.type == "yield" for each in results):
                found = built_in(Kind.SEQUENCE, found)
        return items_in(found) if self.has(function, "contextmanager") else found

    def _of(self, declarations: tuple[Declaration, ...] | list[Declaration]) -> Values:
        return joined(file.declared_values(node) for file, node in declarations)

    def _module_value(self, module: str | None) -> Values:
        return (Value(Kind.MODULE, module),) if module and self.is_module(module) else ()

    def _imported_values(self, statement: Node, name: Node) -> Values:
        aliased = part(name.parent, "name") if slot_of(name) == "aliased_import.alias" else None
        if statement.type == "import_statement":
            return self._module_value(self.module(self.text(aliased or name)))
        original, package = item(aliased) or name, self.text(part(statement, "module_name"))
        submodule = package + "." * (not package.endswith(".")) + self.text(original)
        return self._of(self.imported(original)) or self._module_value(self.module(submodule))

    def _assigned(self, target: Node) -> Values:
        if (parent := target.parent) is None:
            return ()
        match slot_of(target):
            case "assignment.left":
                return self.annotated(part(parent, "type")) or self.values(part(parent, "right"))
            case "named_expression.name":
                return self.values(parent)
            case "for_statement.left" | "for_in_clause.left":
                iterated = self.values(part(parent, "right"))
                return items_in(iterated) + parts_of(iterated, Kind.MAPPING)
            case "as_pattern_target.":
                return self._entered(self.values(item(parent.parent)))
        if parent.type in TARGET_LISTS:
            return items_in(self._assigned(parent), parent.named_children.index(target))
        return ()

    def _entered(self, values: Values) -> Values:
        """What `with` or `except` binds."""
        classes = (each for each in values + items_in(values) if each.kind is Kind.CLASS)
        entered = self._called(self.attribute(values, "__enter__"))
        return tuple(each._replace(kind=Kind.INSTANCE) for each in classes) or entered or values

    def _called(self, callees: Values) -> Values:
        return joined(
            [each._replace(kind=Kind.INSTANCE)]
            if each.kind is Kind.CLASS
            else each.file.returned(each.node)
            for each in callees
            if each.kind in (Kind.CLASS, Kind.FUNCTION)
        )

    def _result(self, call: Node) -> Values:
        function, arguments = part(call, "function"), part(call, "arguments")
        if callees := self.values(function):
            return self._called(callees)
        name = self.text(part(function, "attribute") or function)
        if name == "super" and (owner := enclosing(call, "class_definition")):
            return tuple(each._replace(kind=Kind.INSTANCE) for each in self.lineage(owner)[1:])
        if name == "cast":
            return self.annotated(item(arguments))
        if function and function.type == "attribute":
            return _method_result(self.values(part(function, "object")), name)
        is_generator = arguments is not None and arguments.type == "generator_expression"
        if name in (*_COPIES, "next", "min", "max", "enumerate"):
            items = items_in(self.values(arguments if is_generator else item(arguments)))
            items = built_in(Kind.TUPLE, (), items) if name == "enumerate" else items
            return items if name in ("next", "min", "max") else built_in(Kind.SEQUENCE, items)
        return ()

    def _subscripted(self, values: Values, index: Node | None) -> Values:
        if (index and index.type == "slice") or any(each.kind is Kind.CLASS for each in values):
            return values
        place = int(text) if (text := self.text(index)).isdecimal() else None
        own = self._called(self.attribute(values, "__getitem__"))
        return items_in(values, place) + parts_of(values, Kind.MAPPING, 1) + own

    def _narrowed(self, node: Node) -> Values:
        """The classes of an `isinstance` test of this expression that guards it."""
        for each in above(node):
            if each.type in FUNCTIONS:
                break
            test = part(each, "left" if each.type == "boolean_operator" else "condition")
            is_guarded = holds(part(each, "consequence", "right"), node)
            while test and self.text(part(test, "operator")) == "and":
                test = part(test, "left")
            if is_guarded and self.text(test).startswith(f"isinstance({self.text(node)},"):
                return self._entered(self.values(item(part(test, "arguments"), 1)))
        return ()


def _method_result(receiver: Values, name: str) -> Values:
    keys, values = (parts_of(receiver, Kind.MAPPING, index) for index in (0, 1))
    match name:
        case "get" | "pop" | "popleft" | "setdefault":
            return values + items_in(receiver)
        case "values":
            return built_in(Kind.SEQUENCE, values)
        case "items":
            return built_in(Kind.SEQUENCE, built_in(Kind.TUPLE, keys, values))
    return receiver if name == "copy" else ()


def _results(node: Node | None) -> Iterator[Node]:
    for each in node.named_children if node else ():
        if each.type in ("return_statement", "yield"):
            yield each
        elif each.type.endswith(("statement", "clause", "block")):
            yield from _results(each)


def _is_set_before(name: Node, use: Node) -> bool:
    statement = name.parent if slot_of(name) == "assignment.left" else name
    return statement is not None and statement.end_byte <= use.start_byte


def _is_none(name: Node) -> bool:
    value = part(name.parent, "right")
    return value is not None and value.type == "none"
