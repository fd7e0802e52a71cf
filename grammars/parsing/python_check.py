"""This module uses Python's `ast` to catch errors that tree-sitter accepts, mainly indentation."""

import ast
import re
import warnings
from dataclasses import dataclass
from functools import lru_cache

from ghostfill.grammars.parsing.trees import Parsed
from ghostfill.grammars.text.utf8 import indent_of, line_end, line_start, next_non_blank

_EXCERPT_NAME = "<ghostfill excerpt>"
_DEPENDS_ON_OTHER_LINES = re.compile(
    rb"^\s*(?:[@#]|(?:if|el(?:if|se)|for|while|try|except|finally|with|def|class|async|match|case)\b)"
    rb"|\\$|\n"
)
_LINE_NUMBER = re.compile(r"line \d+")

# Silence warnings about the user's code, such as invalid escape sequences.
warnings.filterwarnings("ignore", module=_EXCERPT_NAME)


@dataclass(frozen=True)
class PythonError:
    message: str
    line_offset: int
    is_on_last_line: bool

    @property
    def is_unbalanced(self) -> bool:
        return any(each in self.message for each in ("never closed", "unmatched", "triple-quoted"))

    @property
    def is_indentation(self) -> bool:
        return "indent" in self.message


def is_simple_line(line: bytes) -> bool:
    """Return whether `line` is a simple statement that can be parsed without its neighbours."""
    return bool(line.strip()) and not _DEPENDS_ON_OTHER_LINES.search(line)


def surrounding_statements(parsed: Parsed, start: int, end: int) -> tuple[int, int]:
    """Return the byte range of the top-level statements or methods around `start:end`.

    Parsing a whole 2,000-line file would cost as much as a step of the model.
    """
    source = parsed.source
    first = max(len(source[: line_start(source, start)].rstrip()) - 1, 0)
    last = next_non_blank(source, line_end(source, end))
    node = parsed.tree.root_node
    while True:
        children = [each for each in node.children if each.type != "comment"]
        # Skip comments, so that the range includes the neighbouring statements.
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


def first_error(
    source: bytes, start: int, end: int, *, is_window: bool = False
) -> PythonError | None:
    lines = source[start:end].split(b"\n")
    headers = _headers(lines) if is_window else _headers(lines[:1]) if start > 0 else []
    if (found := _parse_error(b"\n".join([*headers, *lines, b""]))) is None:
        return None
    message, line_number = found
    offset = start + sum(len(line) + 1 for line in lines[: max(line_number - 1 - len(headers), 0)])
    return PythonError(message, offset, not source[line_end(source, offset) : end].strip())


@lru_cache(maxsize=8)
def _parse_error(program: bytes) -> tuple[str, int] | None:
    """Return the first error's message and line. It is cached, as the original text recurs."""
    try:
        ast.parse(program.decode(), _EXCERPT_NAME)
    except SyntaxError as error:
        return _LINE_NUMBER.sub("", error.msg), error.lineno or 1
    except (ValueError, RecursionError, MemoryError) as error:
        return type(error).__name__, 1
    return None


def _headers(lines: list[bytes]) -> list[bytes]:
    """Return a dummy `if 1:` header for each block that is already open where `lines` start."""
    indents: list[bytes] = []
    for line in lines:
        is_code = line.strip() and not line.lstrip().startswith(b"#")
        if is_code and (not indents or indent_of(line) < len(indents[-1])):
            indents.append(line[: indent_of(line)])
    outer = indents[1:] if not indents or not indents[-1] else [*indents[1:], b""]
    return [indent + b"if 1:" for indent in reversed(outer)]
