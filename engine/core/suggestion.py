"""A suggestion: edits to a document, and the evidence of how far they can be trusted."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple

from ghostfill.engine.documents.edits import TextEdit
from ghostfill.grammars.endings.cuts import Cut


class WordKind(IntEnum):
    """Bits. `IntFlag` would make each test of one a Python call, in the gate's inner loop."""

    # A suggestion may end after it.
    CAN_END = 1
    # If one does, Tab would leave the cursor past closers that the model did not write.
    CLOSED = 2
    # It is inside a string or a comment.
    LITERAL = 4
    # It names a member that is found nowhere in the workspace.
    UNKNOWN_MEMBER = 8
    # The model came to an end after it, and was not cut off.
    FINISHES = 16


class Word(NamedTuple):
    """A name or one other character of the generated text, with the spaces before it."""

    end: int
    # That the text is right up to `end`, and that a word ends there.
    logprob: float
    kind: int = 0


@dataclass(frozen=True)
class Signals:
    """What decoding observed. The gate decides from these alone, and the log records them."""

    # For each generated token: its log-probability among the tokens that the constraint allows,
    # and the byte of the generated text at which it starts.
    logprobs: tuple[float, ...] = ()
    offsets: tuple[int, ...] = ()
    # How many of the tokens belong to the first word.
    first_word_tokens: int = 0
    words: tuple[Word, ...] = ()


@dataclass(frozen=True)
class Suggestion:
    # The first is the one that an editor shows. There are none if nothing is offered.
    edits: tuple[TextEdit, ...] = ()
    signals: Signals = Signals()
    # The end of `text` that closes what the model left open. The cursor belongs before it.
    closers: str = ""
    # Where a partial accept may stop, for an editor that places the cursor.
    cuts: tuple[Cut, ...] = ()

    @property
    def text(self) -> str:
        return self.edits[0].text if self.edits else ""

    @property
    def replaces(self) -> int:
        """How many characters `text` replaces. It contains them all, in order."""
        return self.edits[0].end - self.edits[0].start if self.edits else 0

    def with_text(
        self, text: str, replaces: int = 0, closers: str = "", cuts: tuple[Cut, ...] = ()
    ) -> "Suggestion":
        """The same signals, with one edit at offset zero; with none if `text` is empty."""
        edits = (TextEdit(0, replaces, text),) if text else ()
        return replace(self, edits=edits, closers=closers, cuts=cuts)
