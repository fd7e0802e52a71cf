"""This pushdown automaton over bytes tracks which brackets, strings and comments are open.

Each open region is a stack frame, with one regex for all the delimiters valid inside it, so a scan
jumps from delimiter to delimiter. A scan may resume at any line start from the stack alone.
"""

import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from ghostfill.grammars.language import PAIRS, VOID_TAGS, Language, Markup, Region, RegionKind
from ghostfill.grammars.text.utf8 import line_end

_ANY_CLOSER = b"[" + re.escape(b"".join(PAIRS.values())) + b"]"
LOOKBEHIND_BYTES = 80
_BLOCK_BYTES = 8192
# Broken text can nest without limit, and a search of the whole stack would then be quadratic.
_RECOVERY_DEPTH, _TAG_RECOVERY_DEPTH = 8, 40
# No real code nests deeper, and every later step copies the stack.
_MAX_DEPTH = 500
_TAG_NAME = re.compile(rb"</?[ \t]*([\w.:$-]{0,80})")
_TOP_LEVEL = Region(RegionKind.CODE)
_BRANCH = Region(RegionKind.BRANCH, may_stay_open=True)
# The test for C++ around each half of `extern "C" { ... }`.
_GUARD = rb"if(?:def| +defined)?[ \t(]+__cplusplus\)?(?=[ \t]*+(?:\n|/|\|\|))"
_DIRECTIVE = rb"(?m:^)[ \t]*+#[ \t]*+(?:%b|if|el(?:se|if)|endif)" % _GUARD


@dataclass(frozen=True)
class Frame:
    region: Region
    close: bytes | None
    # The opener's offset, which is its identity. Equal frames scan alike, wherever they opened.
    at: int = field(default=0, compare=False)
    # A tag's name, or the delimiter that the opener chose.
    name: bytes = b""

    def is_closed_by(self, closer: bytes) -> bool:
        if self.region.markup is Markup.TEXT:
            return closer.startswith(b"</") and _tag_name(closer, 0).lower() == self.name.lower()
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
    # The offsets of those that may be plain text, as in `2)`.
    free: tuple[int, ...] = ()
    # Where a scan that was told to stop early may resume.
    end: int = field(default=0, compare=False)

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
    *,
    span: tuple[int, int] | None = None,
    origin: int = 0,
) -> Scan:
    """Scan `text`, which must begin at a line start, from the state `stack`.

    Each properly closed frame is appended to `closed`, with its end offset, and each delimiter
    to `steps`. With `span`, only the delimiters that start in it are read, and the text around it
    is their context. `origin` is added to the offsets of frames and strays.
    """
    frames = list(stack)
    abandoned: list[Frame] = []
    strays: list[tuple[bytes, int]] = []
    # Here-documents opened on the current line. Their bodies start after `line_break`.
    pending_heredocs: list[Frame] = []
    free: list[int] = []
    (position, limit), line_break = span or (0, len(text) + 1), 0
    # The depth of each open `#if` branch. Only a directive ends one.
    branches = [depth for depth, frame in enumerate(stack) if frame.region is _BRANCH]
    while True:
        region, close = (frames[-1].region, frames[-1].close) if frames else (_TOP_LEVEL, None)
        pattern, inner = _rules(language, region, close)
        match = pattern.search(text, position)
        if pending_heredocs and line_break < (match.start() + 1 if match else len(text)):
            # The newline also ends a line comment.
            frames[len(frames) - (region.kind is RegionKind.COMMENT) :] = reversed(pending_heredocs)
            pending_heredocs, position = [], line_break + 1
            if steps is not None:
                steps.append(Step(position, position, len(frames), frames[-1]))
            continue
        if match is None or (match.start() >= limit and not pending_heredocs):
            end = len(text) if pending_heredocs else max(position, limit)
            return Scan(tuple(frames), tuple(abandoned), tuple(strays), tuple(free), end)
        position = match.end()
        rule = match.lastgroup or "skip"
        if (
            rule == "close"
            and region.markup is Markup.TEXT
            and not frames[-1].is_closed_by(match[0])
        ):
            if not close_outer(frames, match[0], abandoned):
                strays.append((match[0], origin + match.start()))
                # In JSX, the code that follows would otherwise be read as text.
                del frames[len(frames) - (not region.holds_code) :]
        elif rule == "close":
            ended = frames.pop()
            if closed is not None:
                closed.append((ended, position))
        elif rule in inner:
            if region.holds_code and not _may_open(inner[rule], text, match.start()):
                position = match.start() + 1
            elif inner[rule].starts_below:
                pending_heredocs.append(_open(inner[rule], text, match.start(), origin))
                line_break = line_end(text, position)
            else:
                frames.append(_open(inner[rule], text, match.start(), origin))
        elif rule in ("newline", "exit"):
            position = match.start()  # the frame below may end here too
            ended = frames.pop()
            if not ended.region.may_stay_open:
                abandoned.append(ended)
            elif closed is not None:
                closed.append((ended, position))
        elif rule == "becomes" and region.becomes:
            successor, ended = language.regions[region.becomes[1]], frames.pop()
            # `<Link>` is a component, unlike `<link>` and `<LINK>`.
            is_void = ended.name.lower() in VOID_TAGS and not ended.name.istitle()
            if not (region.has_void_tags and is_void):
                frames.append(replace(ended, region=successor, close=successor.close))
        elif rule == "directive":
            _follow_directive(frames, branches, match.group(), abandoned)
        elif rule == "stray" and not close_outer(frames, match.group(), abandoned):
            strays.append((match.group(), origin + match.start()))
            if (region if frames else language).has_free_text and len(match[0]) == 1:
                free.append(origin + match.start())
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
    is_tag = closer.startswith(b"</")
    depth = _TAG_RECOVERY_DEPTH if is_tag else _RECOVERY_DEPTH
    for index in range(len(frames) - 1, max(len(frames) - depth, 0) - 1, -1):
        if frames[index].is_closed_by(closer):
            abandoned += frames[index + 1 :]
            del frames[index:]
            return True
        region = frames[index].region
        if region.kind is not RegionKind.BRACKET and not (is_tag and region.markup is Markup.TEXT):
            return region.kind is RegionKind.BRANCH and closer == b"}"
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
    before = text[max(start - LOOKBEHIND_BYTES, 0) : start].rpartition(b"\n")[2]
    return region.after.search(before) is not None


