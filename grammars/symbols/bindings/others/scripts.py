"""Names in Bash, Lua, PHP and Ruby, where an assignment may be all that declares a variable."""

import re
from collections.abc import Iterator
from itertools import islice

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.others.generic import GenericNames, class_around
from ghostfill.grammars.symbols.nodes import above, enclosing, slot_of
from ghostfill.grammars.symbols.scopes import is_function, name_of

_BASH_SLOTS = (
    *("variable_assignment.name", "for_statement.variable", "function_definition.name"),
    "declaration_command.",
)
_PHP_SLOTS = ("assignment_expression.left", "list_literal.", "catch_clause.name")
_AFTER_AS = re.compile(r" as (?:\$\w+ => )?&?\Z")


class BashNames(GenericNames):
    def bound_in(self, name: Node) -> Node | None:
        if slot_of(name) not in _BASH_SLOTS:
            return None
        is_local = self.text(enclosing(name, "declaration_command")).startswith(
            ("local", "declare")
        )
        function = enclosing(name, "function_definition")
        if is_local and function:
            return function
        # An assignment sets the function's local, if there is one.
        commands = (
            enclosing(each, "declaration_command") for each in self.occurrences(self.text(name))
        )
        has_local = any(e and enclosing(e, "function_definition") == function for e in commands)
        return None if function and has_local and name_of(function) != name else self.root

    def namespace(self, node: Node) -> str:
        is_command = slot_of(node) in ("command_name.", "function_definition.name")
        return "command" if is_command else node.type


class LuaNames(GenericNames):
    def bound_in(self, name: Node) -> Node | None:
        if slot_of(name) not in ("variable_list.name", "for_numeric_clause.name"):
            return super().bound_in(name)
        around = [each.type for each in islice(above(name), 3)]
        is_local = "variable_declaration" in around or "for_statement" in around[1:]
        return self.scope_of(name) if is_local else None


class PhpNames(GenericNames):
    has_implicit_receiver = False
    keeps_methods_apart = True

    def bound_in(self, name: Node) -> Node | None:
        if slot_of(name) != "variable_name." or not (variable := name.parent):
            return super().bound_in(name)
        slot = slot_of(variable)
        if slot.startswith(("property_element", "property_promotion")):
            return class_around(variable)
        if "parameter" in slot:
            return next(filter(is_function, above(variable)), None)
        is_set = slot in _PHP_SLOTS or _AFTER_AS.search(self.sides(variable.start_byte, "$")[0])
        return list(self.scopes_seen(name))[-1] if is_set else None

    def scopes_seen(self, node: Node) -> Iterator[Node]:
        """A named function does not see the variables around it. A closure is taken to."""
        for each in above(node):
            yield each
            if self.namespace(node) and is_function(each) and name_of(each):
                return

    def namespace(self, node: Node) -> str:
        return "variable" if slot_of(node) == "variable_name." else ""


class RubyNames(GenericNames):
    def declares(self, name: Node) -> bool:
        return True

    def is_in_block(self, name: Node) -> bool:
        return slot_of(name) == "block_parameters."

    def visible(self, node: Node, declarations: list[Node]) -> list[Node]:
        """A name with arguments is a method's, whatever variable there is."""
        is_call = slot_of(node) == "call.method"
        return [e for e in declarations if not is_call or slot_of(e).endswith("method.name")]
