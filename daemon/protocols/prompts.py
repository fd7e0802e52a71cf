"""Classifying a client's prompt as code or plain text, and building the engine's request."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ghostfill.daemon.config import limits
from ghostfill.daemon.protocols.exchange import Exchange
from ghostfill.daemon.protocols.marked import Parts, read_header, split_marked
from ghostfill.engine.core.policy import Trigger
from ghostfill.engine.core.request import (
    Chat,
    ClientAbilities,
    CompletionRequest,
    Continuation,
    OutputGrammar,
    RepositoryContext,
    Request,
    Sampling,
)
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.engine.documents.windows import Snippet
from ghostfill.grammars.guess import guess_language
from ghostfill.grammars.language import detect_language

_NOT_CODE = ("plaintext", "text")
_SENTENCE = re.compile(r"\s*[A-Z][a-z]*[:,]?(?: [A-Za-z']+[:,]?){2}")
_CODE_PUNCTUATION = re.compile(r"(?m)[;{:]$| :?= |\w\(|^[ \t]+\S|^(?:import|from|#include) ")
_SAMPLE = 4000


@dataclass(frozen=True)
class RequestOptions:
    """What a request asks for, apart from its text."""

    caller: str
    exchange: Exchange
    # If the client sent no temperature, code uses zero and text uses the protocol's default.
    for_code: Sampling
    for_text: Sampling
    max_tokens: int | None = None
    default_text_tokens: int | None = None
    stop: tuple[str, ...] = ()
    output_grammar: OutputGrammar | None = None
    trigger: Trigger | None = None
    language: str | None = None

    @property
    def token_limit(self) -> int | None:
        """In llama.cpp and Ollama, a negative `max_tokens` means no limit."""
        return None if self.max_tokens is None or self.max_tokens < 0 else self.max_tokens

    def continuation(self, prompt: str | tuple[int, ...] | Chat) -> Continuation:
        # An output grammar ends the text itself, so the default token limit does not apply.
        default = None if self.output_grammar else self.default_text_tokens
        max_tokens = default if self.token_limit is None else self.token_limit
        return Continuation(
            self.caller, prompt, None, max_tokens, self.for_text, self.stop, self.output_grammar
        )

    def gap(self, parts: Parts, default_trigger: Trigger) -> Request:
        if self.output_grammar:
            plain = self.continuation(parts.prefix)
            return replace(plain, suffix=parts.suffix or None, sampling=self.for_code)
        file = file_of(parts, self.language)
        return CompletionRequest(
            self.caller,
            parts.prefix,
            parts.suffix,
            file,
            self.exchange.policy(self.trigger, default_trigger, file),
            ClientAbilities(commits_lines=True),
            bounded(parts.snippets),
            self.token_limit,
            self.for_code,
            self.stop,
        )


def interpret(prompt: str, suffix: str | None, options: RequestOptions) -> Request:
    return as_code(prompt, suffix, options) or options.continuation(prompt)


def as_code(prompt: str, suffix: str | None, options: RequestOptions) -> Request | None:
    if suffix:
        return options.gap(read_header(prompt, suffix), Trigger.INVOKED)
    if options.language in _NOT_CODE:
        return None
    if marked := split_marked(prompt):
        # Markers come from editor plug-ins, which send a request at every keystroke.
        return options.gap(marked, Trigger.AUTOMATIC)
    parts = read_header(prompt, "")
    is_named = options.language or parts.language or parts.path or prompt.startswith("#!")
    # At the end of a file the suffix is empty. Some libraries also send one with every question.
    is_at_end = suffix is not None and not _SENTENCE.match(prompt[:_SAMPLE])
    is_code = is_named or is_at_end or _looks_like_code(prompt)
    return options.gap(parts, Trigger.INVOKED) if is_code else None


def file_of(parts: Parts, language: str | None = None) -> FileIdentity:
    """The language is guessed from the code only if nothing else tells it."""
    language = language or (parts.language and parts.language[: limits.NAME_LENGTH])
    is_told = language or "." in (parts.path or "")
    if not (is_told or detect_language(None, None, parts.prefix[:200]).is_known):
        guess = guess_language(parts.prefix, parts.suffix)
        language = guess.ids[0] if guess else None
    path = parts.path and parts.path[-limits.NAME_LENGTH :]
    return FileIdentity.of(language or None, path, parts.prefix)


def bounded(snippets: Iterable[Snippet]) -> RepositoryContext:
    """Drop blank snippets and cap the rest. The caps are far above what fits in a prompt."""
    kept = [each for each in snippets if each.text.strip()][: limits.SNIPPETS]
    cut = (Snippet(e.path[-limits.NAME_LENGTH :], e.text[: limits.SNIPPET_LENGTH]) for e in kept)
    return RepositoryContext(tuple(cut))


def _looks_like_code(prompt: str) -> bool:
    """Guess whether this is source code. Prose and fenced Markdown do not count."""
    sample = prompt[-_SAMPLE:]
    if _SENTENCE.match(prompt[:_SAMPLE]) or "```" in sample:
        return False
    return bool(_CODE_PUNCTUATION.search(sample) and guess_language(sample, ""))
