"""Planning a prompt whose tokens barely change from one key to the next.

The usual layout, `PRE prefix SUF suffix MID`, changes in its middle at every key. The anchored one
is `PRE head SUF tail MID typed`: `head` ends at a line start above the cursor, and it and `tail`
stay as they are while the user types on.
"""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache, partial

from ghostfill.engine.core.related import NO_RELATED_TEXT, RelatedText
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.documents.document import Document
from ghostfill.engine.documents.windows import PromptContext, PromptWindow, WindowSize
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.fim import FimFormat
from ghostfill.engine.model.token_string import TokenString, pack, unpack
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.context import Rendered, render
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.text.utf8 import is_inside_word, line_start

_ANCHOR_LINES = 6
# How far the cursor may move on before a new window is made.
_TYPED_BYTES = 2000
# This much of a window's end identifies it, once a client no longer sends its top.
_LANDMARK_BYTES = 120
# Clip before tokenizing, so that the work does not grow with the file.
_BYTES_PER_TOKEN = 8
_WINDOWS_OF_ONE_DOCUMENT = 8
# After a jump on the screen, the key waits for this much of the suffix to be read.
_ON_SCREEN = WindowSize(prefix_tokens=0, suffix_tokens=12, snippet_tokens=0, typed_tokens=0)
# Up to the last space between two words. No tokenizer for code merges across one.
_WORD_BREAK = re.compile(rb"(?s).*[\w,=](?= [A-Za-z])")
_CLOSER_LINES = re.compile(rb"(?:\n[ \t]*[)\]}][)\]};,]*){0,16}")

# A window's context, its text above the anchor, and its text below the cursor.
_Parts = tuple[Rendered, Tokens, Tokens]


class PromptLayout(StrEnum):
    AUTO = "auto"  # anchored, unless the format puts the suffix first and so needs no anchor
    ANCHORED = "anchored"
    USUAL = "usual"


@dataclass(frozen=True)
class PromptInput:
    """All that a prompt is made from."""

    caller: str
    document: Document
    prefix: bytes
    suffix: bytes
    context: PromptContext
    # Whether closers that were added below the cursor while typing may be left out.
    hides_closers: bool = False
    related: RelatedText = NO_RELATED_TEXT

    @classmethod
    def of(cls, request: CompletionRequest, gap: Gap) -> "PromptInput":
        found, path = request.context, request.file.shown_path
        context = PromptContext(found.snippets, path, gap.host.comment, found.rules)
        # Auto-closed text stays out of the prompt, or each typed `(` would change the suffix.
        hidden = gap.rest if request.hides_rest else gap.auto_closed
        suffix, hides_closers = gap.suffix[len(hidden) :], request.policy.follows_typing
        origin = request.caller, request.document
        return cls(*origin, gap.prefix, suffix, context, hides_closers, found.related)


@dataclass(frozen=True)
class Prompt:
    string: TokenString
    # The last tokens of the prefix, taken back for the model to write again.
    healed: Tokens
    # How many bytes of the prefix and of the suffix it shows.
    shown_bytes: tuple[int, int] = (0, 0)
    has_context: bool = False
    # Whether the request has newer context than the prompt shows.
    is_outdated: bool = False

    @property
    def tokens(self) -> Tokens:
        return unpack(self.string.text)


