"""This module checks that the brackets around an insertion agree with the indentation.

In an excerpt of a file, counting brackets is not enough: a missing brace looks like a block that
ends below the excerpt. But an extra or missing bracket makes the enclosing ones pair up at the
wrong indentation. If dropping one bracket aligns more pairs, it is an error, not odd formatting.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from ghostfill.grammars.language import CLOSERS, PAIRS
from ghostfill.grammars.windows.skeleton import Line, Skeleton

# Blocks whose contents are usually not indented.
_FLAT_BLOCK = re.compile(rb'(?:inline )?namespace\b|extern "')
# Such a block usually ends with `}  // name`. The skeleton has spaces in place of the comment.
_NAMED_END = b"\n}   "
# Round brackets that hold statements: Go's groups of declarations, and subshells.
_GROUP = re.compile(rb"(?:const|var|type|import) ?\($|\(")
_CONDITION = re.compile(rb"(?:} )?(?:else )?(?:if|while|for|switch)\b.*[\w)] \{$")
_ENDS_STATEMENT = (b";", b"}", *PAIRS)
_INCOMPLETE_LINE = re.compile(rb"[^\w)\]};\"]$|\b(?:and|or|in|extends|implements|throws)$")
_STARTS_STATEMENT = re.compile(rb"(?!(?:and|or|not|extends|implements|throws)\b)[\w$@]")
_ITEM = re.compile(rb'[\w$@"]')
_LONGEST_HEADER_LINES = 12
_MOST_BRACKETS = 60

# The offsets of an opener and its closer. None stands for a bracket outside the window.
_Pair = tuple[int | None, int | None]


@dataclass(frozen=True)
class Edges:
    """These flags say at which ends the text may have been cut from a longer file."""

    above: bool
    below: bool


class BracketLayout:
    def __init__(self, skeleton: Skeleton, start: int, end: int, edges: Edges) -> None:
        """The insertion is `start:end` of the skeleton."""
        self._skeleton, self._code, self._lines = skeleton, skeleton.code, skeleton.lines
        self._start, self._end, self._edges = start, end, edges
        self._has_braces = skeleton.language.has_braces
        self._fits = cache(self._is_aligned)

    def has_mismatched_bracket(self) -> bool:
        brackets = self._brackets_around()
        if len(brackets) > _MOST_BRACKETS:
            return True
        misaligned = self._misaligned_pairs(brackets)
        if not all(self._are_same_kind(*each) for each in misaligned):
            return True
        fewer = (brackets[:at] + brackets[at + 1 :] for at in range(len(brackets)))
        return bool(misaligned) and any(
            len(self._misaligned_pairs(each)) < len(misaligned) for each in fewer
        )

    def has_missing_brace(self) -> bool:
        """Return whether the lines below are indented as a block that the insertion never opens."""
        skeleton, lines = self._skeleton, self._lines
        if not self._has_braces or skeleton.is_template:
            return False
        for at in range(max(skeleton.line_of(self._start) - 1, 0), skeleton.line_of(self._end) + 1):
            body = lines[at + 1 :]
            if not body or _INCOMPLETE_LINE.search(lines[at].code) or self._holds_a_list(body[0]):
                continue
            is_indented = all(line.indent > lines[at].indent for line in body)
            if is_indented and self._count_statements(at, body[0].inside):
                return True
        return False

    def _brackets_around(self) -> list[int]:
        """Return the offsets of the brackets whose pairing depends on the insertion."""
        start, end, size = self._start, self._end, len(self._code)
        found = [at for _, at in self._skeleton.scan.strays if at >= start]
        for opener, closer in self._skeleton.pairs.items():
            if opener < start <= closer or start <= opener < end <= closer:
                found += [opener, closer] if closer < size else [opener]
        return sorted(found)

    def _misaligned_pairs(self, brackets: Sequence[int]) -> list[_Pair]:
        opened: list[int] = []
        pairs: list[_Pair] = []
        for at in brackets:
            if self._byte(at) in PAIRS:
                opened.append(at)
            else:
                pairs.append((opened.pop() if opened else None, at))
        pairs += [(at, None) for at in opened]
        return [each for each in pairs if not self._fits(*each)]

    def _are_same_kind(self, opener: int | None, closer: int | None) -> bool:
        if opener is None or closer is None:
            return False
        return PAIRS[self._byte(opener)] == self._byte(closer)

    def _is_aligned(self, opener: int | None, closer: int | None) -> bool:
        if self._skeleton.language.is_aligned:
            return self._is_in_one_form(opener, closer)
        if opener is None:
            return closer is not None and self._may_be_opened_above(closer)
        if closer is None:
            return self._may_be_closed_below(opener)
        return self._may_be_pair(opener, closer)

    def _is_in_one_form(self, opener: int | None, closer: int | None) -> bool:
        """Where lines line up by column, only an unindented one is sure to be outside brackets."""
        first = -1 if opener is None else self._skeleton.line_of(opener)
        last = len(self._lines) if closer is None else self._skeleton.line_of(closer)
        if opener is None or closer is None:
            is_paired = self._edges.above if opener is None else self._edges.below
        else:
            is_paired = self._are_same_kind(opener, closer)
        # The window may start inside a string, and a closer may have a line of its own.
        body = self._lines[first + 1 : last + 1]
        return is_paired and all(e.indent or e.code.startswith((b'"', *CLOSERS)) for e in body)

    def _may_be_pair(self, opener: int, closer: int) -> bool:
        if not self._are_same_kind(opener, closer):
            return False
        first, last = map(self._skeleton.line_of, (opener, closer))
        if first == last or self._skeleton.is_template:
            return True
        header, level = self._header(opener), self._lines[last].indent
        lead = self._text_before(closer)
        if self._byte(opener) != b"{":
            body = self._lines[first + 1 : last + bool(lead.strip(b")]} "))]
            return self._is_body(opener, header, body) and level >= header.indent
        if lead.strip(b")]} "):
            following = self._lines[last + 1 : last + 2]
            continues = any(each.indent > self._lines[first].indent for each in following)
            is_cut_short = not self._text_after(opener) and (continues or lead.endswith(b";"))
            body = self._lines[first + 1 : last + 1]
            return not is_cut_short and self._is_body(opener, header, body)
        is_level = header.indent <= level and (bool(lead) or level <= self._lines[first].indent)
        return is_level and self._is_body(opener, header, self._lines[first + 1 : last])

    def _may_be_closed_below(self, opener: int) -> bool:
        first = self._skeleton.line_of(opener)
        if not self._edges.below or self._text_after(opener).endswith(b";"):
            return False
        header, body = self._header(opener), self._lines[first + 1 :]
        if self._text_before(opener).endswith(b";") and not header.code.startswith(b"for"):
            return False
        if _FLAT_BLOCK.match(header.code) and self._open_flat_blocks(header.start) <= 0:
            return False
        is_list = self._byte(opener) != b"{" and not _GROUP.match(header.code)
        if is_list and self._count_statements(first, opener) > 1:
            return False
        # A condition is closed before its block opens.
        if is_list and _CONDITION.match(self._lines[first].code):
            return False
        return self._is_body(opener, header, body)

    def _may_be_opened_above(self, closer: int) -> bool:
        last = self._skeleton.line_of(closer)
        line, above, lead = self._lines[last], self._lines[:last], self._text_before(closer)
        is_brace = self._byte(closer) == b"}"
        if self._byte(closer) not in CLOSERS:
            return False
        if is_brace and self._is_named_end(closer):
            return self._open_flat_blocks() < 0
        if not self._edges.above:
            return False
        if is_brace and self._skeleton.is_template:
            return True
        earlier = max((at for _, at in self._skeleton.scan.strays if at < closer), default=0)
        own = (each for each in above if each.inside is None and each.start >= earlier)
        if not is_brace and self._has_braces and any(each.code.endswith(b";") for each in own):
            return False
        if lead.strip(b")]} "):
            if not line.indent or (above and _is_new_statement(above[-1], line)):
                return False
            if is_brace and lead.endswith(b";"):
                return False
            following = self._lines[last + 1 : last + 2]
            has_ended = line.code.endswith(b",") or not _INCOMPLETE_LINE.search(line.code)
            if has_ended and any(
                e.indent >= line.indent and _ITEM.match(e.code) for e in following
            ):
                return False
        least = line.indent + (is_brace and not lead)
        return all(each.indent >= least for each in above)

    def _is_body(self, opener: int, header: Line, body: Sequence[Line]) -> bool:
        is_brace = self._byte(opener) == b"{"
        is_list = self._has_braces and not is_brace and not header.code.startswith(b"for")
        if is_list and any(each.inside == opener and each.code[-1:] == b";" for each in body[:-1]):
            return False
        if is_brace and (self._skeleton.is_template or _FLAT_BLOCK.match(header.code)):
            return True
        return all(each.indent + self._may_be_level(each, opener) > header.indent for each in body)

    def _may_be_level(self, line: Line, opener: int) -> bool:
        is_inner_end = line.code.startswith(CLOSERS) and line.inside != opener
        above = self._lines[self._skeleton.line_of(line.start) - 1]
        is_lambda = line.code == b"{" and above.code.endswith(b"=>")
        return is_inner_end or is_lambda or line.code.startswith((b"case ", b"default"))

    def _count_statements(self, after: int, inside: int | None) -> int:
        lines = self._lines[after:]
        return sum(
            line.inside == inside and _is_new_statement(above, line)
            for above, line in pairwise(lines)
        )

    def _header(self, opener: int) -> Line:
        """Return the least indented line of the statement that leads up to `opener`."""
        skeleton, at = self._skeleton, self._skeleton.line_of(opener)
        header = self._lines[at]
        if at and header.code == b"{" and _FLAT_BLOCK.match(self._lines[at - 1].code):
            return self._lines[at - 1]
        for _ in range(_LONGEST_HEADER_LINES):
            line = self._lines[at]
            header = line if line.indent < header.indent else header
            if line.inside is not None and skeleton.pairs[line.inside] < opener:
                at = skeleton.line_of(line.inside)
            elif at == 0 and self._edges.above and not line.code.startswith(CLOSERS):
                return header._replace(indent=-1) if header.indent else header
            elif at == 0 or self._ends_before(self._lines[at - 1], line):
                break
            else:
                at -= 1
        return header

    def _ends_before(self, above: Line, line: Line) -> bool:
        if above.code.endswith(_ENDS_STATEMENT):
            return True
        return not self._has_braces and (
            above.code.endswith((b":", b"|")) or _is_new_statement(above, line)
        )

    def _holds_a_list(self, line: Line) -> bool:
        return line.inside is not None and self._byte(line.inside) != b"{"

    def _is_named_end(self, closer: int) -> bool:
        return self._code.startswith(_NAMED_END, closer - 1)

    def _open_flat_blocks(self, start: int = 0) -> int:
        lines = (each.code for each in self._lines if each.start >= start)
        starts = sum(bool(_FLAT_BLOCK.match(each)) and each[-1:] != b";" for each in lines)
        return starts - self._code.count(_NAMED_END, start)

    def _byte(self, at: int) -> bytes:
        return self._code[at : at + 1]

    def _text_before(self, at: int) -> bytes:
        return self._code[self._code.rfind(b"\n", 0, at) + 1 : at].strip()

    def _text_after(self, at: int) -> bytes:
        return self._code[at + 1 :].partition(b"\n")[0].strip()


def _is_new_statement(above: Line, line: Line) -> bool:
    return not _INCOMPLETE_LINE.search(above.code) and bool(_STARTS_STATEMENT.match(line.code))
