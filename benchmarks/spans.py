"""Cutting spans out of real files. tree-sitter, not our automaton, says where the brackets are."""

import random
from dataclasses import dataclass

from ghostfill.grammars.parsing.trees import Parsed

_CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}"}
_QUOTES = (b'"', b"'", b"`")
_LONGEST_SPAN = 160
# The lines that tabby-agent and llama.vim send, above and below the cursor.
_WINDOWS = ((20, 20), (256, 64))


@dataclass(frozen=True)
class Span:
    prefix: bytes
    text: bytes
    suffix: bytes
    replaces: int
    # Offsets in the text of its code brackets and quotes, and of the other tokens of code.
    marks: list[int]
    tokens: list[int]


class Cutter:
    def __init__(self, parsed: Parsed, rng: random.Random) -> None:
        self._source, self._rng = parsed.written, rng
        self._tokens, self._marks, self._pairs = [], [], []
        opened = []
        pending = [parsed.tree.root_node]
        while pending:
            node = pending.pop()
            pending += reversed(node.children)
            start, end = node.byte_range
            text, is_token = self._source[start:end], not node.children and not node.is_named
            if any(kind in node.type for kind in ("comment", "string", "heredoc", "jsx_element")):
                self._pairs.append((start, end - 1))
            if not is_token or not text:
                continue
            if text in _QUOTES and node.parent.type not in ("lifetime", "label"):
                self._marks.append(start)
            elif text[-1:] in _CLOSERS:
                opened.append(end - 1)
                # Without its brace, `${a}` is a string's own text, and no fault.
                self._marks += [end - 1] * (text not in (b"${", b"#{", b"#["))
            elif text[:1] in _CLOSERS.values() and opened and node.parent.type != "case_item":
                self._pairs.append((opened.pop(), start))
                self._marks.append(start)
            elif text in (b",", b"=", b";") and node.parent.type != "expansion":
                self._tokens.append(end)

    def whole(self) -> Span:
        start = self._boundary(self._rng.randrange(len(self._source)))
        end = self._boundary(start + self._rng.randint(1, _LONGEST_SPAN))
        return self._span(0, start, end, self._source[end:])

    def auto_closed(self) -> Span | None:
        """The rest of a line, where the editor has closed the brackets that are open on it."""
        source = self._source
        start = self._boundary(self._rng.randrange(len(source)))
        first, end = source.rfind(b"\n", 0, start) + 1, (source + b"\n").index(b"\n", start)
        ends = sorted(close for at, close in self._pairs if first <= at < start <= close < end)
        closers = b"".join(source[at : at + 1] for at in dict.fromkeys(ends))
        if not closers or closers.strip(b")]}\"'`"):
            return None
        return self._span(0, start, end, closers + source[end:], replaces=len(closers))

    def windowed(self) -> Span | None:
        """None where the span closes what was opened out of sight: that may be refused."""
        span, (above, below) = self.whole(), self._rng.choice(_WINDOWS)
        start, end = len(span.prefix), len(span.prefix) + len(span.text)
        top = start - len(b"\n".join(span.prefix.split(b"\n")[-above:]))
        if any(at < top and start <= close < end for at, close in self._pairs):
            return None
        return self._span(top, start, end, b"\n".join(span.suffix.split(b"\n")[:below]))

    def _span(self, top: int, start: int, end: int, suffix: bytes, replaces: int = 0) -> Span:
        marks, tokens = (
            [at - start for at in offsets if start <= at < end]
            for offsets in (self._marks, self._tokens)
        )
        source = self._source
        return Span(source[top:start], source[start:end], suffix, replaces, marks, tokens)

    def _boundary(self, offset: int) -> int:
        while offset < len(self._source) and self._source[offset] & 0xC0 == 0x80:
            offset += 1
        return min(offset, len(self._source))


def mutated(span: Span, quote: bytes, rng: random.Random) -> bytes | None:
    """The span with one code bracket or quote added, dropped or swapped."""
    brackets = [*_CLOSERS, *_CLOSERS.values()]
    text, kind = span.text, rng.choice(["add", "drop", "swap"])
    if kind == "add" and span.tokens:
        at = rng.choice(span.tokens)
        return text[:at] + rng.choice([*brackets, quote]) + text[at:]
    if kind == "add" or not span.marks:
        return None
    at = rng.choice(span.marks)
    old = text[at : at + 1]
    others = [each for each in (brackets if old in brackets else _QUOTES[:2]) if each != old]
    return text[:at] + (rng.choice(others) if kind == "swap" else b"") + text[at + 1 :]
