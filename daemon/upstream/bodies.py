"""Building the upstream's request bodies: text prompts, and engine-specific fields."""

import hashlib
import json
import secrets
from itertools import groupby
from typing import Any

from ghostfill.daemon.upstream.chunks import MAY_BE_MARKER
from ghostfill.daemon.upstream.discovery import Engine, Upstream
from ghostfill.engine.core.request import (
    Chat,
    Continuation,
    GrammarKind,
    InvalidRequestError,
    Marked,
    Marker,
    OutputGrammar,
    Request,
)
from ghostfill.engine.model.backend import Tokens
from ghostfill.engine.model.fim import is_marker

_SECRET = secrets.token_bytes()
# A modest default: the upstream rejects a limit beyond its context size, which is unknown here.
_DEFAULT_TEXT_TOKENS = 1024


def prompt_text(upstream: Upstream, tokens: Tokens) -> str:
    vocabulary = upstream.vocabulary
    runs = groupby(tokens, key=lambda token: bool(vocabulary.pieces[token]))
    spelled = ((is_text, vocabulary.spell(list(run))) for is_text, run in runs)
    return "".join(escape_markers(text) if is_text else text for is_text, text in spelled)


def escape_markers(text: str) -> str:
    """Put a space in text that looks like a special token, so it is not tokenized as one."""
    return MAY_BE_MARKER.sub(
        lambda found: f"{found[0][:2]} {found[0][2:]}" if is_marker(found[0]) else found[0], text
    )


def common_fields(upstream: Upstream, request: Request) -> dict[str, Any]:
    sampling = request.sampling
    body: dict[str, Any] = {
        "model": upstream.model,
        "temperature": sampling.temperature,
        "top_p": max(sampling.top_p, 1e-6),
        "presence_penalty": sampling.presence_penalty,
        "frequency_penalty": sampling.frequency_penalty,
    }
    if sampling.seed is not None:
        body["seed"] = sampling.seed % 2**31
    if sampling.logit_bias:
        body["logit_bias"] = {str(token): bias for token, bias in sampling.logit_bias}
    if upstream.engine is not Engine.OTHER:
        body |= {"top_k": sampling.top_k, "min_p": sampling.min_p}
    if upstream.engine is Engine.VLLM:
        # Separate the prefix cache by caller, or timing would reveal other users' prompts.
        body["cache_salt"] = hashlib.sha256(_SECRET + request.caller.encode()).hexdigest()
    return body


def starting_with(upstream: Upstream, typed: bytes) -> dict[str, Any]:
    """Return fields that force the output to start with `typed` (printable ASCII or tabs)."""
    # Ollama takes no grammar, so the typed text can only be sought among its likeliest tokens.
    if not typed or upstream.engine is Engine.OLLAMA:
        return {}
    if upstream.engine is Engine.VLLM:
        escaped = "".join(f"\\x{byte:02x}" for byte in typed)
        return {"structured_outputs": {"regex": escaped + r"[\s\S]*"}}
    return {"grammar": f"root ::= {json.dumps(typed.decode())} [^\\x00]*"}


def plain_request(upstream: Upstream, request: Continuation) -> tuple[str, dict[str, Any]]:
    """Return the route and the body for a plain text or chat request."""
    if request.scores_prompt:
        raise InvalidRequestError("echo with logprobs does not work through an upstream.")
    prompt, logprobs = request.prompt, request.sampling.logprobs
    body = common_fields(upstream, request) | _grammar_fields(upstream, request.output_grammar)
    body["max_tokens"] = _DEFAULT_TEXT_TOKENS if request.max_tokens is None else request.max_tokens
    if isinstance(prompt, Chat):
        body["messages"] = [
            {"role": e.role, "content": escape_markers(e.content)} for e in prompt.messages
        ]
        if logprobs is not None:
            body |= {"logprobs": True, "top_logprobs": max(logprobs, 1)}
        return "/chat/completions", body
    if isinstance(prompt, tuple):
        body["prompt"] = prompt
    elif isinstance(prompt, Marked):
        parts = (e if isinstance(e, Marker) else escape_markers(e) for e in prompt.parts)
        body["prompt"] = "".join(parts)
    elif request.suffix is None:
        body["prompt"] = escape_markers(prompt)
    else:
        framed = upstream.fim.frame(tuple(prompt.encode()), tuple(request.suffix.encode()))
        body["prompt"] = prompt_text(upstream, framed)
    return "/completions", body | ({} if logprobs is None else {"logprobs": max(logprobs, 1)})


def _grammar_fields(upstream: Upstream, output_grammar: OutputGrammar | None) -> dict[str, Any]:
    if output_grammar is None:
        return {}
    if upstream.engine is Engine.OTHER:
        raise InvalidRequestError("Structured output needs llama-server, vLLM or Ollama upstream.")
    kind, source = output_grammar.kind, output_grammar.source
    if upstream.engine is Engine.OLLAMA and kind is not GrammarKind.JSON_SCHEMA:
        raise InvalidRequestError("Ollama takes a JSON schema, but no grammar or list of choices.")
    value = source if kind is GrammarKind.GBNF else json.loads(source)
    if upstream.engine is Engine.VLLM:
        name = {GrammarKind.CHOICE: "choice", GrammarKind.JSON_SCHEMA: "json"}.get(kind, "grammar")
        return {"structured_outputs": {name: value}}
    if kind is GrammarKind.CHOICE:
        choices = " | ".join(json.dumps(each, ensure_ascii=False) for each in value)
        return {"grammar": f"root ::= {choices}"}
    return {"grammar" if kind is GrammarKind.GBNF else "json_schema": value}
