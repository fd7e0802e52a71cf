"""The scopes of JavaScript and TypeScript, in which types and values have separate names."""

from abc import ABC

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.resolver import Declaration, Resolver
from ghostfill.grammars.symbols.nodes import above, enclosing, holds, part, slot_of

FUNCTIONS = (
    *("function_declaration", "generator_function_declaration", "function_expression"),
    *("generator_function", "arrow_function", "method_definition"),
)
CLASSES = ("class_declaration", "abstract_class_declaration", "class")
TYPES_ONLY = ("interface_declaration", "type_alias_declaration", "type_parameter")
IN_PATTERN = (
    *("array_pattern.", "object_pattern.", "rest_pattern.", "pair_pattern.value"),
    *("assignment_pattern.left", "object_assignment_pattern.left"),
)
PARAMETER_SLOTS = ("required_parameter.pattern", "optional_parameter.pattern", "formal_parameters.")
_BLOCKS = ("statement_block", "switch_body", "for_statement")
_STATEMENTS = (
    *("function_declaration", "generator_function_declaration", "function_signature"),
    *("class_declaration", "abstract_class_declaration", "interface_declaration"),
    *("type_alias_declaration", "enum_declaration", "internal_module"),
)
_OWN_SCOPE = (
    *("function_expression.name", "generator_function.name", "class.name", "index_signature.name"),
    *("arrow_function.parameter", "catch_clause.parameter"),
)
_IMPORTED = (
    *("import_clause.", "namespace_import.", "import_require_clause."),
    "import_specifier.alias",
)
_VALUES_ONLY = ("variable_declarator", "required_parameter", "optional_parameter", *FUNCTIONS)


class JavaScriptScopes(Resolver, ABC):
    letters = r"\w$#"

    def bound_in(self, name: Node) -> Node | None:
        holder = pattern_around(name)
        slot, parent = slot_of(holder), holder.parent or holder
        if slot in _OWN_SCOPE:
            return parent
        if slot in (*PARAMETER_SLOTS, "type_parameter.name"):
            listed = enclosing(holder, "formal_parameters", "type_parameters")
            return listed and listed.parent
        if slot == "variable_declarator.name" or (
            slot == "for_in_statement.left" and part(parent, "kind")
        ):
            keyword = part(parent, "kind") or (parent.parent or parent).children[0]
            if keyword.type == "var":
                return enclosing(parent, *FUNCTIONS) or self.root
            return parent if parent.type == "for_in_statement" else _block_of(parent) or self.root
        if slot.endswith(".name") and parent.type in _STATEMENTS:
            return _block_of(parent) or self.root
        if slot in _IMPORTED or (slot == "import_specifier.name" and not part(parent, "alias")):
            return self.root
        if slot == "mapped_type_clause.name":
            return parent.parent
        is_inferred = slot == "infer_type." and parent.named_children[0] == name
        return enclosing(name, "conditional_type") if is_inferred else None

    def lookup(self, node: Node, name: str, is_type: bool | None) -> tuple[Declaration, ...]:
        """With `is_type` None, a type or a value. Overloads and merged interfaces are several."""
        declared, own = self.declared(name), self.bound_in(node)
        for scope in [own] if own else above(node) if declared else ():
            found = [each for each in declared.get(scope, ()) if _fits(each, is_type)]
            # A parameter's default does not see the variables of the body.
            body = part(scope, "body") if scope.type in FUNCTIONS else None
            found = [e for e in found if not holds(body, e) or holds(body, node)]
            if found:
                return tuple((self, each) for each in found)
        return ()

    def globals_named(self, name: str) -> tuple[Declaration, ...]:
        return tuple((self, each) for each in self.declared(name).get(self.root, ()))


def pattern_around(name: Node) -> Node:
    while name.parent and slot_of(name) in IN_PATTERN:
        name = name.parent
    return name


def _block_of(node: Node) -> Node | None:
    block = enclosing(node, *_BLOCKS)
    # A function's parameters share a scope with its body.
    return block.parent if block and block.parent and block.parent.type in FUNCTIONS else block


def _fits(declaration: Node, is_type: bool | None) -> bool:
    holder = pattern_around(declaration).parent or declaration
    if holder.type in (*TYPES_ONLY, "mapped_type_clause", "infer_type"):
        return is_type is not False
    is_value = holder.type in (*_VALUES_ONLY, "function_signature", "for_in_statement")
    return not (is_type and is_value)
