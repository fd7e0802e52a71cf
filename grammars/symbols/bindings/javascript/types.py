"""The values that TypeScript's types describe, and the members of classes and objects."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.javascript.modules import JavaScriptModules
from ghostfill.grammars.symbols.bindings.javascript.scopes import CLASSES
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
from ghostfill.grammars.symbols.nodes import enclosing, item, items_of, part, slot_of

_ALTERNATIVES = (
    *("type_annotation", "parenthesized_type", "union_type", "intersection_type", "readonly_type"),
    *("optional_type", "constraint", "default_type"),
)
_SAME_MEMBERS = ("Partial", "Required", "Readonly", "NonNullable", "Pick", "Omit", "Exclude")
_CONTAINERS = {
    **dict.fromkeys(("Array", "ReadonlyArray", "Set", "ReadonlySet", "Iterable"), Kind.SEQUENCE),
    **dict.fromkeys(("Generator", "AsyncGenerator", "AsyncIterable"), Kind.SEQUENCE),
    **dict.fromkeys(("Map", "ReadonlyMap", "WeakMap", "Record"), Kind.MAPPING),
    **dict.fromkeys(("Promise", "PromiseLike"), Kind.PROMISE),
}
_MODIFIERS = ("accessibility_modifier", "readonly")


class Member(NamedTuple):
    file: Any
    name: Node
    arguments: TypeArguments


class TypeScriptTypes(JavaScriptModules, ABC):
    @abstractmethod
    def values(self, node: Node | None) -> Values: ...

    @abstractmethod
    def property_values(self, owners: Values, name: str) -> Values: ...

    @abstractmethod
    def returned(self, function: Value) -> Values: ...

    @memoised
    def typed(self, node: Node | None, known: TypeArguments) -> Values:
        if node is None:
            return ()
        match node.type:
            case kind if kind in _ALTERNATIVES:
                return joined(self.typed(each, known) for each in items_of(node))
            case "type_identifier" | "nested_type_identifier" | "generic_type":
                return self._type_named(node, known)
            case "array_type":
                return built_in(Kind.SEQUENCE, self.typed(item(node), known))
            case "tuple_type":
                places = (self.typed(part(e, "type") or e, known) for e in items_of(node))
                return built_in(Kind.TUPLE, *places)
            case "object_type" | "function_type":
                made = Kind.INSTANCE if node.type == "object_type" else Kind.FUNCTION
                return (Value(made, self, node, arguments=known),)
            case "this_type" if owner := enclosing(node, *CLASSES, "interface_declaration"):
                return (Value(Kind.INSTANCE, self, owner, arguments=known),)
            case "type_query":
                return self.values(item(node))
            case "conditional_type":
                branches = (part(node, each) for each in ("consequence", "alternative"))
                return joined(self.typed(each, known) for each in branches)
            case "lookup_type":
                owners, key = self.typed(item(node), known), self.text(item(node, 1)).strip("'\"")
                return self.property_values(owners, key) or items_in(owners)
        return ()

    def type_declarations(self, node: Node) -> tuple[Declaration, ...]:
        if node.type != "nested_type_identifier":
            return self.lookup(node, self.text(node), True)
        owners, name = self.values(part(node, "module")), self.text(part(node, "name"))
        return tuple((e.file, e.name) for each in owners for e in self.members(each, name))

    def instance(
        self, definition: Node, given: tuple[Values, ...], kind: Kind = Kind.INSTANCE
    ) -> Value:
        listed = part(definition, "type_parameters")
        pairs = zip(items_of(listed) if listed else (), given, strict=False)
        return Value(kind, self, definition, arguments=tuple(each for each in pairs if each[1]))

    def type_arguments(self, node: Node | None, known: TypeArguments) -> tuple[Values, ...]:
        listed = part(node, "type_arguments")
        return tuple(self.typed(each, known) for each in items_of(listed)) if listed else ()

    @memoised
    def members(self, owner: Value, name: str) -> tuple[Member, ...]:
        """Its own declarations, and then those that it inherits or implements."""
        file = owner.file
        if owner.kind is Kind.MODULE and owner.node is None:
            found = tuple(Member(home, each, ()) for home, each in file.exported(name))
            return found or joined(
                self.members(e, name) for e in file.values(file.default_export())
            )
        if owner.node is None or owner.kind is Kind.FUNCTION:
            return ()
        if owner.kind is Kind.MODULE:
            names = file.declared(name).get(part(owner.node, "body"), ())
        else:
            names = (n for each, n in file.member_names(name) if each == owner.node)
            names = (each for each in names if is_static(each) == (owner.kind is Kind.CLASS))
        own = [Member(file, each, owner.arguments) for each in names]
        # A spread's member is replaced, and not overridden.
        bases = () if own and owner.node.type == "object" else file.bases(owner)
        return joined([own, *(self.members(each, name) for each in bases)])

    @memoised
    def member_names(self, name: str) -> tuple[tuple[Node, Node], ...]:
        """Each class or object that has a member of that name, with the declaration."""
        return tuple((o, each) for each in self.occurrences(name) if (o := self.owner_of(each)))

    def owner_of(self, name: Node) -> Node | None:
        slot, parent = slot_of(name), name.parent or name
        if slot.endswith("_parameter.pattern") and parent.children[0].type in _MODIFIERS:
            return enclosing(name, *CLASSES)
        if slot == "member_expression.property":
            is_own = (
                self.text(part(parent, "object")) == "this"
                and self.parsed.language.name == "javascript"
            )
            is_set = is_own and slot_of(parent) == "assignment_expression.left"
            return enclosing(name, *CLASSES) if is_set else None
        if not name.type.endswith("property_identifier") or parent.type in (
            "pair_pattern",
            "jsx_attribute",
        ):
            return None
        holder = parent if parent.type in ("object", "enum_body") else parent.parent
        return holder.parent if holder and holder.type.endswith("_body") else holder

    @memoised
    def bases(self, owner: Value) -> Values:
        found: list[Values] = []
        for each in owner.node.children if owner.node else ():
            if each.type == "spread_element":
                found.append(self.values(item(each)))
            elif each.type == "index_signature" and (mapped := item(each)):
                # `{ [K in keyof T]: ... }` has the members of `T`.
                keys = part(mapped, "type")
                is_kept = keys is not None and keys.type == "index_type_query"
                found.append(self.typed(item(keys), owner.arguments) if is_kept else ())
            for clause in items_of(each) if each.type == "class_heritage" else [each]:
                if clause.type in ("extends_type_clause", "implements_clause"):
                    found += [self.typed(e, owner.arguments) for e in items_of(clause)]
                elif each.type == "class_heritage":
                    given = self.type_arguments(clause, owner.arguments)
                    classes = (
                        e
                        for e in self.values(part(clause, "value") or clause)
                        if e.kind is Kind.CLASS
                    )
                    found.append(tuple(e.file.instance(e.node, given, owner.kind) for e in classes))
        return joined(found)

    def signatures(self, value: Value, kind: str) -> Values:
        """The call or the index signatures of an interface, each as a function."""
        holder = (part(value.node, "body") or value.node) if value.kind is Kind.INSTANCE else None
        found = (each for each in (holder.children if holder else ()) if each.type == kind)
        return tuple(value._replace(kind=Kind.FUNCTION, node=each) for each in found)

    def _type_named(self, node: Node, known: TypeArguments) -> Values:
        head, given = (
            part(node, "name") if node.type == "generic_type" else node,
            self.type_arguments(node, known),
        )
        if head is None or not (declared := self.type_declarations(head)):
            return self._built_in(self.text(head), given)
        found: list[Values] = []
        for file, name in joined(file.origins(each) for file, each in declared):
            definition = name.parent
            if definition.type == "type_parameter":
                fallback = part(definition, "constraint", "value")
                found.append(dict(known).get(definition) or file.typed(fallback, ()))
            elif definition.type == "type_alias_declaration":
                found.append(
                    file.typed(
                        part(definition, "value"), file.instance(definition, given).arguments
                    )
                )
            elif definition.type in (*CLASSES, "interface_declaration"):
                found.append((file.instance(definition, given),))
            elif definition.type == "import_clause":
                classes = (each for each in file.values(name) if each.kind is Kind.CLASS)
                found.append(tuple(each.file.instance(each.node, given) for each in classes))
        return joined(found)

    def _built_in(self, name: str, given: tuple[Values, ...]) -> Values:
        first = given[0] if given else ()
        if name == "ReturnType":
            return joined(each.file.returned(each) for each in first if each.kind is Kind.FUNCTION)
        if name == "Awaited":
            return awaited(first)
        if name in _CONTAINERS:
            return built_in(_CONTAINERS[name], *given)
        return first if name in _SAME_MEMBERS else ()


def awaited(values: Values) -> Values:
    return parts_of(values, Kind.PROMISE) + tuple(e for e in values if e.kind is not Kind.PROMISE)


def is_static(name: Node) -> bool:
    holder = name.parent or name
    return holder.type.startswith("enum") or any(each.type == "static" for each in holder.children)
