"""Python's own parser, for what tree-sitter lets through: above all, bad indentation."""

import ast
import re
import warnings
from dataclasses import dataclass

from ghostfill.grammars.text import line_end, line_start, next_non_blank
from ghostfill.grammars.trees import Parsed

_EXCERPT_NAME = "<ghostfill excerpt>"
_LINE_NUMBER = re.compile(r"line \d+")

# The user's odd escapes are not ours to warn about.
warnings.filterwarnings("ignore", module=_EXCERPT_NAME)


@dataclass(frozen=True)
class PythonError:
    message: str
    line_offset: int


def surrounding_statements(parsed: Parsed, start: int, end: int) -> tuple[int, int]:
    """The byte range of the top-level statements or methods around `start:end`.

    Parsing a whole 2,000-line file would cost as much as a step of the model.
    """
    source = parsed.source
    first = max(len(source[: line_start(source, start)].rstrip()) - 1, 0)
    last = next_non_blank(source, line_end(source, end))
    node = parsed.tree.root_node
    while True:
        children = [each for each in node.children if each.type != "comment"]
        # Comments hide the neighbouring statement, so reach past them.
        low = max((i for i, each in enumerate(children) if each.start_byte <= first), default=0)
        high = next((i for i, each in enumerate(children) if each.end_byte > last), len(children))
        around = children[low : high + 1]
        if not around or node.is_error:
            return 0, len(source)
        definition = around[0].child_by_field_name("definition") or around[0]
        body = definition.child_by_field_name("body")
        is_class = len(around) == 1 and definition.type == "class_definition"
        if not (is_class and body and body.start_byte <= first):
            return (
                line_start(source, min(around[0].start_byte, start)),
                line_end(source, max(around[-1].end_byte, end)),
            )
        node = body


def first_error(source: bytes, start: int, end: int) -> PythonError | None:
    excerpt = source[start:end]
    header = b"if 1:\n" if start > 0 and excerpt.startswith((b" ", b"\t")) else b""
    try:
        ast.parse((header + excerpt).decode() + "\n", _EXCERPT_NAME)
    except SyntaxError as error:
        lines_above = max((error.lineno or 1) - 1 - bool(header), 0)
        offset = sum(len(line) + 1 for line in excerpt.split(b"\n")[:lines_above])
        return PythonError(_LINE_NUMBER.sub("", error.msg), start + offset)
    except (ValueError, RecursionError, MemoryError) as error:
        return PythonError(type(error).__name__, start)
    return None
