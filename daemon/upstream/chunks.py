"""Reading the events of llama-server's and vLLM's streams, a token at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ghostfill.engine.model.fim import is_marker

MAY_BE_MARKER = re.compile(r"▁?<[^\s<>]{1,40}>|\[[A-Z]{6}\]")


@dataclass(frozen=True)
class Chunk:
    """Usually one token. Its text is empty for a control token, or for part of a character."""

    text: bytes = b""
    logprob: float = 0.0
    # The likeliest tokens at this position, best first.
    top_logprobs: tuple[tuple[bytes, float], ...] = ()
    finish: str | None = None
    prompt_tokens: int = 0
    reused_tokens: int = 0


def read_chunks(event: dict[str, Any]) -> list[Chunk]:
    """vLLM puts several tokens in one event when its reader lags."""
    choice, usage = (event.get("choices") or [{}])[0], event.get("usage") or {}
    text = choice.get("text") or (choice.get("delta") or {}).get("content") or ""
    tokens = _aligned(text.encode(), _read_tokens(choice.get("logprobs") or {}))
    *chunks, last = (part for each in tokens for part in _split_at_markers(each))
    last = replace(
        last,
        finish=choice.get("finish_reason"),
        prompt_tokens=int(usage.get("prompt_tokens") or 0),
        reused_tokens=int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0),
    )
    return [*chunks, last]


def _read_tokens(logprobs: dict[str, Any]) -> list[Chunk]:
    """Parse both logprob formats: llama-server uses the chat one for completions as well."""
    if "content" in logprobs:
        return [
            _token(e["token"], e["logprob"], {t["token"]: t["logprob"] for t in e["top_logprobs"]})
            for e in logprobs["content"] or ()
        ]
    scores = logprobs.get("token_logprobs", ())
    texts = logprobs.get("tokens") or [""] * len(scores)
    rows = zip(texts, scores, logprobs.get("top_logprobs", ()), strict=False)
    return [_token(*each) for each in rows]


def _token(text: str, logprob: float | None, top: dict[str, float] | None) -> Chunk:
    rivals = ((each.encode(), float(score)) for each, score in (top or {}).items())
    return Chunk(text.encode(), float(logprob or 0), tuple(sorted(rivals, key=lambda e: -e[1])))


def _aligned(text: bytes, tokens: list[Chunk]) -> Iterator[Chunk]:
    """Share `text` out among the tokens. It lacks control tokens, and may hold earlier bytes."""
    *earlier, last = tokens or [Chunk()]
    for token in earlier:
        piece = token.text if text.startswith(token.text) else b""
        text = text[len(piece) :]
        yield replace(token, text=piece)
    yield replace(last, text=text)


def _split_at_markers(chunk: Chunk) -> Iterator[Chunk]:
    """Some tokenizers flag a marker as text, and an event need not list its tokens."""
    text = chunk.text.decode()
    found = next((each for each in MAY_BE_MARKER.finditer(text) if is_marker(each[0])), None)
    if found and found.start():
        yield replace(chunk, text=text[: found.start()].encode(), top_logprobs=())
        chunk = Chunk()
    yield replace(chunk, text=found[0].encode()) if found else chunk
