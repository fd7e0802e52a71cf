"""The fields that are read from the log. A `Record` skips the code, which is most of the bytes."""

from typing import Annotated

from msgspec import Meta, Struct

FORMAT_VERSION = 1
# The protocols of the test completions that `status` and `doctor` run.
OWN_PROBES = ("status", "doctor")
# Nobody saw the answer to a request that ended for one of these reasons.
ABANDONED = ("superseded", "cancelled")

_Amount = Annotated[float, Meta(ge=0, le=10**12)]
_Count = Annotated[int, Meta(ge=0, le=10**12)]
_Chance = Annotated[float, Meta(ge=0, le=1)]
_Time = Annotated[int, Meta(ge=0, le=32_503_680_000_000)]


class Place(Struct, gc=False):
    filepath: str | None = None


class LoggedChoice(Struct, gc=False):
    text: str


class Decided(Struct, gc=False):
    acceptance: _Chance | None = None


class Tokens(Struct, frozen=True, gc=False):
    rejected: _Count = 0


class LoggedTimings(Struct, frozen=True, gc=False):
    total: _Amount | None = None


class Answered(Struct, gc=False):
    """A completion or a next edit. Tabby's completions have only the first four fields."""

    completion_id: str
    language: str = "unknown"
    segments: Place | None = None
    choices: tuple[LoggedChoice, ...] = ()
    protocol: str = "tabby"
    model: str | None = None
    source: str | None = None
    characters: _Count | None = None
    silence: str | None = None
    masking: str | None = None
    gate: Decided | None = None
    tokens: Tokens = Tokens()
    timings_ms: LoggedTimings = LoggedTimings()

    @property
    def text(self) -> str:
        return self.choices[0].text if self.choices else ""

    @property
    def length(self) -> int:
        """The suggestion's length, which is logged even when `log_code` is off."""
        return len(self.text) if self.characters is None else self.characters


class FollowUp(Struct, gc=False):
    completion_id: str
    kind: str | None = None
    characters: _Count | None = None
    written: str = ""
    masking: str | None = None
    right_words: _Count = 0


class Event(Struct, gc=False):
    completion: Answered | None = None
    view: FollowUp | None = None
    extend: FollowUp | None = None
    select: FollowUp | None = None
    typed_through: FollowUp | None = None
    dismiss: FollowUp | None = None
    outcome: FollowUp | None = None
    next_edit: Answered | None = None
    next_edit_outcome: FollowUp | None = None


class Record(Struct, gc=False):
    ts: _Time
    event: Event
    version: Annotated[int, Meta(le=FORMAT_VERSION)] = 0
    user: str | None = None


class LoggedSegments(Place):
    prefix: str = ""
    suffix: str | None = None


class LoggedSnippet(Struct):
    filepath: str
    body: str


class AnsweredWithCode(Answered):
    segments: LoggedSegments | None = None
    context: tuple[LoggedSnippet, ...] = ()
    trigger: str | None = "automatic"
    max_tokens: _Count | None = None
    replaces: _Count = 0


class EventWithCode(Event):
    completion: AnsweredWithCode | None = None
    next_edit: AnsweredWithCode | None = None


class RecordWithCode(Record):
    event: EventWithCode
