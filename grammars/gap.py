"""The gap at the cursor: all that is learnt about the text around it before generation."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from ghostfill.grammars.balance import Balance
from ghostfill.grammars.embedding import find_embedded
from ghostfill.grammars.excerpt import LazyExcerpt, excerpt_bounds
from ghostfill.grammars.indentation import Style, style_of
from ghostfill.grammars.language import Language, RegionKind
from ghostfill.grammars.parsing.syntax import SyntaxCheck
from ghostfill.grammars.parsing.trees import Parsed
from ghostfill.grammars.text.utf8 import (
    first_filled_line,
    indent_of,
    is_only_closers,
    line_at,
    line_end,
    line_start,
)
from ghostfill.grammars.windows.layout import Edges

_MOST_COMMENTS = 40
_TAG_END = re.compile(rb"(?:</[^>]*|/)?>")


class Strictness(StrEnum):
    """How much of the syntax is enforced. The events log records it."""

    FULL = "full"
    BRACKETS = "brackets"  # there is no tree to check against
    LOOSE = "loose"  # the language has no grammar
    OFF = "off"


@dataclass(frozen=True)
class Gap:
    # The file's language, and the one at the cursor, which may be embedded in it.
    host: Language
    language: Language
    prefix: bytes
    suffix: bytes
    # The cursor's line, left and right of the cursor.
    line: bytes
    rest: bytes
    # The rest of the line if it holds only closers, as an editor inserts them; else empty.
    auto_closed: bytes
    balance: Balance
    excerpt: LazyExcerpt
    is_constrained: bool
    must_parse: bool
    # In embedded code: matches the text that would end it.
    region_end: re.Pattern[bytes] | None
    # One level of indentation by the editor's settings, if it has sent them.
    editors_indent: bytes

    @cached_property
    def style(self) -> Style:
        return style_of(self.prefix, self.suffix, self.editors_indent)

    @property
    def parsed(self) -> Parsed | None:
        return self.excerpt.parse()

    @property
    def strictness(self) -> Strictness:
        if not self.is_constrained:
            return Strictness.OFF
        if not self.language.is_known:
            return Strictness.LOOSE
        return Strictness.FULL if self.excerpt.is_parsable else Strictness.BRACKETS

    @cached_property
    def syntax(self) -> SyntaxCheck | None:
        if not (self.is_constrained and self.parsed):
            return None
        cursor = len(self.excerpt.above)
        return SyntaxCheck(self.parsed, cursor, self.balance, must_parse=self.must_parse)

    @cached_property
    def function_indent(self) -> int | None:
        """The indentation of the header of the outermost function around the cursor."""
        excerpt = self.excerpt
        return _function_indent(self.parsed, excerpt.above, excerpt.below) if self.parsed else None

    @cached_property
    def code_above(self) -> bytes:
        """On a blank line: the nearest line of code above it, without its comment."""
        is_blank = not (self.line.strip() or self.rest.strip())
        return _code_above(self.parsed, self.excerpt.above) if is_blank else b""

    @cached_property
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
        is_in_pair = bool(self.auto_closed) and self.rest.lstrip()[:1] not in b"}</>"
        return not self.line.strip() and bool(self.rest.strip()) and not is_in_pair

    @property
    def literal_kinds(self) -> frozenset[RegionKind]:
        """Whether the cursor is in a comment or a string. A docstring is both."""
        stack = self.balance.stack
        region = stack[-1].region if stack else None
        if region is None or region.holds_code or region.markup:
            return frozenset()
        # PHP's templates and Markdown's fences are scanned as strings too.
        if region.kind is RegionKind.STRING and (region.may_stay_open or self.language.is_prose):
            return frozenset()
        above, quotes, _ = self.prefix.rpartition(b'"""')
        starts_statement = not line_at(above, len(above)).strip(b" \tr") and len(stack) == 1
        is_docstring = quotes and region.close == quotes and starts_statement
        return frozenset((region.kind, RegionKind.COMMENT if is_docstring else region.kind))

    def is_no_worse(self, text: bytes, replaces: int = 0) -> bool:
        return self.strictness is Strictness.OFF or self.balance.is_no_worse(text, replaces)


def read_gap(
    host: Language,
    prefix: bytes,
    suffix: bytes,
    *,
    earlier: Parsed | None = None,
    constrained: bool = True,
    is_whole_file: bool = False,
    must_parse: bool = True,
    editors_indent: bytes = b"",
) -> Gap:
    """`earlier` is any former parse of the document, which makes this one incremental."""
    language, above, below = host, prefix, suffix
    if embedded := find_embedded(host, prefix, suffix):
        language, above, below = (
            embedded.language,
            prefix[embedded.top :],
            suffix[: embedded.bottom],
        )
    top, bottom = excerpt_bounds(language, above, below)
    may_be_cut = not (is_whole_file or embedded)
    edges = Edges(may_be_cut and top == 0, may_be_cut and bottom == len(below))
    above, below = above[top:], below[:bottom]
    balance = Balance(language, above, below, edges)
    rest = suffix[: line_end(suffix, 0)]
    readable = balance.window.readable_prefix()
    above = above if readable is None else readable
    return Gap(
        host=host,
        language=language,
        prefix=prefix,
        suffix=suffix,
        line=prefix[line_start(prefix, len(prefix)) :],
        rest=rest,
        auto_closed=rest.rstrip() if _is_auto_closed(rest, balance) else b"",
        balance=balance,
        excerpt=LazyExcerpt(language, above, below, earlier, is_readable=readable is not None),
        is_constrained=constrained,
        must_parse=must_parse,
        region_end=embedded.end if embedded else None,
        editors_indent=editors_indent,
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
    # Any other `>` is an operator, or ends a generic type, and is not paired.
    around = (balance.scan(rest[: each.start()]).stack[-1:] for each in _TAG_END.finditer(rest))
    if not all(frames and frames[0].region.markup for frames in around):
        return False
    after = balance.scan(rest)
    # A tag's `>` turns it into an element, which is still the same frame.
    opened = [frame.at for frame in after.stack]
    only_closes = opened == [frame.at for frame in balance.stack[: len(opened)]]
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