class Planner:
    def __init__(
        self, vocabulary: Vocabulary, fim: FimFormat, layout: PromptLayout, *, heals: bool = True
    ) -> None:
        self._vocabulary = vocabulary
        self._heals = heals
        self._fim = fim
        is_auto = layout is PromptLayout.AUTO
        self._is_anchored = not fim.suffix_first if is_auto else layout is PromptLayout.ANCHORED
        # Most of the text is the same at every keystroke.
        self._encode = lru_cache(maxsize=256)(lambda text: tuple(vocabulary.encode(text)))
        self._tail = lru_cache(maxsize=64)(self._sized_tail)
        self._render = lru_cache(maxsize=64)(partial(render, fim=fim, vocabulary=vocabulary))
        self._frames: dict[WindowSize, tuple[_Parts, str]] = {}

    def plan(
        self, source: PromptInput, size: WindowSize, *, with_new_context: bool = False
    ) -> Prompt:
        return self._plan(source, size, *self._find_window(source, size), with_new_context)

    def adopt_screen(self, document: Document, screen: bytes, most_tokens: int) -> Tokens:
        """Returns what the prompts of `plan_on_screen` start with, if the format allows it."""
        end = screen.rfind(b"\n", 0, most_tokens * _BYTES_PER_TOKEN) + 1
        document.screen = screen = screen[:end]
        fim = self._fim
        head = self._encode(b" " * fim.spaced_prefix + screen)
        return () if fim.suffix_first else (fim.start + fim.prefix + head)[:most_tokens]

    def plan_on_screen(self, source: PromptInput) -> Prompt | None:
        """The screen's lines down to the cursor's, and as little else as will do."""
        screen, prefix = source.document.screen, source.prefix
        end = line_start(prefix, len(prefix))
        top = prefix.rfind(screen[:_LANDMARK_BYTES], max(end - len(screen), 0), end)
        if not screen or top < 0 or len(prefix) - end > _TYPED_BYTES:
            return None
        window = PromptWindow(prefix[top:end], top == 0, end - top, PromptContext())
        return self._plan(source, _ON_SCREEN, window, prefix[end:], with_new_context=False)

    def _plan(
        self,
        source: PromptInput,
        size: WindowSize,
        window: PromptWindow,
        typed: bytes,
        with_new_context: bool,
    ) -> Prompt:
        head = self._encode(b" " * self._fim.spaced_prefix + window.text[: window.anchor])
        kept, healed = self._take_back(self._encode_typed(typed))
        if not self._is_anchored:
            head, kept = head + kept, ()
        window.suffix = _suffix_for(window, source, size.suffix_tokens * _BYTES_PER_TOKEN + 1)
        tail, tail_bytes = self._tail(window.suffix, size.suffix_tokens)
        seen = window.text + window.suffix[:tail_bytes]
        new = self._render(source.context, seen, size.snippet_tokens)
        adopted = self._render(window.context, seen, size.snippet_tokens)
        context = new if with_new_context else adopted
        if text := self._frame(size, (context, head, tail)) + pack(kept):
            string = TokenString(text, len(text))
            shown_bytes = window.anchor + len(typed), tail_bytes
            return Prompt(string, healed, shown_bytes, context != Rendered(), context != new)
        # A model without markers needs one token to start from.
        return Prompt(TokenString.of(healed or self._encode(b"\n")), ())

    def _frame(self, size: WindowSize, parts: _Parts) -> str:
        """The text of a `TokenString`, for all of a prompt that stays the same from key to key."""
        framed = self._frames.get(size)
        if framed is None or framed[0] != parts:
            context, head, tail = parts
            tokens = self._fim.frame(context.inside + head, tail, context.before)
            framed = self._frames[size] = parts, TokenString.of(tokens).text
        return framed[1]

    def has_window(self, source: PromptInput, size: WindowSize) -> bool:
        """If not, planning must tokenize a new one, and the KV cache cannot hold it yet."""
        windows = source.document.windows.get(size, ())
        return any(self._typed_in(each, source, size) is not None for each in windows)

    def typed_since(self, source: PromptInput, size: WindowSize) -> int:
        """How many bytes the cursor is past the start of the line that this window was made on."""
        window, typed = self._find_window(source, size)
        return window.anchor + len(typed) - len(window.text)

    def adopt_context(self, source: PromptInput, size: WindowSize) -> None:
        """From now on, show the request's snippets in this window."""
        self._find_window(source, size)[0].context = source.context

    def _find_window(self, source: PromptInput, size: WindowSize) -> tuple[PromptWindow, bytes]:
        """One of the document's windows that the cursor is still in, or else a new one."""
        windows = source.document.windows.get(size, ())
        for window in windows:
            if (typed := self._typed_in(window, source, size)) is not None:
                break
        else:
            window, typed = self._new_window(source, size)
        others = (each for each in windows if each is not window)
        source.document.windows[size] = (window, *others)[:_WINDOWS_OF_ONE_DOCUMENT]
        return window, typed

    def _typed_in(
        self, window: PromptWindow, source: PromptInput, size: WindowSize
    ) -> bytes | None:
        """The text since the anchor, if the prefix continues the text of `window`."""
        prefix = source.prefix
        end = _end_of(window, prefix) if window.context.rules == source.context.rules else None
        if end is None or (not window.text and b"\n" in prefix):
            return None
        if len(window.text) - window.anchor + len(prefix) - end > _TYPED_BYTES:
            return None
        typed = window.text[window.anchor :] + prefix[end:]
        return typed if len(self._encode_typed(typed)) <= size.typed_tokens else None

    def _new_window(self, source: PromptInput, size: WindowSize) -> tuple[PromptWindow, bytes]:
        prefix = source.prefix
        clipped = _whole_characters(prefix[-size.prefix_tokens * _BYTES_PER_TOKEN :])
        fitting = self._vocabulary.decode(self._encode(clipped)[-size.prefix_tokens :])
        top = len(prefix) - len(fitting)
        if top > 0 and (newline := prefix.find(b"\n", top - 1, len(prefix) - 1)) >= 0:
            top = newline + 1
        text = _whole_characters(prefix[top:])

        anchor = cursor_line = line_start(text, len(text))
        for _ in range(_ANCHOR_LINES):
            anchor = line_start(text, len(text[:anchor].rstrip()))
        return PromptWindow(text[:cursor_line], top == 0, anchor, source.context), text[anchor:]

    def _encode_typed(self, typed: bytes) -> Tokens:
        """Tokenize in two parts, so that the long first one is cached while a line is typed."""
        above = _WORD_BREAK.match(typed, 0, line_start(typed, len(typed)))
        seam = above.end() if above else 0
        # The last space of an indentation will be part of the next word's token.
        end = len(typed) - (self._heals and typed.endswith((b"  ", b"\t\t")))
        parts = typed[:seam], typed[seam:end], typed[end:]
        return sum(map(self._encode, parts), ())

    def _sized_tail(self, suffix: bytes, budget: int) -> tuple[Tokens, int]:
        """The suffix's tokens, and how many bytes they hold."""
        tail = self._fit_tail(suffix, budget) if self._fim.sees_suffix else ()
        return tail, len(self._vocabulary.decode(tail))

    def _fit_tail(self, suffix: bytes, budget: int) -> Tokens:
        clipped = _whole_characters(suffix[: budget * _BYTES_PER_TOKEN])
        tokens = self._encode(clipped)
        if len(tokens) <= budget and len(clipped) == len(suffix):
            return tokens
        fitting = _whole_characters(self._vocabulary.decode(tokens[:budget]))
        whole_lines = fitting[: fitting.rfind(b"\n") + 1]
        return self._encode(whole_lines if whole_lines.strip() else fitting)

    def _take_back(self, tokens: Tokens) -> tuple[Tokens, Tokens]:
        """Split off the last tokens for healing: the next keystroke may tokenize them anew."""
        if not self._heals:
            return tokens, ()
        vocabulary = self._vocabulary
        count = 1
        while count < min(len(tokens), 3):
            wider = vocabulary.decode(tokens[-count - 1 :])
            seam = len(vocabulary.pieces[tokens[-count - 1]])
            splits_word = count == 1 and is_inside_word(wider, seam)
            if not splits_word and not len(vocabulary.starting_with(wider)):
                break
            count += 1
        return tokens[:-count], tokens[-count:]


def _suffix_for(window: PromptWindow, source: PromptInput, length: int) -> bytes:
    """Enter inside `{}` puts a closer below the cursor. Showing it would change the prompt."""
    suffix, closers = source.suffix, _CLOSER_LINES.match(source.suffix)
    for start in range(closers.end() + 1 if closers and source.hides_closers else 0):
        if suffix[start : start + length] == window.suffix:
            return window.suffix
    return suffix[:length]


def _end_of(window: PromptWindow, prefix: bytes) -> int | None:
    """Where in `prefix` the window's text ends."""
    seen = window.text
    if window.starts_file and prefix.startswith(seen):
        return len(seen)
    nearest = max(len(prefix) - len(seen) - _TYPED_BYTES, 0)
    if not window.starts_file and (top := prefix.rfind(seen, nearest)) >= 0:
        return top + len(seen)
    # A client that sends a fixed number of lines drops one at the top for each new one.
    if len(seen) > _LANDMARK_BYTES and (at := prefix.rfind(seen[-_LANDMARK_BYTES:], nearest)) >= 0:
        end = at + _LANDMARK_BYTES
        return end if seen.endswith(prefix[:end]) else None
    return None


def _whole_characters(text: bytes) -> bytes:
    return text.decode(errors="ignore").encode()
