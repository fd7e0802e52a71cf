"""The gap at the cursor: all that is learnt about the text around it before generation."""

import re
from dataclasses import dataclass
from enum import StrEnum

from ghostfill.grammars.balance import Balance
from ghostfill.grammars.excerpt import excerpt_bounds
from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.syntax import SyntaxCheck
from ghostfill.grammars.parsing.trees import Parsed, parse
from ghostfill.grammars.text import (
    first_filled_line,
    indent_of,
    is_only_closers,
    line_at,
    line_end,
    line_start,
)
from ghostfill.grammars.windows.layout import Edges

_MOST_COMMENTS = 40
_FENCE = re.compile(rb"(?m)^[ \t]*```([^`\n]*)$")


class Strictness(StrEnum):
    """How much of the syntax is enforced. The events log records it."""

    FULL = "full"
    BRACKETS = "brackets"  # there is no tree to check against
    LOOSE = "loose"  # the language has no grammar
    OFF = "off"


@dataclass(frozen=True)
class Gap:
    language: Language
    prefix: bytes
    suffix: bytes
    # The cursor's line, left and right of the cursor.
    line: bytes
    rest: bytes
    # The rest of the line if it holds only closers, as an editor inserts them; else empty.
    auto_closed: bytes
    strictness: Strictness
    balance: Balance
    parsed: Parsed | None
    syntax: SyntaxCheck | None
    # The indentation of the header of the outermost function around the cursor.
    function_indent: int | None
    # On a blank line: the nearest line of code above it, without its comment.
    code_above: bytes

    @property
    def next_line(self) -> bytes:
        return first_filled_line(self.suffix, len(self.rest))

    @property
    def starts_empty_block(self) -> bool:
        header = self.code_above
        return header.endswith((b":", b"{")) and indent_of(self.next_line) <= indent_of(header)

    @property
    def is_before_code(self) -> bool:
        """Whether text that the user wrote follows on the cursor's line."""
        return bool(self.rest.strip()) and not self.auto_closed

    @property
    def is_ahead_of_code(self) -> bool:
        """Whether the cursor is in the indentation of a line that is already written."""
        is_in_pair = bool(self.auto_closed) and not self.rest.lstrip().startswith(b"}")
        return not self.line.strip() and bool(self.rest.strip()) and not is_in_pair

    @property
    def is_in_fence(self) -> bool:
        """Whether the cursor is in a fenced block of Markdown whose end is written already."""
        end = _FENCE.search(self.suffix, len(self.rest))
        return bool(end and not end[1].strip() and len(_FENCE.findall(self.prefix)) % 2)

    def fits(self, text: bytes, replaces: int = 0) -> bool:
        return self.strictness is Strictness.OFF or self.balance.fits(text, replaces)


def read_gap(
    language: Language,
    prefix: bytes,
    suffix: bytes,
    *,
    earlier: Parsed | None = None,
    constrained: bool = True,
    is_whole_file: bool = False,
    must_parse: bool = True,
) -> Gap:
    """`earlier` is any former parse of the document, which makes this one incremental."""
    top, bottom = excerpt_bounds(language, prefix, suffix)
    above, below = prefix[top:], suffix[:bottom]
    edges = Edges(not is_whole_file and top == 0, not is_whole_file and bottom == len(suffix))
    balance = Balance(language, above, below, edges)
    rest = suffix[: line_end(suffix, 0)]
    readable = balance.window.readable_prefix()
    above = above if readable is None else readable
    parsed = None if readable is None else parse(language, above + below, earlier)
    syntax = None
    if parsed and constrained:
        syntax = SyntaxCheck(parsed, len(above), balance, must_parse=must_parse)
    if not constrained:
        strictness = Strictness.OFF
    elif not language.is_known:
        strictness = Strictness.LOOSE
    else:
        strictness = Strictness.FULL if parsed else Strictness.BRACKETS
    line = prefix[line_start(prefix, len(prefix)) :]
    return Gap(
        language=language,
        prefix=prefix,
        suffix=suffix,
        line=line,
        rest=rest,
        auto_closed=rest.rstrip() if _is_auto_closed(rest, balance) else b"",
        strictness=strictness,
        balance=balance,
        parsed=parsed,
        syntax=syntax,
        function_indent=_function_indent(parsed, above, below) if parsed else None,
        code_above=b"" if line.strip() or rest.strip() else _code_above(parsed, above),
    )


def _code_above(parsed: Parsed | None, prefix: bytes) -> bytes:
    end = len(prefix.rstrip())
    for _ in range(_MOST_COMMENTS):
        # Rust's doc comments have nodes inside them, so the outermost counts.
        around = parsed.nodes_around(end - 1, end) if parsed and end else []
        if not (node := next((each for each in around if "comment" in each.type), None)):
            return prefix[line_start(prefix, end) : end]
        end = len(prefix[: node.start_byte].rstrip())
    return b""


def _is_auto_closed(rest: bytes, balance: Balance) -> bool:
    if not is_only_closers(rest):
        return False
    after = balance.scan(rest)
    only_closes = after.stack == balance.stack[: len(after.stack)]
    return only_closes and after.faults == balance.scan(b"").faults


def _function_indent(parsed: Parsed, prefix: bytes, suffix: bytes) -> int | None:
    last_written = max(len(prefix.rstrip()) - 1, 0)
    line = line_at(prefix, len(prefix))
    # On an empty line, the code below tells how deep we are.
    depth = max(indent_of(line), 0 if line.strip() else indent_of(first_filled_line(suffix)))
    for node in parsed.nodes_around(last_written, last_written):
        # An error node may be a function that is still being written.
        is_function = node.type in parsed.language.functions or node.is_error
        if is_function and (indent := indent_of(line_at(parsed.source, node.start_byte))) < depth:
            return indent
    return None
