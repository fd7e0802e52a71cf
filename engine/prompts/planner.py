"""Planning a prompt whose tokens barely change from one key to the next.

The usual layout, `PRE prefix SUF suffix MID`, changes in its middle at every key. The anchored one
is `PRE head SUF tail MID typed`: `head` ends at a line start above the cursor, and it and `tail`
stay as they are while the user types on.
"""

import re
from collections import deque
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from cachetools import LRUCache

from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.fim import FimFormat
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.prompts.context import Context, Rendered, render
from ghostfill.grammars.gap import Gap
from ghostfill.grammars.text import is_inside_word, line_start

_ANCHOR_LINES = 6
# How far the cursor may move on before the window is laid anew.
_TYPED_BYTES = 2000
# Enough to know a window by, when a client's own window has slid past its top.
_LANDMARK_BYTES = 120
# Clip before tokenizing, so that the work does not grow with the file.
_BYTES_PER_TOKEN = 8
_REMEMBERED_CALLERS = 256
_REMEMBERED_PLACES = 8
# The last space between two words. No tokenizer for code joins across one.
_WORD_BREAK = re.compile(rb"(?s).*[\w,=](?= [A-Za-z])")


class Layout(StrEnum):
    AUTO = "auto"  # anchored, unless the format puts the suffix first and so needs no anchor
    ANCHORED = "anchored"
    USUAL = "usual"


@dataclass(frozen=True)
class WindowSize:
    prefix_tokens: int
    suffix_tokens: int
    snippet_tokens: int


@dataclass(frozen=True)
class PromptInput:
    caller: str
    prefix: bytes
    suffix: bytes
    context: Context

    @classmethod
    def of(cls, request: CompletionRequest, gap: Gap) -> "PromptInput":
        context = Context(request.context, request.filepath or "", gap.language.comment)
        # Auto-closed text stays out of the prompt, or each typed `(` would change the suffix.
        hidden = gap.rest if request.hides_rest else gap.auto_closed
        return cls(request.caller, gap.prefix, gap.suffix[len(hidden) :], context)


@dataclass(frozen=True)
class Prompt:
    tokens: Tokens
    # The last tokens of the prefix, taken back for the model to write again.
    healed: Tokens
    # How many bytes of the prefix and of the suffix it shows.
    sight: tuple[int, int] = (0, 0)
    has_context: bool = False
    # Whether the place has other context by now.
    is_outdated: bool = False


@dataclass
class _Window:
    # The text from the window's top to the cursor's line, when it was laid.
    seen: bytes
    starts_file: bool
    anchor: int
    head: Tokens
    # New context makes the model read the whole prompt again, so it waits to be adopted.
    context: Context


