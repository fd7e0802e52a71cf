"""Judging just the function or top-level block around an insertion, in a file with other errors."""

import re
from itertools import takewhile

from ghostfill.grammars.automaton import is_balanced
from ghostfill.grammars.parsing.python_check import first_error
from ghostfill.grammars.parsing.trees import Parsed, parse
from ghostfill.grammars.text.utf8 import first_filled_line, indent_of, line_at, line_end, line_start

_STATEMENT_START = re.compile(rb"[\w@]")
_UNFINISHED_LINE = (b":", b"\\", b",", b"=", b"(", b"[", b"{")
# Reparsing a longer block would cost more than a step of the model.
_LONGEST_BLOCK_BYTES = 8000


def is_block_clean(parsed: Parsed, start: int, end: int) -> bool:
    source, language = parsed.source, parsed.language
    top, bottom = _enclosing_function(parsed, start, end) or enclosing_block(parsed, start, end)
    if not is_balanced(language, source[top:bottom] + b"\n"):
        return False
    # The insertion has ended its block, but the next line is indented as if it went on.
    is_cut_short = indent_of(first_filled_line(source, bottom)) > indent_of(line_at(source, top))
    if bottom <= line_end(source, end) and is_cut_short:
        return False
    if language.name == "python":
        return first_error(source, top, bottom) is None
    node = parsed.tree.root_node.descendant_for_byte_range(top, bottom)
    if node is not None and not node.has_error:
        return True
    if bottom - top > min(_LONGEST_BLOCK_BYTES, len(source.strip()) - 1):
        return False
    block = parse(language, language.prelude * (top > 0) + source[top:bottom] + b"\n")
    return block is not None and not block.tree.root_node.has_error


def enclosing_block(parsed: Parsed, start: int, end: int) -> tuple[int, int]:
    """The range of the top-level block around `start:end`, judged by indentation alone."""
    source, continuation = parsed.source, parsed.language.continuation

    def starts_block(offset: int) -> bool:
        continues = continuation and continuation.match(source, offset)
        return bool(_STATEMENT_START.match(source, offset)) and not continues

    top = line_start(source, start)
    if source[:top].rstrip().endswith(_UNFINISHED_LINE):
        top = line_start(source, top - 1)
    while top > 0 and not starts_block(top):
        top = line_start(source, top - 1)
    bottom = line_end(source, end)
    while bottom < len(source) and not starts_block(bottom + 1):
        bottom = line_end(source, bottom + 1)
    return top, bottom


def _enclosing_function(parsed: Parsed, start: int, end: int) -> tuple[int, int] | None:
    """The range of the innermost function whose body ends with its own closer."""
    inside_out = reversed(parsed.nodes_around(start, end))
    for node in takewhile(lambda each: not each.has_error, inside_out):
        if node.type in parsed.language.functions and parsed.language.name != "python":
            first, last = (line_at(parsed.source, at) for at in node.byte_range)
            is_declaration = parsed.source.endswith(b";", 0, node.end_byte)
            has_own_end = b"namespace" not in last and not is_declaration
            if indent_of(first) == indent_of(last) and has_own_end:
                return node.byte_range
    return None
