"""A request for the next edit, and the answer."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.documents.document import Snapshot
from ghostfill.engine.documents.edits import TextEdit
from ghostfill.grammars.edits.checks import TokenChange
from ghostfill.grammars.edits.model import Source
from ghostfill.grammars.language import Language

# From a range of the text to the edits that import what it uses.
ImportFinder = Callable[[int, int], Awaitable[Sequence[TextEdit]]]


class Problem(NamedTuple):
    """An error that the editor shows on a range of the text."""

    start: int
    end: int
    message: str


class Identity(NamedTuple):
    """What a proposal is known again by: the start of its line, and what it changes."""

    offset: int
    change: TokenChange


@dataclass(frozen=True)
class NextEditRequest:
    caller: str
    snapshot: Snapshot
    language: Language
    path: str
    cursor: int
    problems: tuple[Problem, ...] = ()
    dismissed: tuple[Identity, ...] = ()
    find_imports: ImportFinder | None = None
    cancellation: CancellationToken = field(
        default_factory=lambda: CancellationToken(is_background=True)
    )


@dataclass(frozen=True)
class Proposal:
    edit: TextEdit
    source: Source
    probability: float
    identity: Identity


class Silence(StrEnum):
    """Why there is no proposal. The events log records it."""

    TOO_LARGE = "too_large"
    NO_CANDIDATE = "no_candidate"
    UNSURE = "unsure"
    BREAKS_SYNTAX = "breaks_syntax"
    SUPERSEDED = "superseded"
