"""Masking the literals in a run of lines that starts outside any of them."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from ghostfill.grammars.automaton import Frame, Step, scan
from ghostfill.grammars.language import Language, Markup, RegionKind

MASK = "•"
_FILLED = re.compile(r"\S.*")
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
# A number of six characters, six digits in a name, or a list of eight numbers, as a key may be.
_LONG_NUMBER = re.compile(
    r"\b(?:\d\w*+, *){7,}\d\w*+|\b(?=\d(?:\w|[.']\d){5})\d\w*+(?:[.']\d\w*+)*+|\d{6,}"
)
_ORPHAN = re.compile(r"\*/(?![*/])|</[\w>]|^=end\b", re.MULTILINE)
_WORD_AFTER_QUOTE = re.compile(r"(?<=[\"'`])\w.*")


class Literal(NamedTuple):
    start: int
    end: int
    frame: Frame


@dataclass
class Block:
    # As long as the text, with the same line ends.
    masked: str = ""
    # Strings that a line end cut off, and those that rightly span lines.
    unclosed: list[Literal] = field(default_factory=list)
    multiline: list[Literal] = field(default_factory=list)
    # The one that the text ends in.
    open: Literal | None = None
    # Whether its code has the end of a literal without a start; or a word that may be one.
    has_orphan: bool = False
    may_have_orphan: bool = False


def hide(text: str) -> str:
    """Only line ends and indentation stay."""
    return _FILLED.sub(lambda found: MASK * len(found[0]), text)


def hide_spans(text: str, spans: list[tuple[int, int]]) -> str:
    parts: list[str] = []
    at = 0
    for start, end in sorted(spans):
        if end > at:
            parts += text[at:start], hide(text[max(start, at) : end])
            at = end
    return "".join(parts) + text[at:]


@lru_cache(maxsize=2048)
def read_block(language: Language, text: str, starts_in: str | None) -> Block:
    """`text` ends with a line feed. `starts_in` names the region that a whole file starts in."""
    region = language.regions[starts_in] if starts_in else None
    stack = (Frame(region, region.close),) if region else ()
    steps = [Step(0, 0, len(stack), *stack)]
    # One byte for each character, so that the scan's offsets are the text's.
    scan(language, stack, _NON_ASCII.sub("x", text).encode(), steps=steps)
    block = Block()
    hidden = [*_hidden_spans(text, steps), *_note_literals(block, language, text, steps)]
    masked = hide_spans(text, hidden)
    block.masked = _LONG_NUMBER.sub(lambda found: hide(found[0]), masked)
    return block


def _hidden_spans(text: str, steps: list[Step]) -> list[tuple[int, int]]:
    """All that is inside a string or a comment, with any code in it, and an element's text."""
    spans: list[tuple[int, int]] = []
    # The depth of the outermost string or comment, or zero outside them.
    literal_depth = depth = 0
    for step, following in zip(steps, [*steps[1:], Step(len(text), len(text), 0)], strict=True):
        was_inside, region = bool(literal_depth), step.frame and step.frame.region
        if step.depth < literal_depth:
            literal_depth = 0
        if not literal_depth and region and not (region.holds_code or region.markup):
            literal_depth = min(step.depth, depth + 1)
        depth = step.depth
        if was_inside and literal_depth:
            spans[-1] = spans[-1][0], following.start
            continue
        if was_inside and (tail := text[step.start : step.end].strip().partition(" ")[2]):
            # Ruby's `=end` takes the rest of its line along.
            spans.append((text.rindex(tail, step.start, step.end), step.end))
        if literal_depth or (region and region.markup is Markup.TEXT):
            spans.append((step.end, following.start))
    return spans


def _note_literals(
    block: Block, language: Language, text: str, steps: list[Step]
) -> list[tuple[int, int]]:
    """Notes the outermost literals that may be misread. Returns the spans that look so."""
    suspect: list[tuple[int, int]] = []
    code: list[str] = []
    opened: Step | None = None
    depth = code_start = 0
    for step in steps:
        if opened and opened.frame and step.depth < opened.depth:
            literal = Literal(opened.start, step.end, opened.frame)
            if step.start == step.end and not opened.frame.region.may_stay_open:
                block.unclosed.append(literal)
            elif text.find("\n", opened.start, step.end) >= 0:
                block.multiline.append(literal)
            # A word straight after a closing quote means that the quote really opens a string.
            if opened.frame.region.kind is RegionKind.STRING and (
                word := _WORD_AFTER_QUOTE.match(text, step.end)
            ):
                suspect.append(word.span())
            opened, code_start = None, step.end
        if not opened and step.frame and not step.frame.region.holds_code:
            opened = step._replace(depth=min(step.depth, depth + 1))
            code.append(text[code_start : step.start])
        depth = step.depth
    if opened and opened.frame:
        block.open = Literal(opened.start, len(text), opened.frame)
    else:
        code.append(text[code_start:])
    # A quote stands for each literal.
    outside = '"'.join(code)
    block.has_orphan = bool(_ORPHAN.search(outside))
    block.may_have_orphan = bool(language.literal_end and language.literal_end.search(outside))
    return suspect
