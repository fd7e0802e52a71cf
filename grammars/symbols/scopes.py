"""Which declaration a name refers to, as far as node names that most grammars share can tell."""

import re
from dataclasses import dataclass
from itertools import takewhile

from tree_sitter import Node

from ghostfill.grammars.symbols.roles import Role, is_accessed, role_of
from ghostfill.grammars.symbols.source import ParsedText

# A function's range of bytes. None is the file.
Scope = tuple[int, int] | None

_FUNCTION = re.compile(
    r"(?:generator_|anonymous_)?function(?:_definition|_declaration|_item|_expression)?"
    r"|(?:singleton_)?method(?:_definition|_declaration)?|constructor_declaration"
    r"|arrow_function|lambda(?:_expression|_literal)?|func_literal|closure_expression"
)
_MEMBER_LIST = re.compile(r"class_(?:definition|body)|(?:impl|trait)_item|enum\w*_(?:list|body)")
_EXPLICIT_RECEIVER = ("python", "javascript", "typescript", "tsx", "go", "rust", "php", "lua")
_MOST_OCCURRENCES = 150


@dataclass(frozen=True)
class Occurrence:
    line: int
    column: int
    role: Role
    # The functions around it, the innermost first, and then the file.
    scopes: tuple[Scope, ...]
    # Whether it is reached through an object, as a field or a method is.
    is_member: bool = False

    @property
    def is_code(self) -> bool:
        return self.role not in (Role.STRING, Role.COMMENT)

    @property
    def binds(self) -> bool:
        return self.role in (Role.DECLARATION, Role.IMPORT)


class Scopes:
    def __init__(self, file: ParsedText) -> None:
        self._file = file
        self._occurrences: dict[str, list[Occurrence]] = {}

    def occurrences(self, name: str) -> list[Occurrence]:
        """A name's occurrences. Of a frequent one, only the first few and those near the focus."""
        if name not in self._occurrences:
            file, places = self._file, self._file.places(name)
            near = set(file.nearest((line for line, _ in places), _MOST_OCCURRENCES))
            chosen = [e for at, e in enumerate(places) if at < 3 or e[0] in near]
            self._occurrences[name] = [self.at(*each, len(name)) for each in chosen]
        return self._occurrences[name]

    def declaration(self, name: str, place: Occurrence) -> Occurrence | None:
        """What `name` would refer to at `place`. The first declaration stands for its scope."""
        declared = [e for e in self.occurrences(name) if e.binds and self.may_refer(place, e)]
        return next((e for scope in place.scopes for e in declared if e.scopes[0] == scope), None)

    def may_refer(self, use: Occurrence, declaration: Occurrence) -> bool:
        # Java and its kin name a member without `this`.
        is_implied = declaration.is_member and self._file.language.name not in _EXPLICIT_RECEIVER
        return use.is_member == declaration.is_member or is_implied

    def at(self, line: int, column: int, length: int = 1) -> Occurrence:
        file = self._file
        if file.parsed is None:
            return Occurrence(line, column, Role.USE, (None,))
        path = file.nodes_at(line, column, length)
        functions = [each for each in path if is_function(each)]
        role = role_of(path, file.parsed.source)
        is_member = bool(path) and is_accessed(path[0], file.parsed.source)
        if role is Role.UNCLEAR:
            role = Role.USE
        elif role is Role.IMPORT:
            # Of a path, only the last name is brought in.
            is_member &= file.line(line)[column + length :].startswith((".", "::"))
        elif role is Role.DECLARATION:
            # A function's name belongs to the scope around it, and a member to no function.
            if functions and name_of(functions[0]) == path[0]:
                del functions[0]
            inner = takewhile(lambda each: each not in functions, path[1:6])
            is_member |= any(_MEMBER_LIST.fullmatch(each.type) for each in list(inner)[1:])
            is_member |= path[0].type == "field_identifier"
            functions = [] if is_member else functions
        scopes = (*(each.byte_range for each in functions), None)
        return Occurrence(line, column, role, scopes, is_member or role is Role.MEMBER)


def is_function(node: Node) -> bool:
    return node.is_named and _FUNCTION.fullmatch(node.type) is not None


def name_of(function: Node) -> Node | None:
    node = function.child_by_field_name("name")
    # C puts the name at the bottom of a chain of declarators.
    while inner := (node or function).child_by_field_name("declarator"):
        node = inner
    return node
