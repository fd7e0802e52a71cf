"""What is offered, as ghost text or as a next edit, and the evidence for it."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.grammars.endings.cuts import Cut
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.tokens import TokenChange


class WordKind(IntEnum):
    """Bits. `IntFlag` would make each test of one a Python call, in the gate's inner loop."""

    # A suggestion may end after it.
    CAN_END = 1
    # Ending there adds closers, and the editor would leave the cursor past them.
    CLOSED = 2
    # It is inside a string or a comment.
    LITERAL = 4
    # It names a member that is found nowhere in the workspace.
    UNKNOWN_MEMBER = 8
    # The model came to an end after it, and was not cut off.
    FINISHES = 16
    # Ending there closes nothing, and leaves a call, a literal or a string with nothing in it.
    OPENS = 32


class Word(NamedTuple):
    """A name or one other character of the generated text, with the spaces before it."""

    end: int
    # The log-probability that the text is right up to `end`, and that a word ends there.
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
    text: str = ""
    # How many characters right of the cursor it replaces. It contains them all, in order.
    replaces: int = 0
    # The end of `text` that closes what the model left open. The cursor belongs before it.
    closers: str = ""
    # Where a partial accept may stop, for an editor that places the cursor.
    cuts: tuple[Cut, ...] = ()
    signals: Signals = Signals()


class Fingerprint(NamedTuple):
    """How a dismissed proposal is recognised: the start of its line, and what it changes."""

    offset: int
    change: TokenChange


class Progress(NamedTuple):
    """How many edits of a rename or of a changed signature follow this one."""

    here: int
    elsewhere: int = 0
    # Whether the search for them is still running.
    may_grow: bool = False


@dataclass(frozen=True)
class Proposal:
    """A next edit, with the key and the text of the document that it is for."""

    file: FileIdentity
    key: str
    text: str
    edit: Edit[str]
    source: str
    probability: float
    fingerprint: Fingerprint
    progress: Progress | None = None
    # Where in the new text the user is to write something, with the help of ghost text.
    cursor: int | None = None
