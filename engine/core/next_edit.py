"""A request for the next edit, and the reasons for having none."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.core.suggestion import Fingerprint
from ghostfill.engine.documents.document import Snapshot
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.grammars.symbols.bindings.references import NameQuery, References, search_alone
from ghostfill.grammars.text.edit import Edit, Hunk


class Diagnostic(NamedTuple):
    """An error that the editor shows on a range of the text."""

    start: int
    end: int
    message: str


class Examples(NamedTuple):
    """A document with its latest edits, which may apply to other files too."""

    key: str
    language_name: str
    text: str
    hunks: tuple[Hunk, ...]


class Repeat(NamedTuple):
    """One of those edits, as it would be in another file."""

    key: str
    text: str
    edit: Hunk
    evidence: dict[str, float]
    cause: Hunk | None


class OtherFiles:
    """What lies beyond the document. By default, nothing does."""

    def identity(self, key: str) -> FileIdentity | None:
        """None for a file that must not be changed."""
        return None

    def open_text(self, key: str) -> str | None:
        return None

    async def read(self, key: str) -> str | None:
        """Its present text, whether it is open or not."""
        return self.open_text(key)

    async def imports(self, start: int, end: int) -> Sequence[Edit[str]]:
        """The edits that import what a range of the document uses."""
        return ()

    def hints(self, line: int, name: str) -> frozenset[tuple[str, int, int]]:
        """The references that the editor found for a name, before it was changed."""
        return frozenset()

    async def references(self, query: NameQuery, seconds: float) -> References:
        """What has been found after about that long. Asking again continues the search."""
        return await asyncio.to_thread(search_alone, query)

    async def repeats(self, examples: Sequence[Examples]) -> Sequence[Repeat]:
        return ()


@dataclass(frozen=True)
class NextEditRequest:
    caller: str
    file: FileIdentity
    snapshot: Snapshot
    cursor: int
    follows_typing: bool = True
    diagnostics: tuple[Diagnostic, ...] = ()
    # By each document's key.
    dismissed: Mapping[str, tuple[Fingerprint, ...]] = field(default_factory=dict)
    others: OtherFiles = field(default_factory=OtherFiles)
    may_leave_file: bool = False
    # Whether the editor can put the cursor inside an edit, for ghost text.
    places_cursor: bool = False
    cancellation: CancellationToken = field(
        default_factory=lambda: CancellationToken(is_background=True)
    )

    @property
    def key(self) -> str:
        return self.snapshot.document.key


class NoProposal(StrEnum):
    """Why there is none. The events log records it."""

    TOO_LARGE = "too_large"
    NO_CANDIDATE = "no_candidate"
    UNSURE = "unsure"
    BREAKS_SYNTAX = "breaks_syntax"
    SUPERSEDED = "superseded"
    # Asking again continues the search for references.
    SEARCHING = "searching"
