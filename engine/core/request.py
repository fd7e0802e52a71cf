"""The requests that every protocol is translated into."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from enum import StrEnum

from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.core.members import Members
from ghostfill.engine.core.policy import Policy
from ghostfill.engine.core.related import NO_RELATED_TEXT, RelatedText
from ghostfill.engine.documents.document import Document, Snapshot
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.engine.documents.store import DocumentStore
from ghostfill.engine.documents.windows import Snippet
from ghostfill.grammars.text.newlines import normalised, normalised_file, normalised_sides


class InvalidRequestError(Exception):
    """The request cannot be served. The message is for its sender, and quotes none of it."""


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
    # Report each token's log-probability, and those of this many alternatives.
    logprobs: int | None = None


@dataclass(frozen=True)
class ClientAbilities:
    """What the client sends, and what it can do with a suggestion."""

    # Its text is the whole file. Most HTTP clients send only a part.
    is_whole_file: bool = False
    # It can replace text right of the cursor, as an editor can.
    may_replace: bool = False
    # It leaves the cursor before the closers that end a suggestion.
    places_cursor: bool = False
    # Its request cancels its older ones for the same document.
    supersedes: bool = False
    # Each verified line is final at once, as it must be on a route that can stream.
    commits_lines: bool = False
    # It will overwrite the rest of the line, which it has left out of the suffix.
    overwrites_rest: bool = False
    # One level of indentation by its settings, for a file that shows none.
    indent: str = ""


@dataclass(frozen=True)
class RepositoryContext:
    # The most useful first.
    snippets: tuple[Snippet, ...] = ()
    members: Members = field(default=Members(), hash=False)
    related: RelatedText = NO_RELATED_TEXT
    # The privacy settings that it was chosen under. Nothing kept under others is reused.
    rules: Hashable = None


@dataclass(frozen=True)
class CompletionRequest:
    """A gap in code to fill."""

    # Who asks. Nothing that is cached passes from one caller to another.
    caller: str
    # The text on each side of the cursor. An editor adds to the snapshot's text here: a notebook's
    # earlier cells, and the item that is selected in its completion menu.
    prefix: str
    suffix: str
    file: FileIdentity
    policy: Policy = field(default_factory=Policy)
    client: ClientAbilities = ClientAbilities()
    context: RepositoryContext = RepositoryContext()
    max_tokens: int | None = None
    sampling: Sampling = Sampling()
    stop: tuple[str, ...] = ()
    # The text may not start with any of these, which makes it an alternative to an earlier one.
    avoid: tuple[bytes, ...] = ()
    # The prompt leaves out the rest of the cursor's line, so that the model writes it.
    hides_rest: bool = False
    # By default, of a document that lasts for this request alone.
    snapshot: Snapshot = field(default_factory=lambda: Document().snapshot(), compare=False)
    cancellation: CancellationToken = field(default_factory=CancellationToken, compare=False)

    @property
    def document(self) -> Document:
        return self.snapshot.document

    @property
    def token_limit(self) -> int:
        return self.policy.max_tokens if self.max_tokens is None else self.max_tokens

    def normalised(self) -> tuple["CompletionRequest", str]:
        """With normalised text, and the line end that the client's has."""
        prefix, suffix, newline = normalised_sides(self.prefix, self.suffix)
        stop = tuple(map(normalised, self.stop))
        snippets = tuple(replace(e, text=normalised_file(e.text)) for e in self.context.snippets)
        context = replace(self.context, snippets=snippets)
        return replace(self, prefix=prefix, suffix=suffix, stop=stop, context=context), newline

    def recognised_in(self, store: DocumentStore) -> "CompletionRequest":
        """With the document that a stateless client's earlier requests were about."""
        snapshot = store.recognise(self.caller, self.file.path, self.prefix, self.suffix)
        return replace(self, snapshot=snapshot)


@dataclass(frozen=True)
class ChatMessage:
    role: str
    content: str


@dataclass(frozen=True)
class Chat:
    messages: tuple[ChatMessage, ...]
    # Whether a model without a chat template may continue the messages as plain text.
    may_be_plain: bool = False


class Marker(str):
    """The spelling of a control token. A model that has no such token reads it as text."""

    __slots__ = ()


@dataclass(frozen=True)
class Marked:
    """A prompt in which only a `Marker` is a control token, whatever the other parts spell."""

    parts: tuple[str, ...]


class GrammarKind(StrEnum):
    CHOICE = "choice"  # a JSON list of strings
    JSON_SCHEMA = "json_schema"
    GBNF = "gbnf"


@dataclass(frozen=True)
class OutputGrammar:
    """What structured output must match."""

    kind: GrammarKind
    source: str


@dataclass(frozen=True)
class Continuation:
    """Plain text or a chat to continue. It is never healed, balanced or trimmed."""

    caller: str
    prompt: str | tuple[int, ...] | Chat | Marked
    # Only with an output grammar, which then takes the place of the bracket constraint.
    suffix: str | None = None
    # None runs to the end of the context.
    max_tokens: int | None = None
    sampling: Sampling = Sampling()
    stop: tuple[str, ...] = ()
    output_grammar: OutputGrammar | None = None
    # Whether `logprobs` covers the prompt as well.
    scores_prompt: bool = False
    # Text that the reply is likely to repeat. It saves time, and cannot change the reply.
    draft: str = ""
    cancellation: CancellationToken = field(default_factory=CancellationToken, compare=False)


Request = CompletionRequest | Continuation
