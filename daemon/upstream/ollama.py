"""Ollama's own API. Its OpenAI routes put every prompt into the model's chat template."""

import asyncio
import contextlib
import math
import time
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace
from typing import Any

from packaging.version import InvalidVersion, Version

from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.upstream.chunks import Chunk, read_chunks
from ghostfill.daemon.upstream.client import UpstreamClient, UpstreamError, refusals_as_invalid
from ghostfill.engine.core.request import InvalidRequestError

# The first release with log-probabilities, which the gate needs. One built from source says 0.0.0.
_OLDEST, _UNNUMBERED = Version("0.12.11"), Version("0.0.0")
_LONGEST_VOCABULARY_BYTES = 64 * 2**20
# After this long without output, Ollama may have unloaded the model.
_STAYS_LOADED_S = 30.0
_LONG_WAIT_S = 300.0
_FIRST_PIECE_TOKENS, _LARGEST_PIECE_TOKENS = 4, 16
_SAME_OPTIONS = (
    *("temperature", "top_k", "top_p", "min_p"),
    *("presence_penalty", "frequency_penalty", "seed"),
)


@dataclass(frozen=True)
class OllamaModel:
    architecture: str
    tokens: frozenset[str]


async def find_version(client: UpstreamClient) -> Version | None:
    """None if the server is not Ollama."""
    try:
        return Version((await client.fetch(f"{client.root}/api/version"))["version"])
    except (UpstreamError, InvalidVersion, TypeError, LookupError):
        return None


async def list_models(client: UpstreamClient, version: Version) -> list[str]:
    """Without its cloud models, for which Ollama would send the user's code on to another host."""
    if _UNNUMBERED < version < _OLDEST:
        raise UserError(
            f"Ollama {version} gives no probabilities. Update it to {_OLDEST} or later."
        )
    listing = await client.fetch(f"{client.root}/api/tags")
    try:
        names = [str(each["name"]) for each in listing["models"] if not each.get("remote_host")]
    except (TypeError, LookupError, AttributeError) as error:
        raise UpstreamError("its list of models is not in Ollama's format") from error
    if not names:
        raise UserError("Ollama has no local model. Run `ollama pull qwen2.5-coder:1.5b-base`.")
    return names


async def describe(client: UpstreamClient, model: str) -> OllamaModel:
    body = {"model": model, "verbose": True}
    shown = await client.fetch(f"{client.root}/api/show", body, most=_LONGEST_VOCABULARY_BYTES)
    try:
        about = shown.get("model_info") or {}
        tokens = frozenset(about.get("tokenizer.ggml.tokens") or ())
        return OllamaModel(str(about.get("general.architecture", "")), tokens)
    except (TypeError, AttributeError) as error:
        raise UpstreamError("its description of the model is not in Ollama's format") from error


class OllamaStreams:
    """Takes OpenAI's routes and bodies.

    Ollama is never asked to stream: if a stream is dropped between two tokens, it may answer nobody
    until it unloads the model (github.com/ollama/ollama/issues/17131). Text is asked for in pieces
    instead, each going on from the last.
    """

    def __init__(self, client: UpstreamClient, model: str) -> None:
        self._client = client
        self._model = model
        self._loading: asyncio.Task[None] | None = None
        self._heard_at = -math.inf

    async def stream(self, route: str, body: dict[str, Any]) -> AsyncGenerator[Chunk, None]:
        native, left, size = _translated(body), body["max_tokens"], _FIRST_PIECE_TOKENS
        await self._until_loaded()
        if "chat" in route or "format" in native:
            # Neither a chat template nor a schema can be entered midway.
            for chunk in await self._ask(native, _LONG_WAIT_S):
                yield chunk
            return
        read = 0
        while left > 0:
            native["options"]["num_predict"] = size = min(size, left)
            left -= size
            *chunks, last = await self._ask(native)
            goes_on = left > 0 and last.finish == "length"
            # A later piece's prompt holds the earlier pieces too.
            read = read or last.prompt_tokens
            last = replace(last, finish=None if goes_on else last.finish, prompt_tokens=read)
            for chunk in (*chunks, last):
                native["prompt"] += chunk.text.decode()
                yield chunk
            if not goes_on:
                return
            size = min(2 * size, _LARGEST_PIECE_TOKENS)
            if "seed" in native["options"]:
                native["options"]["seed"] += 1

    async def _ask(self, native: dict[str, Any], timeout_s: float | None = None) -> list[Chunk]:
        url = f"{self._client.root}/api/{'chat' if 'messages' in native else 'generate'}"
        with refusals_as_invalid():
            reply = await self._client.fetch(url, native, timeout_s=timeout_s)
        self._heard_at = time.monotonic()
        try:
            return _read_reply(reply)
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise UpstreamError("its reply is not in Ollama's format") from error

    async def _until_loaded(self) -> None:
        """Ollama gives up a load when its request is dropped, as each key drops the last one's."""
        if time.monotonic() - self._heard_at > _STAYS_LOADED_S:
            if self._loading is None or self._loading.done():
                self._loading = asyncio.create_task(self._load())
            await asyncio.shield(self._loading)

    async def _load(self) -> None:
        # The request that waits for this meets the same fault, and reports it.
        with contextlib.suppress(UpstreamError):
            url, body = f"{self._client.root}/api/generate", {"model": self._model}
            await self._client.fetch(url, body, timeout_s=_LONG_WAIT_S)
            self._heard_at = time.monotonic()


def _translated(body: dict[str, Any]) -> dict[str, Any]:
    if "logit_bias" in body or isinstance(body.get("prompt"), tuple):
        raise InvalidRequestError("Ollama takes no logit_bias, and no prompt of token ids.")
    options = {name: body[name] for name in _SAME_OPTIONS if name in body}
    # By default it penalises repeats, which code is full of.
    options |= {"num_predict": body["max_tokens"], "repeat_penalty": 1.0}
    native = {"options": options, "stream": False, "truncate": False, "raw": "prompt" in body}
    native |= {name: body[name] for name in ("model", "messages", "prompt") if name in body}
    if count := body.get("top_logprobs") or body.get("logprobs"):
        native |= {"logprobs": True, "top_logprobs": count}
    return native | ({"format": body["json_schema"]} if "json_schema" in body else {})


def _read_reply(reply: dict[str, Any]) -> list[Chunk]:
    tokens = [{"top_logprobs": ()} | each for each in reply.get("logprobs") or ()]
    choice = {
        "text": reply.get("response"),
        "delta": reply.get("message"),
        "logprobs": {"content": tokens},
        "finish_reason": reply["done_reason"],
    }
    usage = {"prompt_tokens": reply.get("prompt_eval_count")}
    return read_chunks({"choices": [choice], "usage": usage})
