"""What every protocol hands to the pipeline, and what it gets back."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

from ghostfill.grammars.language import Language, detect_language


class Trigger(StrEnum):
    AUTOMATIC = "automatic"
    INVOKED = "invoked"


_USUAL_TOKENS = {Trigger.AUTOMATIC: 48, Trigger.INVOKED: 192}


class FinishReason(StrEnum):
    """Why a generator stopped, where the text itself gave no reason."""

    END_TOKEN = "end_token"
    TOKEN_LIMIT = "token_limit"
    UNSURE = "unsure"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"
    SUPERSEDED = "superseded"
    LINE_TOO_LONG = "line_too_long"
    AHEAD_OF_CODE = "ahead_of_code"
    STOP_TEXT = "stop_text"
    TIMED_OUT = "timed_out"
    INVALID = "invalid_request"
    GARBAGE = "garbage"
    UNREACHABLE = "upstream_failed"
    FAILED = "failed"


ABORTED = (
    FinishReason.CANCELLED,
    FinishReason.SUPERSEDED,
    FinishReason.TIMED_OUT,
    FinishReason.INVALID,
    FinishReason.GARBAGE,
    FinishReason.UNREACHABLE,
    FinishReason.FAILED,
)


class InvalidRequestError(Exception):
    """The request cannot be honoured. The message is for its sender, and quotes none of it."""


@dataclass(frozen=True)
class Sampling:
    temperature: float = 0.0
    seed: int | None = None
    top_p: float = 1.0
    top_k: int = 0
    min_p: float = 0.0
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    logit_bias: tuple[tuple[int, float], ...] = ()
    # Report each token's log-probability, and those of this many rivals.
    logprobs: int | None = None


@dataclass(frozen=True)
class Snippet:
    """Code from outside the prompt's window."""

    path: str
    text: str


@dataclass(frozen=True)
class CompletionRequest:
    """A gap in code to fill."""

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
    sampling: Sampling = Sampling()
    stop: tuple[str, ...] = ()
    # The most useful first.
    context: tuple[Snippet, ...] = ()
    # Whether each verified line is final, as it must be where the caller might stream it.
    commits_lines: bool = False
    # Whether the text overwrites a rest of the line that `suffix` leaves out.
    overwrites_rest: bool = False
    # Whether the caller can replace text right of the cursor, as an editor can.
    may_replace: bool = False
    # Whether the text is known to be all of the file, rather than perhaps a window of it.
    is_whole_file: bool = False
    # The text may not start with any of these. Another completion's `doubts` give an alternative.
    avoid: tuple[bytes, ...] = ()
    # Whether the prompt leaves out the rest of the cursor's line, for the model to run into it.
    hides_rest: bool = False

    @property
    def token_limit(self) -> int:
        return _USUAL_TOKENS[self.trigger] if self.max_tokens is None else self.max_tokens


@dataclass(frozen=True)
class ChatMessage:
    role: str
    content: str


@dataclass(frozen=True)
class Chat:
    messages: tuple[ChatMessage, ...]
    # Whether a model without a template may just carry the text on.
    may_be_plain: bool = False


class GrammarKind(StrEnum):
    CHOICE = "choice"  # a JSON list of strings
    JSON_SCHEMA = "json_schema"
    GBNF = "gbnf"


@dataclass(frozen=True)
class OutputGrammar:
    """What structured output must look like."""

    kind: GrammarKind
    source: str


@dataclass(frozen=True)
class Continuation:
    """Text to carry on. It is never healed, balanced or trimmed."""

    caller: str
    prompt: str | tuple[int, ...] | Chat
    # Only with a shape, which then takes the place of the bracket constraint.
    suffix: str | None = None
    # None runs to the end of the context.
    max_tokens: int | None = None
    sampling: Sampling = Sampling()
    stop: tuple[str, ...] = ()
    output_grammar: OutputGrammar | None = None
    # Whether `logprobs` covers the prompt as well.
    scores_prompt: bool = False


Request = CompletionRequest | Continuation


@dataclass(frozen=True)
class TokenScore:
    piece: bytes
    # None for a prompt's first token.
    logprob: float | None
    top_logprobs: tuple[tuple[bytes, float], ...] = ()


@dataclass(frozen=True)
class BranchPoint:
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
    # Set by whoever knows the generator's name.
    model: str | None = None
    language: str = "unknown"
    strictness: str | None = None
    prompt: str = ""
    generated: str = ""
    branch_points: tuple[BranchPoint, ...] = ()
    scores: tuple[TokenScore, ...] = ()
    prompt_scores: tuple[TokenScore, ...] = ()
    # The prompt did not hold the request's context yet, so asking again may do better.
    is_provisional: bool = False
    usage: Usage = field(default_factory=Usage)
    syntax_ms: float = 0.0


def silent(reason: str, error: str | None = None) -> Completion:
    return Completion(stop=reason, silence=reason, error=error)


def language_of(request: CompletionRequest) -> Language:
    return detect_language(request.language, request.filepath, request.prefix[:200])