def _open(region: Region, text: bytes, start: int, origin: int) -> Frame:
    if region.markup is Markup.TAG:
        return Frame(region, region.close, origin + start, _tag_name(text, start))
    if region.open and region.open.groups and region.close:
        opener = region.open.match(text, start)
        assert opener is not None
        name = opener.group(opener.lastindex or 0)
        return Frame(region, region.close.replace(rb"\1", re.escape(name)), origin + start, name)
    return Frame(region, region.close, origin + start)


def _tag_name(text: bytes, start: int) -> bytes:
    found = _TAG_NAME.match(text, start)
    return found[1] if found else b""


@lru_cache(maxsize=512)
def _rules(
    language: Language, region: Region, close: bytes | None
) -> tuple[re.Pattern[bytes], dict[str, Region]]:
    """Return the regex to search for inside a frame, and the region that each group opens."""
    # Embedded code lists its own regions, and follows none of the host's rules.
    is_host_code = region.holds_code and not region.contains
    names = language.code if is_host_code else region.contains
    inner = {f"open{number}": language.regions[name] for number, name in enumerate(names)}
    in_code_stray = b"|".join(filter(None, (_ANY_CLOSER, language.stray if is_host_code else None)))
    rules = {
        "exit": region.exit,
        "skip": region.skip or (language.skip if is_host_code else None),
        "close": close,
        "becomes": region.becomes[0] if region.becomes else None,
        "directive": _DIRECTIVE if language.has_preprocessor and region.holds_code else None,
        **{rule: each.open.pattern for rule, each in inner.items() if each.open},
        "stray": in_code_stray if region.holds_code else region.stray,
        "newline": None if region.multiline else b"\n",
    }
    groups = (b"(?P<%b>%b)" % (rule.encode(), text) for rule, text in rules.items() if text)
    return re.compile(b"|".join(groups)), inner
