"""Which declaration a name refers to, as far as node names that most grammars share can tell."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from itertools import takewhile

from tree_sitter import Node

from ghostfill.grammars.edits.model import EditedFile

# A function's range of bytes. None is the file.
Scope = tuple[int, int] | None

_FUNCTION = re.compile(
    r"(?:generator_|anonymous_)?function(?:_definition|_declaration|_item|_expression)?"
    r"|(?:singleton_)?method(?:_definition|_declaration)?|constructor_declaration"
    r"|arrow_function|lambda(?:_expression|_literal)?|func_literal|closure_expression"
)
_DECLARATION = re.compile(
    r".*(?:declarat|definition|assignment|parameter|_spec\b|_item\b|_variant|enumerator|_constant"
    r"|for_|range_clause|named_expression|let_condition|_signature|method_elem)"
    r"|class|(?:singleton_)?method|module|function_expression|enum_body"
)
_NAME_FIELDS = ("name", "left", "pattern", "declarator", "parameter", "alias")
# Every name that is directly inside one of these is declared by it.
_NAME_LISTS = re.compile(
    r".*parameters|parameter|typed_parameter|as_pattern_target|variable_declaration|enum_entry"
    r"|enum_body|.*splat_(?:pattern|parameter)|rest_pattern"
)
# These pass on the question whether their names are declared.
_WRAPPERS = re.compile(
    r"(?:pattern|expression|variable)_list|(?:tuple|array|object|list|mut|reference)_pattern"
    r"|variable_name|(?:pointer|reference|array)_declarator"
)
_MEMBER_LIST = re.compile(r"class_(?:definition|body)|(?:impl|trait)_item|enum\w*_(?:list|body)")
_IMPORT = re.compile(r"import_.*|.*_import_statement|use_declaration|using_directive")
_LITERAL = re.compile(r".*(?:string|comment|heredoc).*")
_INTERPOLATION = re.compile(r".*(?:interpolation|substitution|expansion)")
_CONSTANTS = ("true", "false", "none", "nil", "null", "undefined", "primitive_type", "this", "self")
_ACCESS = re.compile(r"(?:(?<!\.)\.|->|::)\Z")
_EXPLICIT_RECEIVER = ("python", "javascript", "typescript", "tsx", "go", "rust", "php", "lua")
_MOST_OCCURRENCES = 150


class Role(Enum):
    DECLARATION = auto()
    IMPORT = auto()
    USE = auto()
    # After a dot, or the name of a keyword argument.
    MEMBER = auto()
    KEYWORD = auto()
    STRING = auto()
    COMMENT = auto()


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
    def is_name(self) -> bool:
        return self.is_code and self.role is not Role.KEYWORD

    @property
    def binds(self) -> bool:
        return self.role in (Role.DECLARATION, Role.IMPORT)


class Scopes:
    def __init__(self, file: EditedFile) -> None:
        self._file = file
        self._occurrences: dict[str, list[Occurrence]] = {}

    def occurrences(self, name: str) -> list[Occurrence]:
        """Of a frequent name, the first ones and those near the latest edit."""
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
        span = file.byte_at(line, column), file.byte_at(line, column + length)
        path = file.parsed.nodes_around(*span)[::-1]
        functions = [each for each in path if is_function(each)]
        is_accessed = bool(_ACCESS.search(file.line(line)[:column]))
        role, is_member = _role(path, is_accessed=is_accessed), is_accessed
        if role is Role.IMPORT:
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


def _role(path: list[Node], *, is_accessed: bool) -> Role:
    """`path` leads from the name's own node to the root."""
    for node in path:
        if _INTERPOLATION.fullmatch(node.type):
            break
        if _LITERAL.fullmatch(node.type):
            if any(each.type == "import_spec" for each in path[:3]):
                return Role.IMPORT
            return Role.COMMENT if "comment" in node.type else Role.STRING
    if any(_IMPORT.fullmatch(each.type) for each in path):
        return Role.IMPORT
    if path and (not path[0].is_named or path[0].type in _CONSTANTS):
        return Role.KEYWORD
    # `self.total = 0` declares a member.
    outer = path[1:] if is_accessed else path
    while len(outer) > 1 and _WRAPPERS.fullmatch(outer[1].type):
        outer = outer[1:]
    if len(outer) > 1 and _declares(outer[1], outer[0]):
        return Role.DECLARATION
    is_keyword = (
        path[1:] and path[1].type == "keyword_argument" and _is_in(path[1], "name", path[0])
    )
    is_key = path and path[0].type in ("property_identifier", "field_identifier")
    return Role.MEMBER if is_accessed or is_keyword or is_key else Role.USE


def _declares(parent: Node, child: Node) -> bool:
    if "augmented" in parent.type or parent.type in ("assignment_expression",):
        return child.type == "member_expression" and _is_in(parent, "left", child)
    if _DECLARATION.match(parent.type) and any(_is_in(parent, e, child) for e in _NAME_FIELDS):
        return True
    return child.type.endswith("identifier") and _NAME_LISTS.fullmatch(parent.type) is not None


def _is_in(parent: Node, field: str, child: Node) -> bool:
    return child in parent.children_by_field_name(field)
