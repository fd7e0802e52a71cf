"""What every protocol hands to the pipeline, and what it gets back."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from ghostfill.grammars.language import Language, detect_language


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
    # Whether the text is known to be all of the file, rather than perhaps a window of it.
    is_whole_file: bool = False
    # The text may not start with any of these. Another completion's `doubts` give an alternative.
    avoid: tuple[bytes, ...] = ()


@dataclass(frozen=True)
class Doubt:
    """A start of the text, and the chance that it goes another way at its last token."""

    text: bytes
    chance: float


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

    def after(self, earlier: "Usage") -> "Usage":
        """The work of two tries at one prompt."""
        return replace(
            earlier,
            evaluated_tokens=earlier.evaluated_tokens + self.evaluated_tokens,
            generated_tokens=earlier.generated_tokens + self.generated_tokens,
            rejected=earlier.rejected + self.rejected,
            model_ms=earlier.model_ms + self.model_ms,
            sampling_ms=earlier.sampling_ms + self.sampling_ms,
        )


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
    doubts: tuple[Doubt, ...] = ()
    usage: Usage = field(default_factory=Usage)
    syntax_ms: float = 0.0


def silent(reason: str, error: str | None = None) -> Completion:
    return Completion(stop=reason, silence=reason, error=error)


def language_of(request: CompletionRequest) -> Language:
    return detect_language(request.language, request.filepath, request.prefix[:200])
