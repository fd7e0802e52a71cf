"""Names in any language with a grammar, from node types that most grammars share."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from tree_sitter import Node

from ghostfill.grammars.symbols.bindings.resolver import Meaning, Resolver, memoised
from ghostfill.grammars.symbols.nodes import above, holds, item, part, slot_of
from ghostfill.grammars.symbols.roles import IMPORT_STATEMENT, Role, is_accessed, role_of
from ghostfill.grammars.symbols.scopes import is_function, name_of

UNKNOWN_MEMBER = Meaning(frozenset(), is_member=True)
_NAME = re.compile(r".*identifier|name|word|variable_name|constant")
_BLOCK = re.compile(
    r"(?:do_)?block|compound_statement|constructor_body|match_arm|declaration_list|catch_\w+"
    r"|(?:enhanced_)?for\w*_(?:statement|expression|loop)|(?:if|while)_expression"
)
_CLASS = re.compile(
    r"(?:class|struct|interface|enum|record|object|trait|impl|union)"
    r"(?:_declaration|_specifier|_item|_definition)?|module"
)
_OWN_RECEIVER = re.compile(r"\b(?:self|this|Self|static)(?:\.|->|::?)\Z")
_TYPE_BEFORE = re.compile(r"\b(\w+)::\Z")
_LABEL_SLOTS = ("argument.name", "field.name", "element_value_pair.key")
# In these the tree does not tell a label from a variable.
_PLAIN_LISTS = ("token_tree.", "value_argument.")
_AFTER_LABEL = re.compile(r" ?(?:=[^=>]|:[^:])")


class GenericNames(Resolver):
    # Whether a method may name a member without `this`.
    has_implicit_receiver = True
    # Whether a field and a method may have the same name.
    keeps_methods_apart = False
    # On a definition's line, this keeps it from other files.
    private = re.compile(r"\b(?:static|local|private)\b")

    def is_name(self, node: Node) -> bool:
        return _NAME.fullmatch(node.type) is not None

    def bound_in(self, name: Node) -> Node | None:
        role = role_of([name, *above(name)], self.parsed.source)
        if role is Role.IMPORT:
            # Of a path, only the last name is brought in.
            is_last = not self._rest(name).startswith((".", "::", " as "))
            return next(filter(_is_block, above(name)), self.root) if is_last else None
        is_declared = role is Role.DECLARATION and not is_accessed(name, self.parsed.source)
        return self.scope_of(name) if is_declared and self.declares(name) else None

    def meanings(self, node: Node, name: str) -> list[Meaning]:
        lead, rest = self.sides(node.start_byte, self.text(node))
        scope, slot = self.bound_in(node), slot_of(node)
        if scope:
            return [
                self.member(scope, node, name) if is_class(scope) else self.variable(node, name)
            ]
        if import_around(node) and rest.startswith(" as "):
            return [self.variable(node, name)]
        if _OWN_RECEIVER.search(lead):
            return [self.member(class_around(node), node, name)]
        if named := _TYPE_BEFORE.search(lead):
            return [self.member(named[1], node, name)]
        is_field = node.type == "field_identifier" or slot == "method_index_expression.method"
        is_listed = slot in _PLAIN_LISTS and lead.rstrip()[-1:] in "(,{"
        is_label = slot in _LABEL_SLOTS or (is_listed and _AFTER_LABEL.match(rest))
        if is_field or is_label or is_accessed(node, self.parsed.source):
            return [UNKNOWN_MEMBER]
        return [self.variable(node, name)]

    def mentioned(self, node: Node, start: int, name: str) -> Meaning | None:
        return None

    def is_local(self, declaration: Node) -> bool:
        scope = self.bound_in(declaration)
        return bool(scope and scope != self.root and not is_class(scope))

    def declares(self, name: Node) -> bool:
        """For a name in a declaration's place. A plain assignment has that place too."""
        return "assignment" not in slot_of(name)

    def scope_of(self, name: Node) -> Node:
        for each in (e for e in above(name) if name_of(e) != name):
            is_member = is_class(each) and holds(part(each, "body") or item(each, -1), name)
            if is_member or is_function(each) or (_is_block(each) and self.is_in_block(name)):
                return each
        return self.root

    def is_in_block(self, name: Node) -> bool:
        """Whether a declaration ends with its block, and not with its function."""
        return True

    def namespace(self, node: Node) -> str:
        """Some languages keep variables and functions apart."""
        return ""

    def scopes_seen(self, node: Node) -> Iterator[Node]:
        return above(node)

    def visible(self, node: Node, declarations: list[Node]) -> list[Node]:
        """Of those in one scope."""
        space = self.namespace(node)
        return [e for e in declarations if self.namespace(e) == space or import_around(e)]

    def variable(self, node: Node, name: str) -> Meaning:
        own = self.bound_in(node)
        for scope in [own] if own else self.scopes_seen(node):
            found = self.visible(node, self.declared(name).get(scope, []))
            if found and not is_class(scope):
                imported = (
                    e for each in found if import_around(each) for e in self.defined(name, each)
                )
                return Meaning(self.symbols([*((self, each) for each in found), *imported]))
            if found and self.has_implicit_receiver:
                return self.member(scope, node, name)
        return Meaning(self.symbols(self.defined(name, node)))

    def member(self, owner: Node | str | None, node: Node, name: str) -> Meaning:
        """A type's members may be spread over several blocks, so the owner goes by its name."""
        wanted = owner if isinstance(owner, str) else self._class_name(owner)
        found = [
            (self, each)
            for scope, names in self.declared(name).items()
            if is_class(scope) and wanted and self._class_name(scope) == wanted
            for each in names
            if not self.keeps_methods_apart or self.is_method(each) == self.is_method(node)
        ]
        return Meaning(self.symbols(found), is_member=True)

    def is_method(self, node: Node) -> bool:
        return slot_of(node) == "function_item.name" or self._rest(node).startswith(("(", "::<"))

    @memoised
    def defined(self, name: str, node: Node) -> tuple[tuple[Resolver, Node], ...]:
        """In the one other file that defines the name, unless an import takes it from elsewhere."""
        paths = (each for each in self.program.files.defining(name) if each != self.path)
        family, statement = self.parsed.language.family, import_around(node)
        files = [e for e in map(self.other, paths) if e and e.parsed.language.family == family]
        found = [
            (e, n) for e in files for n in e.declared(name).get(e.root, ()) if not import_around(n)
        ]
        if len({file for file, _ in found}) != 1:
            return ()
        (file, first), steps = found[0], re.findall(r"\w+", self.text(statement))[:-1]
        home = PurePosixPath(file.path)
        if statement:
            is_reached = not {"crate", "super", home.stem, home.parent.name}.isdisjoint(steps)
        else:
            is_reached = file.namespace(first) == self.namespace(node)
        is_private = self.private.search(file.sides(first.start_byte, name)[0])
        return tuple(found) if is_reached and not is_private else ()

    def _class_name(self, scope: Node | None) -> str:
        return re.split(r"\W", self.text(part(scope, "name", "type") or item(scope)))[0]

    def _rest(self, node: Node) -> str:
        return self.sides(node.start_byte, self.text(node))[1]


class JavaNames(GenericNames):
    keeps_methods_apart = True

    def is_method(self, node: Node) -> bool:
        is_constructor = slot_of(node) == "constructor_declaration.name"
        return node.type == "identifier" and not is_constructor and super().is_method(node)

    def bound_in(self, name: Node) -> Node | None:
        """A constructor's name refers to its class."""
        return None if slot_of(name) == "constructor_declaration.name" else super().bound_in(name)

    def namespace(self, node: Node) -> str:
        return "method" if self.is_method(node) else ""


def is_class(node: Node) -> bool:
    return node.is_named and _CLASS.fullmatch(node.type) is not None


def class_around(node: Node) -> Node | None:
    return next(filter(is_class, above(node)), None)


def import_around(node: Node) -> Node | None:
    return next((each for each in above(node) if IMPORT_STATEMENT.fullmatch(each.type)), None)


def _is_block(node: Node) -> bool:
    return bool(_BLOCK.fullmatch(node.type)) and not (node.parent and is_class(node.parent))
