"""This pushdown automaton over bytes tracks which brackets, strings and comments are open.

Each open region is a stack frame, with one regex for all the delimiters valid inside it, so a scan
jumps from delimiter to delimiter. A scan may resume at any line start from the stack alone.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from ghostfill.grammars.language import PAIRS, Kind, Language, Region
from ghostfill.grammars.text import line_end

_ANY_CLOSER = b"[" + re.escape(b"".join(PAIRS.values())) + b"]"
_LOOKBEHIND_BYTES = 80
_BLOCK_BYTES = 8192
# Broken text can nest without limit, and a search of the whole stack would then be quadratic.
_RECOVERY_DEPTH = 8
# No real code nests deeper, and every later step copies the stack.
_MAX_DEPTH = 500
_TOP_LEVEL = Region(Kind.CODE)
_BRANCH = Region(Kind.BRANCH, may_stay_open=True)
# The test for C++ around each half of `extern "C" { ... }`.
_GUARD = rb"if(?:def| +defined)?[ \t(]+__cplusplus\)?(?=[ \t]*+(?:\n|/|\|\|))"
_DIRECTIVE = rb"(?m:^)[ \t]*+#[ \t]*+(?:%b|if|el(?:se|if)|endif)" % _GUARD


@dataclass(frozen=True)
class Frame:
    region: Region
    close: bytes | None
    # The opener's offset in the text that was being scanned when the frame was pushed.
    at: int = field(default=0, compare=False)

    def is_closed_by(self, closer: bytes) -> bool:
        return self.region.holds_code and self.close == b"\\" + closer


Stack = tuple[Frame, ...]


class Step(NamedTuple):
    """A delimiter that a scan has passed, with the stack's depth and top frame after it."""

    start: int
    end: int
    depth: int
    frame: Frame | None = None


@dataclass(frozen=True)
class Scan:
    stack: Stack
    # Frames left unclosed: a string ended by a newline, or a bracket ended by an outer closer.
    abandoned: Stack
    # Unmatched closers, each with its offset.
    strays: tuple[tuple[bytes, int], ...]

    @property
    def faults(self) -> int:
        return len(self.abandoned) + len(self.strays)


def in_code(stack: Stack) -> bool:
    return not stack or stack[-1].region.holds_code


def scan(
    language: Language,
    stack: Stack,
    text: bytes,
    closed: list[tuple[Frame, int]] | None = None,
    steps: list[Step] | None = None,
) -> Scan:
    """Scan `text`, which must begin at a line start, from the state `stack`.

    Each properly closed frame is appended to `closed`, with its end offset, and each delimiter
    to `steps`.
    """
    frames = list(stack)
    abandoned: list[Frame] = []
    strays: list[tuple[bytes, int]] = []
    # Here-documents opened on the current line. Their bodies start after `line_break`.
    pending_heredocs: list[Frame] = []
    position = line_break = 0
    # The depth of each open `#if` branch. Only a directive ends one.
    branches = [depth for depth, frame in enumerate(stack) if frame.region is _BRANCH]
    while True:
        region, close = (frames[-1].region, frames[-1].close) if frames else (_TOP_LEVEL, None)
        pattern, inner = _rules(language, region, close)
        match = pattern.search(text, position)
        if pending_heredocs and line_break < (match.start() + 1 if match else len(text)):
            # The newline also ends a line comment.
            frames[len(frames) - (region.kind is Kind.COMMENT) :] = reversed(pending_heredocs)
            pending_heredocs, position = [], line_break + 1
            if steps is not None:
                steps.append(Step(position, position, len(frames), frames[-1]))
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
                pending_heredocs.append(_open(inner[rule], text, match.start()))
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
            _follow_directive(frames, branches, match.group(), abandoned)
        elif rule == "stray" and not close_outer(frames, match.group(), abandoned):
            strays.append((match.group(), match.start()))
        if steps is not None:
            steps.append(Step(match.start(), position, len(frames), *frames[-1:]))


def scan_lines(language: Language, stack: Stack, text: bytes) -> tuple[Stack, int]:
    """Return the final stack and fault count. Blocks are cached, so rescans skip unchanged ones."""
    start = faults = 0
    while start < len(text):
        end = line_end(text, start + _BLOCK_BYTES) + 1
        is_short = end - start <= 4 * _BLOCK_BYTES
        block = (_cached_scan if is_short else scan)(language, stack, text[start:end])
        stack, faults, start = block.stack[-_MAX_DEPTH:], faults + block.faults, end
    return stack, faults


_cached_scan = lru_cache(maxsize=512)(scan)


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


def _follow_directive(
    frames: list[Frame], branches: list[int], directive: bytes, abandoned: list[Frame]
) -> None:
    """Track `#if` branches. Only the first one's braces count, as the others may repeat them."""
    is_start = directive.lstrip(b"# \t").startswith(b"if")
    if branches and not is_start:
        depth = branches.pop()
        abandoned += [each for each in frames[depth + 1 :] if not each.is_closed_by(b"}")]
        del frames[depth:]
    # A conditional nested in a branch needs its own frame for its `#endif` to pop.
    if b"el" in directive or (is_start and branches) or b"__cplusplus" in directive:
        branches.append(len(frames))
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
    """Return the regex to search for inside a frame, and the region that each group opens."""
    names = language.code if region.holds_code else region.contains
    inner = {f"open{number}": language.regions[name] for number, name in enumerate(names)}
    in_code_stray = b"|".join(filter(None, (_ANY_CLOSER, language.stray)))
    rules = {
        "skip": region.skip or (language.skip if region.holds_code else None),
        "close": close,
        "becomes": region.becomes[0] if region.becomes else None,
        "directive": _DIRECTIVE if language.has_preprocessor and region.holds_code else None,
        **{rule: each.open.pattern for rule, each in inner.items() if each.open},
        "stray": in_code_stray if region.holds_code else region.stray,
        "newline": None if region.multiline else b"\n",
    }
    groups = (b"(?P<%b>%b)" % (rule.encode(), text) for rule, text in rules.items() if text)
    return re.compile(b"|".join(groups)), inner
