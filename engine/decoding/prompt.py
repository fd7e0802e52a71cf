"""Planning a prompt whose tokens barely change from one key to the next.

The usual layout, `PRE prefix SUF suffix MID`, changes in its middle at every key. The anchored one
is `PRE head SUF tail MID typed`: `head` ends at a line start above the cursor, and it and `tail`
stay as they are while the user types on.
"""

from collections import deque
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache

from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.fim import FimFormat
from ghostfill.engine.model.vocabulary import Vocabulary
from ghostfill.engine.recent import Recent
from ghostfill.grammars.text import is_inside_word, line_start

_ANCHOR_LINES = 6
# How far the cursor may move on before the window is laid anew.
_TYPED_BYTES = 2000
# Clip before tokenizing: a long run of one character can overflow a tokenizer's stack.
_BYTES_PER_TOKEN = 8
_REMEMBERED_CALLERS = 256
_REMEMBERED_PLACES = 8


class Layout(StrEnum):
    AUTO = "auto"  # anchored, unless the format puts the suffix first and so needs no anchor
    ANCHORED = "anchored"
    USUAL = "usual"


@dataclass(frozen=True)
class Budget:
    prefix_tokens: int
    suffix_tokens: int


@dataclass(frozen=True)
class Prompt:
    tokens: Tokens
    # The last tokens of the prefix, taken back for the model to write again.
    healed: Tokens


@dataclass(frozen=True)
class _Window:
    # The text from the window's top to the cursor's line, when it was laid.
    seen: bytes
    starts_file: bool
    anchor: int
    head: Tokens


class Planner:
    def __init__(self, vocabulary: Vocabulary, fim: FimFormat, layout: Layout) -> None:
        self._vocabulary = vocabulary
        self._fim = fim
        self._is_anchored = (
            not fim.suffix_first if layout is Layout.AUTO else layout is Layout.ANCHORED
        )
        self._windows = Recent[tuple[str, Budget], deque[_Window]](_REMEMBERED_CALLERS)
        # The same pieces of text come at every key.
        self._encode = lru_cache(maxsize=64)(lambda text: tuple(vocabulary.encode(text)))

    def plan(self, caller: str, prefix: bytes, suffix: bytes, budget: Budget) -> Prompt:
        window, typed = self._find_window(caller, prefix, budget)
        head, (kept, healed) = window.head, self._take_back(self._encode(typed))
        if not self._is_anchored:
            head, kept = head + kept, ()
        fim = self._fim
        tail = self._tail(suffix, budget.suffix_tokens) if fim.sees_suffix else ()
        parts = (fim.prefix + head, fim.suffix + tail)
        first, second = reversed(parts) if fim.suffix_first else parts
        tokens = fim.start + first + second + fim.middle + kept
        if tokens:
            return Prompt(tokens, healed)
        # A model without markers needs one token to start from.
        return Prompt(healed or self._encode(b"\n"), ())

    def _find_window(self, caller: str, prefix: bytes, budget: Budget) -> tuple[_Window, bytes]:
        """A document is known by its text, so that clients without state are warm too."""
        windows = self._windows.get((caller, budget)) or deque(maxlen=_REMEMBERED_PLACES)
        self._windows.put((caller, budget), windows)
        for window in windows:
            if (typed := self._typed_in(window, prefix, budget)) is not None:
                windows.remove(window)
                break
        else:
            window, typed = self._lay_window(prefix, budget)
        windows.appendleft(window)
        return window, typed

    def _typed_in(self, window: _Window, prefix: bytes, budget: Budget) -> bytes | None:
        """The text since the anchor, if `prefix` continues what `window` was laid on."""
        if window.starts_file:
            top = 0 if prefix.startswith(window.seen) else -1
        else:
            top = prefix.rfind(window.seen, max(len(prefix) - len(window.seen) - _TYPED_BYTES, 0))
        if top < 0 or (not window.seen and b"\n" in prefix):
            return None
        typed = prefix[top + window.anchor :]
        is_near = (
            len(typed) <= _TYPED_BYTES and len(self._encode(typed)) <= 2 * budget.prefix_tokens
        )
        return typed if is_near else None

    def _lay_window(self, prefix: bytes, budget: Budget) -> tuple[_Window, bytes]:
        clipped = (
            prefix[-budget.prefix_tokens * _BYTES_PER_TOKEN :].decode(errors="ignore").encode()
        )
        fitting = self._vocabulary.decode(self._encode(clipped)[-budget.prefix_tokens :])
        top = len(prefix) - len(fitting)
        if top > 0 and (newline := prefix.find(b"\n", top - 1, len(prefix) - 1)) >= 0:
            top = newline + 1
        text = prefix[top:].decode(errors="ignore").encode()

        anchor = cursor_line = line_start(text, len(text))
        for _ in range(_ANCHOR_LINES):
            anchor = line_start(text, len(text[:anchor].rstrip()))
        head = self._encode((b" " if self._fim.spaced_prefix else b"") + text[:anchor])
        return _Window(text[:cursor_line], top == 0, anchor, head), text[anchor:]

    def _tail(self, suffix: bytes, budget: int) -> Tokens:
        clipped = suffix[: budget * _BYTES_PER_TOKEN].decode(errors="ignore").encode()
        tokens = self._encode(clipped)
        if len(tokens) <= budget and len(clipped) == len(suffix):
            return tokens
        fitting = self._vocabulary.decode(tokens[:budget]).decode(errors="ignore").encode()
        whole_lines = fitting[: fitting.rfind(b"\n") + 1]
        return self._encode(whole_lines if whole_lines.strip() else fitting)

    def _take_back(self, tokens: Tokens) -> tuple[Tokens, Tokens]:
        """Split off the last tokens, which what is typed next may yet merge or split."""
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
