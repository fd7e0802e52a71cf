"""A request for the next edit, and the reasons for having none."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.core.suggestion import Fingerprint
from ghostfill.engine.documents.document import Snapshot
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.grammars.text.edit import Edit

# From a range of the text to the edits that import what it uses.
ImportFinder = Callable[[int, int], Awaitable[Sequence[Edit[str]]]]


class Diagnostic(NamedTuple):
    """An error that the editor shows on a range of the text."""

    start: int
    end: int
    message: str


@dataclass(frozen=True)
class NextEditRequest:
    caller: str
    file: FileIdentity
    snapshot: Snapshot
    cursor: int
    follows_typing: bool = True
    diagnostics: tuple[Diagnostic, ...] = ()
    dismissed: tuple[Fingerprint, ...] = ()
    find_imports: ImportFinder | None = None
    cancellation: CancellationToken = field(
        default_factory=lambda: CancellationToken(is_background=True)
    )


class NoProposal(StrEnum):
    """Why there is none. The events log records it."""

    TOO_LARGE = "too_large"
    NO_CANDIDATE = "no_candidate"
    UNSURE = "unsure"
    BREAKS_SYNTAX = "breaks_syntax"
    SUPERSEDED = "superseded"
