"""Names in any other language with a grammar, from node types that most grammars share."""

import re
from itertools import takewhile

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.resolver import Meaning, Resolver, memoised
from ghostfill.grammars.symbols.imports.model import folders_above
from ghostfill.grammars.symbols.nodes import above, enclosing, holds, item, part, slot_of
from ghostfill.grammars.symbols.roles import IMPORT_STATEMENT, Role, is_accessed, role_of
from ghostfill.grammars.symbols.scopes import is_function, name_of

_NAME = re.compile(r".*identifier|name|word|variable_name|constant|hash_key_symbol")
_BLOCK = re.compile(
    r"(?:do_)?block|compound_statement|constructor_body|match_arm|declaration_list|catch_\w+"
    r"|(?:enhanced_)?for\w*_(?:statement|expression|loop)|(?:if|while)_expression"
)
_CLASS = re.compile(
    r"(?:class|struct|interface|enum|record|object|trait|impl|union)"
    r"(?:_declaration|_specifier|_item|_definition)?|module"
)
_OWN = re.compile(r"(?:\b(?:self|this|Self)(?:\.|->|::)|\bstatic::)\Z")
_TYPE_BEFORE = re.compile(r"\b(\w+)::\Z")
_PRIVATE = re.compile(r"\b(?:static|local|private)\b")
# Here a variable belongs to its function and not to a block, and assigning declares it.
_FUNCTION_SCOPED = ("ruby", "php", "bash")
# Here a field and a method may have the same name.
_METHODS_APART = ("java", "php", "rust")
_NAMES_MEMBERS_ALONE = ("java", "csharp", "kotlin", "c", "ruby")
_SLOTS_OF_LABELS = (
    "argument.name",
    "field.name",
    "element_value_pair.key",
    "field_initializer.field",
)


