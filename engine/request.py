"""What every protocol hands to the pipeline, and what it gets back."""

from dataclasses import dataclass, field
from enum import StrEnum


class Trigger(StrEnum):
    AUTOMATIC = "automatic"
    INVOKED = "invoked"


class Halt(StrEnum):
    """Why a generator stopped, where the text itself gave no reason."""

    END_TOKEN = "end_token"
    TOKEN_LIMIT = "token_limit"
    UNSURE = "unsure"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"
    SUPERSEDED = "superseded"
    LINE_TOO_LONG = "line_too_long"
    AHEAD_OF_CODE = "ahead_of_code"
    FAILED = "failed"


ABORTED = (Halt.CANCELLED, Halt.SUPERSEDED, Halt.FAILED)


@dataclass(frozen=True)
class CompletionRequest:
    # Nothing that is cached passes from one caller to another.
    caller: str
    prefix: str
    suffix: str = ""
    language: str | None = None
    filepath: str | None = None
    # Of two requests for one document, the newer wins. None never supersedes.
    document: str | None = None
    trigger: Trigger = Trigger.INVOKED
    max_tokens: int | None = None
    temperature: float = 0.0
    seed: int | None = None
    # Whether the caller can replace text right of the cursor, as an editor can.
    may_replace: bool = False
    # The text may not start with any of these. Another completion's `doubts` give an alternative.
    avoid: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    reused_tokens: int = 0
    evaluated_tokens: int = 0
    generated_tokens: int = 0
    # What the model preferred and the constraint refused; empty for the end token.
    rejected: tuple[str, ...] = ()
    queue_ms: float = 0.0
    model_ms: float = 0.0
    sampling_ms: float = 0.0


@dataclass(frozen=True)
class Completion:
    text: str = ""
    # Characters right of the cursor that `text` replaces. It contains them, in order.
    replaces: int = 0
    stop: str = ""
    # Why the text is empty, if it is.
    silence: str | None = None
    error: str | None = None
    is_cached: bool = False
    language: str = "unknown"
    strictness: str | None = None
    prompt: str = ""
    generated: str = ""
    doubts: tuple[bytes, ...] = ()
    usage: Usage = field(default_factory=Usage)
    syntax_ms: float = 0.0


def silent(reason: str, error: str | None = None) -> Completion:
    return Completion(stop=reason, silence=reason, error=error)
