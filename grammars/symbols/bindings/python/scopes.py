"""Python's scopes, and the modules that imports name."""

import sys
from abc import ABC

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.resolver import Declaration, Resolver, joined, memoised
from ghostfill.grammars.symbols.imports.model import folders_above
from ghostfill.grammars.symbols.nodes import above, enclosing, holds, item, part, slot_of

FUNCTIONS = ("function_definition", "lambda")
COMPREHENSIONS = (
    *("list_comprehension", "set_comprehension", "dictionary_comprehension"),
    "generator_expression",
)
TARGET_LISTS = ("pattern_list", "tuple_pattern", "list_pattern", "tuple", "list")
PARAMETER_SLOTS = (
    *("parameters.", "lambda_parameters.", "typed_parameter.", "default_parameter.name"),
    "typed_default_parameter.name",
)
_WRAPPERS = (*TARGET_LISTS, "list_splat_pattern", "dictionary_splat_pattern")
_BINDING_SLOTS = (
    *("assignment.left", "augmented_assignment.left", "for_statement.left", "for_in_clause.left"),
    *("as_pattern_target.", "function_definition.name", "class_definition.name"),
    *("aliased_import.alias", "splat_pattern."),
)
_CAPTURE_SLOTS = ("case_pattern.", "keyword_pattern.", "union_pattern.")


class PythonScopes(Resolver, ABC):
    def scope_of(self, node: Node) -> Node:
        """Where it is evaluated. A default, a decorator or a first iterable is outside."""
        for each in above(node):
            if each.type in (*FUNCTIONS, "class_definition"):
                if holds(part(each, "body"), node):
                    return each
            elif each.type in COMPREHENSIONS and not holds(part(item(each, 1), "right"), node):
                return each
        return self.root

    def bound_in(self, name: Node) -> Node | None:
        holder = name
        while holder.parent and holder.parent.type in _WRAPPERS:
            holder = holder.parent
        slot, parent = slot_of(holder), holder.parent
        if slot in PARAMETER_SLOTS:
            return enclosing(name, *FUNCTIONS)
        if slot == "named_expression.name":
            return enclosing(name, *FUNCTIONS, "module")
        if slot == "dotted_name." and parent and parent.children[0] == name:
            outer = slot_of(parent)
            is_capture = outer in _CAPTURE_SLOTS and parent.child_count == 1
            binds = is_capture or outer in ("import_statement.name", "import_from_statement.name")
        elif slot == "as_pattern.":
            binds = bool(name.prev_sibling)
        else:
            is_alias = slot == "type." and slot_of(parent or name) == "type_alias_statement.left"
            binds = slot in _BINDING_SLOTS or is_alias
        return self.scope_of(name) if binds else None

    def lookup(self, node: Node, name: str) -> tuple[Node | None, tuple[Declaration, ...]]:
        """The scope that has the name, and its declarations there."""
        own = self.bound_in(node)
        first = scope = own or self.scope_of(node)
        while scope != self.root:
            found, keyword = self.declared(name).get(scope, []), self._keyword(scope, name)
            if keyword == "global_statement":
                break
            if scope.type == "class_definition" and not (scope == first == own):
                # A class's names are seen only by its own body, and only once they are set.
                statements = (e.parent for e in found if scope == first)
                found = (
                    found if any(e and e.end_byte <= node.start_byte for e in statements) else []
                )
            if found and not keyword:
                return scope, tuple((self, each) for each in found)
            scope = self.scope_of(scope)
        return self.root, self.globals_named(name)

    @memoised
    def globals_named(self, name: str) -> tuple[Declaration, ...]:
        if found := self.declared(name).get(self.root):
            return tuple((self, each) for each in found)
        files = (self.module_file(each) for each in self._wildcards())
        return joined(each.globals_named(name) for each in files if each and name[0] != "_")

    @memoised
    def imported(self, name: Node) -> tuple[Declaration, ...]:
        """The declarations that a name in `from ... import` stands for, in their module."""
        statement = enclosing(name, "import_from_statement")
        file = self.module_file(self.module(self.text(part(statement, "module_name"))))
        found = file.globals_named(self.text(name)) if statement and file else ()
        return tuple(each for each in found if each != (self, name))

    def module(self, dotted: str) -> str | None:
        """A module's path without its ending, or None if it is not in the workspace."""
        folders, name = folders_above(self.path), dotted.lstrip(".").replace(".", "/")
        if level := len(dotted) - len(dotted.lstrip(".")):
            return (folders[level - 1] + name).rstrip("/") if level <= len(folders) else None
        if not name or dotted.partition(".")[0] in sys.stdlib_module_names:
            return None
        outside = (each for each in folders if not self.program.files.exists(f"{each}__init__.py"))
        roots = [*(root for each in outside for root in (each, f"{each}src/")), ""]
        return next((each + name for each in roots if self.is_module(each + name)), None)

    def reach(self) -> str:
        """Imports by the name of an installed package are not followed, so this is its project."""
        return next(filter(self.program.files.is_python_project, folders_above(self.path)), "")

    def is_module(self, module: str) -> bool:
        return any(map(self.program.files.exists, _paths_of(module)))

    def module_file(self, module: str | None) -> "PythonScopes | None":
        paths = filter(self.program.files.exists, () if module is None else _paths_of(module))
        return self.other(path) if (path := next(paths, None)) else None

    @memoised
    def _wildcards(self) -> tuple[str | None, ...]:
        statements = (e for e in self.root.children if e.type == "import_from_statement")
        starred = (each for each in statements if self.text(each).endswith("*"))
        return tuple(self.module(self.text(part(each, "module_name"))) for each in starred)

    def _keyword(self, scope: Node, name: str) -> str | None:
        return next((e.type for e in self._redirections(name) if self.scope_of(e) == scope), None)

    @memoised
    def _redirections(self, name: str) -> tuple[Node, ...]:
        parents = (each.parent for each in self.occurrences(name))
        return tuple(
            e for e in parents if e and e.type in ("global_statement", "nonlocal_statement")
        )


def _paths_of(module: str) -> tuple[str, str]:
    return f"{module}/__init__.py".lstrip("/"), f"{module}.py"