class OtherNames(Resolver):
    def is_name(self, node: Node) -> bool:
        return _NAME.fullmatch(node.type) is not None

    def bound_in(self, name: Node) -> Node | None:
        language, path = self.parsed.language.name, [name, *above(name)]
        role, slot = role_of(path, self.parsed.source), slot_of(name)
        if role is Role.IMPORT:
            is_last = not self.sides(name.start_byte, self.text(name))[1].startswith(
                (".", "::", " as ")
            )
            return (
                next((e for e in path if _BLOCK.fullmatch(e.type)), self.root) if is_last else None
            )
        is_assigned = (
            "assignment" in path[1 + (path[1].type.startswith("variable_")) if path[2:] else 0].type
        )
        if language == "bash":
            if slot not in (
                "variable_assignment.name",
                "for_statement.variable",
                "function_definition.name",
                "declaration_command.",
            ):
                return None
            is_local = self.text(enclosing(name, "declaration_command")).startswith(
                ("local", "declare")
            )
            return enclosing(name, "function_definition") or self.root if is_local else self.root
        if language == "php" and slot == "variable_name.":
            return self._php_scope(path[1])
        is_variant = language == "rust" and "pattern" in slot and self.text(name)[:1].isupper()
        is_declared = role is Role.DECLARATION and not is_accessed(name, self.parsed.source)
        if (
            not is_declared
            or is_variant
            or (slot in ("field_pattern.name",) and name.type == "field_identifier")
        ):
            return None
        if (
            is_assigned
            and language not in _FUNCTION_SCOPED
            and not enclosing(name, "variable_declaration")
        ):
            return None
        for each in path[1:]:
            if name_of(each) == name:
                continue
            if _CLASS.fullmatch(each.type) and holds(part(each, "body") or item(each, -1), name):
                return each
            is_block = _BLOCK.fullmatch(each.type) and not (
                each.parent and _CLASS.fullmatch(each.parent.type)
            )
            if is_function(each) or (
                is_block and (language not in _FUNCTION_SCOPED or "parameter" in slot)
            ):
                return each
        return self.root

    def meanings(self, node: Node, name: str) -> list[Meaning]:
        old, unknown = self.text(node), Meaning(frozenset(), is_member=True)
        lead, rest = self.sides(node.start_byte, old)
        if (
            node.type == "shorthand_field_identifier"
            or slot_of(node) == "shorthand_field_initializer."
        ):
            key = self._field(node, name)._replace(after=f": {old}")
            return [key, self._variable(node, name)._replace(before=f"{old}: ")]
        if node.type == "hash_key_symbol":
            is_alone = not part(node.parent, "value")
            return [unknown] * (not is_alone)
        scope, is_import = self.bound_in(node), _import_around(node) is not None
        if scope and _CLASS.fullmatch(scope.type):
            return [self._member(self._class_name(scope), name, node)]
        if is_import and (scope or rest.startswith(" as ")):
            return [self._variable(node, name)]
        if is_accessed(node, self.parsed.source) or (
            lead.endswith(":") and self.parsed.language.name == "lua"
        ):
            own = self._class_name(next((e for e in above(node) if _CLASS.fullmatch(e.type)), None))
            named = _TYPE_BEFORE.search(lead)
            return [
                self._member(own if _OWN.search(lead) else named[1] if named else "", name, node)
            ]
        if node.type == "field_identifier":
            return [self._field(node, name)]
        is_listed = (
            slot_of(node).startswith(("token_tree", "value_argument"))
            and lead.rstrip()[-1:] in "(,{"
        )
        is_label = slot_of(node) in _SLOTS_OF_LABELS or (
            is_listed and re.match(r" ?(?:=[^=>]|:[^:])", rest)
        )
        return [unknown if is_label and not scope else self._variable(node, name)]

    def mentioned(self, node: Node, start: int, name: str) -> Meaning | None:
        """Rust's format strings name variables."""
        lead, rest = self.sides(start, name)
        is_placeholder = (len(lead) - len(lead.rstrip("{"))) % 2 == 1 and rest[:1] in ("}", ":")
        macro = enclosing(node, "macro_invocation") if node.type == "string_content" else None
        is_given = re.search(rf", *{re.escape(name)} *=[^=]", self.text(macro))
        return self._variable(node, name) if macro and is_placeholder and not is_given else None

    def is_local(self, declaration: Node) -> bool:
        scope = self.bound_in(declaration)
        return bool(scope and scope != self.root and not _CLASS.fullmatch(scope.type))

    def _variable(self, node: Node, name: str) -> Meaning:
        language, own, space = self.parsed.language, self.bound_in(node), self._namespace(node)
        scopes = [own] if own else list(above(node))
        if language.name in ("php", "ruby") and space == "variable" and not own:
            # A named function does not see the variables around it.
            inner = list(takewhile(lambda e: not (is_function(e) and name_of(e)), scopes))
            scopes = scopes if language.name == "ruby" else scopes[: len(inner) + 1]
        for scope in scopes:
            found = [
                e
                for e in self.declared(name).get(scope, ())
                if self._namespace(e) == space or _import_around(e)
            ]
            if _CLASS.fullmatch(scope.type):
                if found and (
                    language.family in _NAMES_MEMBERS_ALONE or "parameter" in slot_of(found[0])
                ):
                    return self._member(self._class_name(scope), name, node)
                continue
            if language.name == "rust" and any(map(_binding_statement, found)):
                # Each `let` makes a new variable, which the code after it sees.
                seen = (
                    e
                    for e in found
                    if e == node or (_binding_statement(e) or e).end_byte <= node.start_byte
                )
                found = list(seen)[-1:]
            if found:
                imports = [each for each in found if _import_around(each)]
                elsewhere = self._defined_elsewhere(name, imports[0]) if imports else ()
                return Meaning(self.symbols([*((self, each) for each in found), *elsewhere]))
        needs_import = language.name == "rust" and not _import_around(node)
        return Meaning(self.symbols(() if needs_import else self._defined_elsewhere(name, node)))

    def _php_scope(self, variable: Node) -> Node | None:
        """A variable belongs to its named function. A closure is taken to share it."""
        slot, lead = slot_of(variable), self.sides(variable.start_byte, "$")[0]
        if slot.startswith(("property_element", "property_promotion")):
            return next((each for each in above(variable) if _CLASS.fullmatch(each.type)), None)
        if "parameter" in slot:
            return next(filter(is_function, above(variable)), None)
        is_set = slot in ("assignment_expression.left", "list_literal.", "catch_clause.name")
        functions = (each for each in above(variable) if is_function(each) and name_of(each))
        return (
            next(functions, self.root)
            if is_set or re.search(r" as (?:\$\w+ => )?&?\Z", lead)
            else None
        )

    def _namespace(self, node: Node) -> str:
        """Some languages keep variables and functions apart."""
        language, parent = self.parsed.language.name, node.parent or node
        if language in ("php", "bash"):
            is_command = parent.type in ("command_name", "function_definition") or language == "php"
            return (
                "variable"
                if "variable_name" in (node.type, parent.type)
                else "function" * is_command
            )
        is_method = language == "java" and self._is_called(node) and node.type == "identifier"
        return "function" if is_method and parent.type != "constructor_declaration" else "variable"

    @memoised
    def _defined_elsewhere(self, name: str, node: Node) -> tuple[tuple[Resolver, Node], ...]:
        """The one file that defines the name, if this one imports it or needs no import."""
        others = (
            self.other(each) for each in self.program.files.defining(name) if each != self.path
        )
        files = [
            each
            for each in others
            if each and each.parsed.language.family == self.parsed.language.family
        ]
        found = [
            (e, n) for e in files for n in e.declared(name).get(e.root, ()) if not _import_around(n)
        ]
        if len({file for file, _ in found}) != 1:
            return ()
        file, first = found[0]
        homes = {
            file.path.rpartition("/")[2].partition(".")[0],
            *folders_above(file.path)[0].split("/")[-2:],
        }
        statement = _import_around(node)
        is_reached = not statement or not {"crate", "super", *homes}.isdisjoint(
            re.findall(r"\w+", self.text(statement))[:-1]
        )
        is_private = (
            _PRIVATE.search(file.sides(first.start_byte, name)[0])
            and self.parsed.language.name != "rust"
        )
        is_alike = statement or file._namespace(first) == self._namespace(node)
        return tuple(found) if is_reached and is_alike and not is_private else ()

    def _class_name(self, scope: Node | None) -> str:
        name = part(scope, "name", "type") or item(scope)
        return re.split(r"\W", self.text(name))[0]

    def _member(self, owner: str, name: str, node: Node) -> Meaning:
        """Rust spreads a type's members over several blocks, so the owner goes by its name."""
        scopes = (e for e in self.declared(name).items() if _CLASS.fullmatch(e[0].type))
        found = (
            n
            for scope, names in scopes
            if owner and self._class_name(scope) == owner
            for n in names
        )
        is_called = self._is_called(node) if self.parsed.language.name in _METHODS_APART else None
        alike = (each for each in found if is_called in (None, self._is_called(each)))
        return Meaning(self.symbols((self, each) for each in alike), is_member=True)

    def _is_called(self, node: Node) -> bool:
        is_method = slot_of(node) == "function_item.name"
        return is_method or self.sides(node.start_byte, self.text(node))[1].startswith(("(", "::<"))

    def _field(self, node: Node, name: str) -> Meaning:
        """In a struct's literal or pattern."""
        owner = self.text(
            part(enclosing(node, "struct_expression", "struct_pattern"), "name", "type")
        )
        if owner == "Self":
            owner = self._class_name(enclosing(node, "impl_item"))
        return self._member(owner, name, node)


def _import_around(node: Node) -> Node | None:
    return next((each for each in above(node) if IMPORT_STATEMENT.fullmatch(each.type)), None)


def _binding_statement(name: Node) -> Node | None:
    statement = enclosing(name, "let_declaration", "let_condition", "for_expression", "block")
    if not (statement and holds(part(statement, "pattern"), name)):
        return None
    return part(statement, "value") or statement
