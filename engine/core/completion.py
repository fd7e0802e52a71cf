"""The result of a request: its suggestion, and all that the log records of how it was made."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from ghostfill.engine.core.gate import Decision
from ghostfill.engine.core.suggestion import Proposal, Suggestion
from ghostfill.grammars.text.edit import shared_start


class FinishReason(StrEnum):
    """Why generation ended, other than at a boundary in the text such as a line end."""

    END_TOKEN = "end_token"
    TOKEN_LIMIT = "token_limit"
    UNSURE = "unsure"
    TIME_LIMIT = "time_limit"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"
    SUPERSEDED = "superseded"
    LINE_TOO_LONG = "line_too_long"
    AHEAD_OF_CODE = "ahead_of_code"
    IN_COMMENT = "in_comment"
    IN_STRING = "in_string"
    STOP_TEXT = "stop_text"
    TIMED_OUT = "timed_out"
    INVALID = "invalid_request"
    GARBAGE = "garbage"
    UNREACHABLE = "upstream_failed"
    FAILED = "failed"


# After these, no text is returned or cached.
ABORTED = (
    FinishReason.CANCELLED,
    FinishReason.SUPERSEDED,
    FinishReason.TIMED_OUT,
    FinishReason.INVALID,
    FinishReason.GARBAGE,
    FinishReason.UNREACHABLE,
    FinishReason.FAILED,
)


@dataclass(frozen=True)
class TokenScore:
    piece: bytes
    # None for a prompt's first token.
    logprob: float | None
    top_logprobs: tuple[tuple[bytes, float], ...] = ()


@dataclass(frozen=True)
class BranchPoint:
    """A start of the generated text, and the probability that its last token is the first wrong."""

    text: bytes
    probability: float


@dataclass(frozen=True)
class Usage:
    prompt_tokens: int = 0
    reused_tokens: int = 0
    evaluated_tokens: int = 0
    generated_tokens: int = 0
    # Tokens that the model preferred and the constraint refused. The end token is empty.
    rejected: tuple[str, ...] = ()
    queue_ms: float = 0.0
    model_ms: float = 0.0
    sampling_ms: float = 0.0

    def plus(self, later: "Usage") -> "Usage":
        """Adds the work of another generation from the same prompt."""
        return replace(
            self,
            evaluated_tokens=self.evaluated_tokens + later.evaluated_tokens,
            generated_tokens=self.generated_tokens + later.generated_tokens,
            rejected=self.rejected + later.rejected,
            model_ms=self.model_ms + later.model_ms,
            sampling_ms=self.sampling_ms + later.sampling_ms,
        )


@dataclass(frozen=True)
class Completion:
    suggestion: Suggestion = field(default_factory=Suggestion)
    # The answer to a request for a next edit.
    proposal: Proposal | None = None
    # None if no text reached the gate.
    decision: Decision | None = None
    stop: str = ""
    # Why the text is empty, if it is.
    silence: str | None = None
    error: str | None = None
    is_cached: bool = False
    # Set by the daemon, which knows the model's name.
    model: str | None = None
    language: str = "unknown"
    strictness: str | None = None
    prompt: str = ""
    generated: str = ""
    branch_points: tuple[BranchPoint, ...] = ()
    scores: tuple[TokenScore, ...] = ()
    prompt_scores: tuple[TokenScore, ...] = ()
    # A larger window or newer context is on its way into the prompt, so this is not cached.
    is_provisional: bool = False
    usage: Usage = field(default_factory=Usage)
    syntax_ms: float = 0.0

    @property
    def text(self) -> str:
        return self.suggestion.text

    def withheld(self, reason: str, error: str | None = None) -> "Completion":
        """The same record of work, with no text."""
        empty, error = Suggestion(signals=self.suggestion.signals), error or self.error
        cleared = replace(self, suggestion=empty, proposal=None, scores=())
        return replace(cleared, stop=reason, silence=reason, error=error)


def silent(reason: str, error: str | None = None) -> Completion:
    return Completion().withheld(reason, error)


def clip_scores(scores: tuple[TokenScore, ...], text: bytes) -> tuple[TokenScore, ...]:
    """The scores of the tokens that `text` was cut from. Text that was added to them has none."""
    generated = b"".join(each.piece for each in scores)
    start = generated.find(text)
    length = len(text) if start >= 0 else shared_start(generated, text)
    at, kept = -max(start, 0), []
    for each in scores:
        if piece := each.piece[max(-at, 0) : max(length - at, 0)]:
            kept.append(replace(each, piece=piece))
        at += len(each.piece)
    return tuple(kept)