class Planner:
    def __init__(
        self, vocabulary: Vocabulary, fim: FimFormat, layout: Layout, *, heals: bool = True
    ) -> None:
        self._vocabulary = vocabulary
        self._heals = heals
        self._fim = fim
        self._is_anchored = (
            not fim.suffix_first if layout is Layout.AUTO else layout is Layout.ANCHORED
        )
        self._windows = LRUCache[tuple[str, WindowSize], deque[_Window]](_REMEMBERED_CALLERS)
        # The same pieces of text come at every key.
        self._encode = lru_cache(maxsize=128)(lambda text: tuple(vocabulary.encode(text)))
        self._tail = lru_cache(maxsize=64)(self._fit_tail)
        self._render = lru_cache(maxsize=64)(self._fit_context)

    def plan(
        self, place: PromptInput, budget: WindowSize, *, with_new_context: bool = False
    ) -> Prompt:
        window, typed = self._find_window(place, budget)
        head, (kept, healed) = window.head, self._take_back(self._encode_typed(typed))
        if not self._is_anchored:
            head, kept = head + kept, ()
        fim = self._fim
        clipped = place.suffix[: budget.suffix_tokens * _BYTES_PER_TOKEN + 1]
        tail = self._tail(clipped, budget.suffix_tokens) if fim.sees_suffix else ()
        new = self._render(place.context, window.seen, budget.snippet_tokens)
        context = (
            new
            if with_new_context
            else self._render(window.context, window.seen, budget.snippet_tokens)
        )
        tokens = fim.frame(context.inside + head, tail, context.before) + kept
        if tokens:
            sight = window.anchor + len(typed), len(self._vocabulary.decode(tail))
            return Prompt(tokens, healed, sight, context != Rendered(), context != new)
        # A model without markers needs one token to start from.
        return Prompt(healed or self._encode(b"\n"), ())

    def adopt_context(self, place: PromptInput, budget: WindowSize) -> None:
        self._find_window(place, budget)[0].context = place.context

    def _find_window(self, place: PromptInput, budget: WindowSize) -> tuple[_Window, bytes]:
        """A document is known by its text, so that clients without state are warm too."""
        windows = self._windows.get((place.caller, budget)) or deque(maxlen=_REMEMBERED_PLACES)
        self._windows[place.caller, budget] = windows
        for window in windows:
            if (typed := self._typed_in(window, place.prefix, budget)) is not None:
                windows.remove(window)
                break
        else:
            window, typed = self._lay_window(place, budget)
        windows.appendleft(window)
        return window, typed

    def _typed_in(self, window: _Window, prefix: bytes, budget: WindowSize) -> bytes | None:
        """The text since the anchor, if `prefix` continues what `window` was laid on."""
        end = _end_of(window, prefix)
        if end is None or (not window.seen and b"\n" in prefix):
            return None
        if len(window.seen) - window.anchor + len(prefix) - end > _TYPED_BYTES:
            return None
        typed = window.seen[window.anchor :] + prefix[end:]
        return typed if len(self._encode_typed(typed)) <= 2 * budget.prefix_tokens else None

    def _lay_window(self, place: PromptInput, budget: WindowSize) -> tuple[_Window, bytes]:
        prefix = place.prefix
        clipped = _whole_characters(prefix[-budget.prefix_tokens * _BYTES_PER_TOKEN :])
        fitting = self._vocabulary.decode(self._encode(clipped)[-budget.prefix_tokens :])
        top = len(prefix) - len(fitting)
        if top > 0 and (newline := prefix.find(b"\n", top - 1, len(prefix) - 1)) >= 0:
            top = newline + 1
        text = _whole_characters(prefix[top:])

        anchor = cursor_line = line_start(text, len(text))
        for _ in range(_ANCHOR_LINES):
            anchor = line_start(text, len(text[:anchor].rstrip()))
        head = self._encode((b" " if self._fim.spaced_prefix else b"") + text[:anchor])
        return _Window(text[:cursor_line], top == 0, anchor, head, place.context), text[anchor:]

    def _encode_typed(self, typed: bytes) -> Tokens:
        """In two parts, of which the long one is the same at each key of a line."""
        above = _WORD_BREAK.match(typed, 0, line_start(typed, len(typed)))
        seam = above.end() if above else 0
        return self._encode(typed[:seam]) + self._encode(typed[seam:])

    def _fit_tail(self, suffix: bytes, budget: int) -> Tokens:
        clipped = _whole_characters(suffix[: budget * _BYTES_PER_TOKEN])
        tokens = self._encode(clipped)
        if len(tokens) <= budget and len(clipped) == len(suffix):
            return tokens
        fitting = _whole_characters(self._vocabulary.decode(tokens[:budget]))
        whole_lines = fitting[: fitting.rfind(b"\n") + 1]
        return self._encode(whole_lines if whole_lines.strip() else fitting)

    def _fit_context(self, context: Context, seen: bytes, budget: int) -> Rendered:
        return render(context, seen, budget, self._fim, self._vocabulary)

    def _take_back(self, tokens: Tokens) -> tuple[Tokens, Tokens]:
        """Split off the last tokens, which what is typed next may yet merge or split."""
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


def _end_of(window: _Window, prefix: bytes) -> int | None:
    """Where in `prefix` the window's text ends."""
    seen = window.seen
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
