"""Python's classes and functions: their members, parameters and fixtures."""

import re
from abc import ABC, abstractmethod

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.python.scopes import PythonScopes
from ghostfill.grammars.symbols.bindings.resolver import Declaration, joined, memoised
from ghostfill.grammars.symbols.bindings.values import Kind, Value, Values
from ghostfill.grammars.symbols.imports.model import folders_above
from ghostfill.grammars.symbols.nodes import enclosing, item, items_of, part, slot_of

_ASSIGNED = ("assignment.left", "pattern_list.", "tuple_pattern.", "as_pattern_target.")


class PythonClasses(PythonScopes, ABC):
    @abstractmethod
    def values(self, node: Node | None) -> Values: ...

    @memoised
    def lineage(self, definition: Node) -> Values:
        """The class, and then those of its ancestors that are in the workspace."""
        listed = part(definition, "superclasses")
        bases = joined(map(self.values, items_of(listed) if listed else ()))
        ancestors = (e.file.lineage(e.node) for e in bases if e.kind is Kind.CLASS)
        return joined([[Value(Kind.CLASS, self, definition)], *ancestors])

    def members(self, owner: Value, name: str) -> list[tuple[Declaration, ...]]:
        """Its declarations in each class that has it, the one that overrides the others first."""
        if owner.kind is Kind.MODULE:
            file = self.module_file(owner.file)
            return [found] if file and (found := file.globals_named(name)) else []
        lineage = (
            owner.file.lineage(owner.node) if owner.kind in (Kind.CLASS, Kind.INSTANCE) else ()
        )
        return [found for e in lineage if (found := e.file.own_members(e.node, name))]

    @memoised
    def own_members(self, definition: Node, name: str) -> tuple[Declaration, ...]:
        assigned = (each for owner, each in self._assigned_members(name) if owner == definition)
        return tuple((self, each) for each in (*self.declared(name).get(definition, ()), *assigned))

    def receiver_class(self, parameter: Node) -> Node | None:
        """The class, if this is a method's `self` or `cls`."""
        function = self.bound_in(parameter)
        first = item(part(function, "parameters"))
        if not (function and first and first.start_byte == parameter.start_byte):
            return None
        owner = self.scope_of(function)
        is_method = owner.type == "class_definition" and not self.has(function, "staticmethod")
        return owner if is_method else None

    def has(self, function: Node, decorator: str) -> bool:
        """`decorator` is a pattern for the end of its name."""
        around = function.parent
        listed = around.children[:-1] if around and around.type == "decorated_definition" else ()
        return any(re.match(rf"@[\w.]*(?:{decorator})\b", self.text(each)) for each in listed)

    def parameters(self, callee: Value, name: str) -> tuple[Declaration, ...]:
        """What a keyword argument sets. For a class without `__init__`, that is a field."""
        if callee.kind is Kind.FUNCTION:
            found = callee.file.declared(name).get(callee.node, [])[:1]
            listed = part(callee.node, "parameters")
            return tuple((callee.file, e) for e in found if listed and e.end_byte < listed.end_byte)
        if callee.kind not in (Kind.CLASS, Kind.INSTANCE):
            return ()
        if methods := self.members(callee, "__init__" if callee.kind is Kind.CLASS else "__call__"):
            functions = (Value(Kind.FUNCTION, file, node.parent) for file, node in methods[0])
            return joined(self.parameters(each, name) for each in functions)
        return joined(self.members(callee, name) if callee.kind is Kind.CLASS else ())

    @memoised
    def fixture(self, parameter: Node) -> tuple[Declaration, ...]:
        """The pytest fixture that a test's or a fixture's parameter asks for."""
        function, name = self.bound_in(parameter), self.text(parameter)
        if not function or function.type != "function_definition":
            return ()
        is_test = self.text(part(function, "name")).startswith("test")
        is_given = self.has(function, rf"parametrize\(\s*[\[(\s]*[\"'][\w\s,\"']*\b{name}")
        if is_given or not (is_test or self.has(function, "fixture")):
            return ()
        paths = (self.path, *(f"{each}conftest.py" for each in folders_above(self.path)))
        for file in filter(None, map(self.other, filter(self.program.files.exists, paths))):
            scopes = file.declared(name)
            for each in (*scopes.get(self.scope_of(function), ()), *scopes.get(file.root, ())):
                if each.parent and each.parent != function and file.has(each.parent, "fixture"):
                    return ((file, each),)
        return ()

    @memoised
    def _assigned_members(self, name: str) -> tuple[tuple[Node, Node], ...]:
        """Each `self.name` that is assigned to, with its class."""
        found = []
        for each in self.occurrences(name):
            access = each.parent if slot_of(each) == "attribute.attribute" else None
            receiver = part(access, "object") if access and slot_of(access) in _ASSIGNED else None
            if receiver and receiver.type == "identifier" and enclosing(each, "class_definition"):
                declared = self.lookup(receiver, self.text(receiver))[1][:1]
                owners = (file.receiver_class(node) for file, node in declared)
                found += [(owner, each) for owner in owners if owner]
        return tuple(found)
