"""Cutting spans out of real files. tree-sitter or Pygments, never our automaton, reads them."""

import random
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

from pygments.lexer import Lexer
from pygments.token import Comment, Generic, Literal, Name, Other, Punctuation, String, Text

from ghostfill.grammars.parsing.trees import Parsed

_CLOSERS = {b"(": b")", b"[": b"]", b"{": b"}"}
_QUOTES = (b'"', b"'", b"`")
_PUNCTUATION = re.compile(rb"[()\[\]{},=;]")
_PROSE_LEXERS = ("HTML", "XML", "Markdown")
_TAG = re.compile(rb"""<(/?)([A-Za-z][\w.:-]*+)(?:=>|"[^"]*+"|[^<>"])*+>""")
_FENCED = re.compile(rb"(?ms)^ *```.*?^ *```")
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


@dataclass(frozen=True)
class Reading:
    """Offsets in a file. A pair is the first byte of an opener and the last of its closer."""

    source: bytes
    # Only a file that is read without errors can say which of its brackets are code.
    is_clean: bool
    marks: list[int]
    tokens: list[int]
    pairs: list[tuple[int, int]]


def read_tree(parsed: Parsed) -> Reading:
    source, marks, tokens, pairs, opened = parsed.written, [], [], [], []
    pending = [parsed.tree.root_node]
    while pending:
        node = pending.pop()
        pending += reversed(node.children)
        start, end = node.byte_range
        text, is_token = source[start:end], not node.children and not node.is_named
        if any(kind in node.type for kind in ("comment", "string", "heredoc", "jsx_element")):
            pairs.append((start, end - 1))
        if not is_token or not text:
            continue
        if text in _QUOTES and node.parent.type not in ("lifetime", "label"):
            marks.append(start)
        elif text[-1:] in _CLOSERS:
            opened.append(end - 1)
            # Without its brace, `${a}` is a string's own text, and no fault.
            marks += [end - 1] * (text not in (b"${", b"#{", b"#["))
        elif text[:1] in _CLOSERS.values() and opened and node.parent.type != "case_item":
            pairs.append((opened.pop(), start))
            marks.append(start)
        elif text in (b",", b"=", b";") and node.parent.type != "expansion":
            tokens.append(end)
    return Reading(source, not parsed.errors(), marks, tokens, pairs)


def read_tokens(source: bytes, lexer: Lexer) -> Reading:
    """Any bracket outside a string or a comment pairs up, but only those in code are marks."""
    marks, tokens, pairs, opened, is_clean = [], [], [], [], True
    has_prose, end = lexer.name in _PROSE_LEXERS, 0
    # Latin-1 keeps every offset. Some lexers miscount them in embedded code, so lengths are summed.
    lexed = lexer.get_tokens_unprocessed(source.decode("latin-1"))
    for role, run in groupby(lexed, lambda each: _role(each[1], has_prose)):
        start, end = end, end + sum(len(value) for _, _, value in run)
        text = source[start:end]
        if role in (String, Comment):
            pairs.append((start, start + len(text.rstrip()) - 1))
            if role is String and text[:1] in _QUOTES and text[1:].endswith(text[:1]):
                marks += [start, end - 1]
            continue
        for found in _PUNCTUATION.finditer(source, start, end):
            at, is_code = found.start(), role is Punctuation
            if found[0] in _CLOSERS:
                opened.append(at)
            elif found[0] not in _CLOSERS.values():
                tokens += [at + 1] * is_code
            elif opened and _CLOSERS[source[opened[-1] : opened[-1] + 1]] == found[0]:
                pairs.append((opened.pop(), at))
                marks += pairs[-1] * is_code
            else:
                is_clean = False
    pairs += _elements(source) if has_prose else []
    return Reading(source, is_clean and not opened and end == len(source), marks, tokens, pairs)


def _role(kind: tuple[str, ...], has_prose: bool) -> tuple[str, ...]:
    """`Punctuation` stands for all code, and `Text` for prose and for YAML's plain values."""
    if kind in String.Interpol or kind in Comment.Preproc:
        return Text
    if kind in String or kind in Comment:
        return String if kind in String else Comment
    is_prose = has_prose and (kind in Text or kind in Generic or kind in Other)
    return Text if is_prose or kind in Literal.Scalar or kind in Name.Constant else Punctuation


def _elements(source: bytes) -> list[tuple[int, int]]:
    """Tags, the elements that they make, and Markdown's fenced blocks."""
    pairs = [(each.start(), each.end() - 1) for each in _FENCED.finditer(source)]
    opened = defaultdict(list)
    for tag in _TAG.finditer(source):
        pairs.append((tag.start(), tag.end() - 1))
        if tag[1] and opened[tag[2]]:
            pairs.append((opened[tag[2]].pop(), tag.end() - 1))
        elif not tag[1] and not tag[0].endswith(b"/>"):
            opened[tag[2]].append(tag.start())
    return pairs


class Cutter:
    def __init__(self, reading: Reading, rng: random.Random) -> None:
        self._source, self._rng = reading.source, rng
        self._tokens, self._marks, self._pairs = reading.tokens, reading.marks, reading.pairs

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
