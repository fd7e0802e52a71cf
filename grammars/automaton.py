"""A pushdown automaton over bytes: which brackets, strings and comments are open.

Each open region is a frame with one regular expression for all that matters inside it, so a scan
jumps from delimiter to delimiter. A scan may resume at any line start from the stack alone.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from ghostfill.grammars.language import PAIRS, Kind, Language, Region
from ghostfill.grammars.text import line_end

_ANY_CLOSER = b"[" + re.escape(b"".join(PAIRS.values())) + b"]"
_LOOKBEHIND_BYTES = 80
_BLOCK_BYTES = 8192
# Broken text can nest without limit, and a search of the whole stack would then be quadratic.
_RECOVERY_DEPTH = 8
# No real code nests deeper, and every later step copies the stack.
_DEEPEST = 500
_TOP_LEVEL = Region(Kind.CODE)
_BRANCH = Region(Kind.BRANCH, may_stay_open=True)
_DIRECTIVE = rb"(?m:^)[ \t]*#[ \t]*(?:if|el(?:se|if)|endif)"


@dataclass(frozen=True)
class Frame:
    region: Region
    close: bytes | None
    # Where it opened, in the text of the scan that found it.
    at: int = field(default=0, compare=False)

    def is_closed_by(self, closer: bytes) -> bool:
        return self.region.holds_code and self.close == b"\\" + closer


Stack = tuple[Frame, ...]


@dataclass(frozen=True)
class Scan:
    stack: Stack
    # Frames cut short: a string by the end of its line, a bracket by an outer closer.
    abandoned: Stack
    # Closers that closed nothing, each with its offset.
    strays: tuple[tuple[bytes, int], ...]

    @property
    def faults(self) -> int:
        return len(self.abandoned) + len(self.strays)


def in_code(stack: Stack) -> bool:
    return not stack or stack[-1].region.holds_code


def scan(
    language: Language, stack: Stack, text: bytes, closed: list[tuple[Frame, int]] | None = None
) -> Scan:
    """Run `text`, which starts at a line start, from the state `stack`.

    `closed` is given each frame that ends as it should, with the offset of its end.
    """
    frames = list(stack)
    abandoned: list[Frame] = []
    strays: list[tuple[bytes, int]] = []
    # Here-documents that were announced on this line, which ends at `line_break`.
    announced: list[Frame] = []
    position = line_break = 0
    while True:
        region, close = (frames[-1].region, frames[-1].close) if frames else (_TOP_LEVEL, None)
        pattern, inner = _rules(language, region, close)
        match = pattern.search(text, position)
        if announced and line_break < (match.start() + 1 if match else len(text)):
            # A line comment is over, too.
            frames[len(frames) - (region.kind is Kind.COMMENT) :] = reversed(announced)
            announced, position = [], line_break + 1
            continue
        if match is None:
            return Scan(tuple(frames), tuple(abandoned), tuple(strays))
        position = match.end()
        rule = match.lastgroup or "skip"
        if rule == "close":
            ended = frames.pop()
            if closed is not None:
                closed.append((ended, position))
        elif rule in inner:
            if region.holds_code and not _may_open(inner[rule], text, match.start()):
                position = match.start() + 1
            elif inner[rule].starts_below:
                announced.append(_open(inner[rule], text, match.start()))
                line_break = line_end(text, position)
            else:
                frames.append(_open(inner[rule], text, match.start()))
        elif rule == "newline":
            position = match.start()  # the frame below may end here too
            ended = frames.pop()
            if not ended.region.may_stay_open:
                abandoned.append(ended)
            elif closed is not None:
                closed.append((ended, position))
        elif rule == "becomes" and region.becomes:
            successor = language.regions[region.becomes[1]]
            frames[-1] = Frame(successor, successor.close, frames[-1].at)
        elif rule == "directive":
            _follow_directive(frames, match.group(), abandoned)
        elif rule == "stray" and not close_outer(frames, match.group(), abandoned):
            strays.append((match.group(), match.start()))


def scan_lines(language: Language, stack: Stack, text: bytes) -> tuple[Stack, int]:
    """The last state and the number of faults. In blocks, so that an edit costs one block."""
    start = faults = 0
    while start < len(text):
        end = line_end(text, start + _BLOCK_BYTES) + 1
        block = _remembered_scan(language, stack, text[start:end])
        stack, faults, start = block.stack[-_DEEPEST:], faults + block.faults, end
    return stack, faults


_remembered_scan = lru_cache(maxsize=512)(scan)


def is_balanced(language: Language, text: bytes) -> bool:
    stack, faults = scan_lines(language, (), text)
    return not faults and all(frame.region.may_stay_open for frame in stack)


def close_outer(frames: list[Frame], closer: bytes, abandoned: list[Frame]) -> bool:
    """Pop the innermost frame that `closer` closes, abandoning the brackets inside it."""
    for index in range(len(frames) - 1, max(len(frames) - _RECOVERY_DEPTH, 0) - 1, -1):
        if frames[index].is_closed_by(closer):
            abandoned += frames[index + 1 :]
            del frames[index:]
            return True
        if frames[index].region.kind is not Kind.BRACKET:
            return frames[index].region.kind is Kind.BRANCH and closer == b"}"
    return False


def _follow_directive(frames: list[Frame], directive: bytes, abandoned: list[Frame]) -> None:
    """Only the first branch of a conditional counts; the braces of the others stay inside them."""
    branches = [index for index, frame in enumerate(frames) if frame.region is _BRANCH]
    is_start = b"e" not in directive
    if branches and not is_start:
        abandoned += [each for each in frames[branches[-1] + 1 :] if not each.is_closed_by(b"}")]
        del frames[branches[-1] :]
    # A conditional nested in a branch gets a frame too, for its `#endif` to end.
    if b"el" in directive or (is_start and branches):
        frames.append(Frame(_BRANCH, None))


def _may_open(region: Region, text: bytes, start: int) -> bool:
    if region.after is None:
        return True
    before = text[max(start - _LOOKBEHIND_BYTES, 0) : start].rpartition(b"\n")[2]
    return region.after.search(before) is not None


def _open(region: Region, text: bytes, start: int) -> Frame:
    if region.open and region.open.groups and region.close:
        opener = region.open.match(text, start)
        assert opener is not None
        delimiter = opener.group(opener.lastindex or 0)
        return Frame(region, region.close.replace(rb"\1", re.escape(delimiter)), start)
    return Frame(region, region.close, start)


@lru_cache(maxsize=512)
def _rules(
    language: Language, region: Region, close: bytes | None
) -> tuple[re.Pattern[bytes], dict[str, Region]]:
    """The pattern to search for inside a frame, and the region that each of its groups opens."""
    names = language.code if region.holds_code else region.contains
    inner = {f"open{number}": language.regions[name] for number, name in enumerate(names)}
    rules = {
        "skip": region.skip or (language.skip if region.holds_code else None),
        "close": close,
        "becomes": region.becomes[0] if region.becomes else None,
        "directive": _DIRECTIVE if language.has_preprocessor and region.holds_code else None,
        **{rule: each.open.pattern for rule, each in inner.items() if each.open},
        "stray": _ANY_CLOSER if region.holds_code else region.stray,
        "newline": None if region.multiline else b"\n",
    }
    groups = (b"(?P<%b>%b)" % (rule.encode(), text) for rule, text in rules.items() if text)
    return re.compile(b"|".join(groups)), inner
