"""What a name does where it stands, as far as node types that grammars share can tell.

A slot is a node's place in its parent: `type.field`, or `type.` if it is in no field.
"""

import re
from enum import Enum, auto
from itertools import pairwise

from tree_sitter import Node

from ghostfill.grammars.symbols.nodes import slot_of

IMPORT_STATEMENT = re.compile(
    r"(?:future_)?import(?:_from)?(?:_statement|_declaration|_header)?"
    r"|(?:namespace_)?use_declaration|using_directive|preproc_include"
)
_DECLARES = re.compile(
    r"(?:(?!augmented|assignment_expression|compound)\w*(?:declarat|definition|assignment|parameter"
    r"|_spec\b|_item\b|_variant|enumerator|_constant|for_|range_clause|named_expression|_signature"
    r"|let_condition|method_elem|function|module|_alias|catch_clause|mapped_type|receive_statement"
    r"|type_switch|field_pattern)\w*|class|(?:singleton_)?method|enum_body)"
    r"\.(?:name|left|pattern|declarator|parameter|alias)"
    r"|(?:\w*parameters|(?:typed_|\w*splat_)?parameter|as_pattern_target|variable_declaration"
    r"|enum_entry|enum_body|import_alias|infer_type|(?:global|nonlocal)_statement"
    r"|(?!as_|case_|range_)\w+_pattern)\.|pair_pattern\.value"
)
# The items of these count as being in the list's own slot.
_LISTS = re.compile(
    r"(?:pattern|expression|variable)_list|tuple|list|list_splat|parenthesized_expression"
    r"|variable_name|(?:pointer|reference|array)_declarator"
)
_LABELS = re.compile(
    r"(?:keyword_argument|associated_type|type_binding)\.name|(?:package_clause|lifetime|label)\."
)
# Here the tree does not tell a declaration from a use.
_UNCLEAR = re.compile(r"ERROR|case_pattern|token_(?:tree|repetition)\w*")
_LITERAL = re.compile(r".*(?:string|comment|heredoc).*")
_INTERPOLATION = re.compile(r".*(?:interpolation|substitution|expansion)")
CONSTANTS = ("true", "false", "none", "nil", "null", "undefined", "primitive_type", "this", "self")
KEYS = ("property_identifier", "field_identifier")
_AFTER_RECEIVER = re.compile(rb"(?:(?<!\.)\.|\S->|::)\Z")
_AFTER_KEYWORD = re.compile(
    rb"\b(?:def|class|function|func|fn|struct|enum|trait|type|interface|mod|const|static|ref|let"
    rb"|var|import|from|use)[ *]+\Z"
)
_LOOKBEHIND_BYTES = 40


class Role(Enum):
    DECLARATION = auto()
    IMPORT = auto()
    USE = auto()
    # After a dot, or a label such as the name of a keyword argument.
    MEMBER = auto()
    KEYWORD = auto()
    STRING = auto()
    COMMENT = auto()
    # In a macro, a pattern or text that does not parse: it may be a declaration or a use.
    UNCLEAR = auto()


def role_of(path: list[Node], source: bytes) -> Role:
    """`path` leads from the name's own node to the root."""
    for node in path:
        if _INTERPOLATION.fullmatch(node.type):
            break
        if _LITERAL.fullmatch(node.type) and not any(e.type == "import_spec" for e in path[:3]):
            return Role.COMMENT if "comment" in node.type else Role.STRING
    if any(IMPORT_STATEMENT.fullmatch(each.type) for each in path[1:]):
        return Role.IMPORT
    if not path[1:] or not path[0].is_named or path[0].type in CONSTANTS:
        return Role.KEYWORD
    is_member = is_accessed(path[0], source)
    # `self.total = 0` declares a member.
    pairs = pairwise(path[1:] if is_member else path)
    slot = next(
        (slot_of(child) for child, parent in pairs if not _LISTS.fullmatch(parent.type)), ""
    )
    is_assigned = is_member and slot == "assignment_expression.left"
    if is_assigned or _DECLARES.fullmatch(slot):
        return Role.DECLARATION
    if is_member or path[0].type in KEYS or _LABELS.fullmatch(slot):
        return Role.MEMBER
    is_unclear = any(_UNCLEAR.fullmatch(each.type) for each in path)
    return Role.UNCLEAR if is_unclear and not _looks_used(path, source) else Role.USE


def is_accessed(name: Node, source: bytes) -> bool:
    """Whether it follows a dot, or the like."""
    return bool(_AFTER_RECEIVER.search(source[max(name.start_byte - 3, 0) : name.start_byte]))


def _looks_used(path: list[Node], source: bytes) -> bool:
    start, end = path[0].byte_range
    is_type_in_macro = path[1].type == "token_tree" and source[start : start + 1].isupper()
    is_declared = _AFTER_KEYWORD.search(source[max(start - _LOOKBEHIND_BYTES, 0) : start])
    is_applied = source.startswith((b".", b"::", b"(", b"!("), end)
    return (is_applied or is_type_in_macro) and not is_declared
