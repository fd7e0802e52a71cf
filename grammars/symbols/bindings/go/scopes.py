"""Go's blocks, packages and imports."""

from abc import ABC
from typing import Any

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.resolver import Declaration, Resolver, joined, memoised
from ghostfill.grammars.symbols.imports.go.modules import package_name
from ghostfill.grammars.symbols.imports.model import folders_above
from ghostfill.grammars.symbols.nodes import above, enclosing, item, items_of, part, slot_of

FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
_SIGNATURES = (*FUNCTIONS, "function_type", "method_elem")
_SCOPES = (
    *("block", "if_statement", "for_statement", "expression_switch_statement", "source_file"),
    *("type_switch_statement", "expression_case", "type_case", "default_case"),
    "communication_case",
)
_SPECS = ("var_spec.name", "const_spec.name", "type_spec.name", "type_alias.name")
_ASSIGNING = ("short_var_declaration", "range_clause", "receive_statement", "type_switch_statement")


class GoScopes(Resolver, ABC):
    @property
    def folder(self) -> str:
        return folders_above(self.path)[0]

    @property
    def package(self) -> str:
        return self.text(item(next((e for e in self.root.children if not e.is_extra), None)))

    def reach(self) -> str:
        return next(filter(self.program.files.go_module, folders_above(self.path)), self.folder)

    def bound_in(self, name: Node) -> Node | None:
        slot, parent = slot_of(name), name.parent
        if slot in ("parameter_declaration.name", "variadic_parameter_declaration.name"):
            return enclosing(name, *_SIGNATURES)
        if slot == "type_parameter_declaration.name":
            return enclosing(name, *_SIGNATURES, "type_spec", "type_alias")
        if slot == "type_elem." and (receiver := enclosing(name, "parameter_list")):
            return receiver.parent if slot_of(receiver).endswith(".receiver") else None
        is_assigned = (
            slot == "expression_list."
            and parent is not None
            and (statement := parent.parent) is not None
            and statement.type in _ASSIGNING
            and self.text(parent.next_sibling) == ":="
        )
        if not (is_assigned or slot in (*_SPECS, "function_declaration.name")):
            return None
        # A file that does not parse may have an error for its root.
        scope = enclosing(name, *_SCOPES) or self.root
        # A function's parameters share a scope with its body.
        return scope.parent if scope and scope.parent and scope.parent.type in FUNCTIONS else scope

    def lookup(self, node: Node, name: str) -> tuple[Declaration, ...]:
        declared, own = self.declared(name), self.bound_in(node)
        for scope in above(node):
            first = declared.get(scope, [None])[0] if scope != self.root else None
            if first and (scope == own or _starts_to_hold(first) <= node.start_byte):
                return ((self, first),)
        if found := self.in_package(self.folder, name, self.package):
            return found
        dotted = (folder for alias, folder in self.imports() if alias == "." and folder is not None)
        return joined(self.in_package(each, name, None) for each in dotted)

    @memoised
    def in_package(self, folder: str, name: str, package: str | None) -> tuple[Declaration, ...]:
        """Several, if build tags choose among them."""
        files = self.package_files(folder, name, package)
        return tuple((e, node) for e in files for node in e.declared(name).get(e.root, ()))

    def package_files(self, folder: str, name: str, package: str | None) -> list[Any]:
        """Those that may define the name. Without `package`, in the one that an import gets."""
        paths = (
            each for each in self.program.files.defining(name) if folders_above(each)[0] == folder
        )
        files = (each for each in map(self.other, paths) if each)
        return [
            e for e in files if e.package == package or not (package or e.package.endswith("_test"))
        ]

    @memoised
    def imports(self) -> tuple[tuple[str, str | None], ...]:
        """Each import's name, with its folder if that is in the workspace."""
        statements = (each for each in self.root.children if each.type == "import_declaration")
        specs = (e for each in statements for e in (*items_of(each), *items_of(each.children[-1])))
        paths = ((e, self.text(part(e, "path"))[1:-1]) for e in specs if e.type == "import_spec")
        return tuple(
            (self.text(part(spec, "name")) or package_name(path), self._folder_of(path))
            for spec, path in paths
        )

    def _folder_of(self, path: str) -> str | None:
        for folder in folders_above(self.path):
            module = self.program.files.go_module(folder)
            if module and f"{path}/".startswith(f"{module}/"):
                return folder + f"{path}/".removeprefix(f"{module}/")
        return None


def _starts_to_hold(name: Node) -> int:
    """The byte from which a declaration counts: in `x := x + 1`, the second is an earlier `x`."""
    parent = name.parent or name
    if parent.type == "expression_list" and (statement := parent.parent):
        return (part(statement, "value") or statement).end_byte
    if parent.type in ("parameter_declaration", "variadic_parameter_declaration"):
        signature = enclosing(name, *_SIGNATURES) or name
        return body.start_byte if (body := part(signature, "body")) else signature.end_byte
    return parent.end_byte if parent.type in ("var_spec", "const_spec") else 0
