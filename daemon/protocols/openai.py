"""OpenAI's protocol: completions, chat and the list of models."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Protocol

from aiohttp import web
from pydantic import BaseModel

from ghostfill.daemon.config import limits
from ghostfill.daemon.http.replies import EVENTS_THEN_DONE, RequestError, json_reply, read_body
from ghostfill.daemon.http.routes import Route, default_error
from ghostfill.daemon.protocols import openai_types as wire
from ghostfill.daemon.protocols.exchange import Exchange, finish_reason
from ghostfill.daemon.protocols.prompts import RequestOptions, interpret
from ghostfill.daemon.service.service import Service
from ghostfill.engine.core.completion import Completion, TokenScore
from ghostfill.engine.core.request import Chat, ChatMessage, Request

_DEFAULT_TEXT_TOKENS = 16


class OpenAiRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._started = int(time.time())

    def table(self) -> list[Route]:
        chat = ((wire.ChatBody,), (wire.ChatReply,), EVENTS_THEN_DONE)
        return [
            Route("GET", "/v1/models", self._models, "The loaded model", replies=(wire.ModelList,)),
            Route("POST", "/v1/chat/completions", self._chat, "Reply to a conversation", *chat),
        ]

    async def complete(self, request: web.Request) -> web.StreamResponse:
        with Exchange(self._service, request, "openai") as exchange:
            body = await read_body(request, wire.CompletionBody)
            options = replace(
                body.options(exchange, body.logprobs),
                default_text_tokens=_DEFAULT_TEXT_TOKENS,
                trigger=body.trigger,
                language=body.language,
            )
            prompts = _prompts(body)
            wanted = [_request(each, body, options) for each in prompts]
            echoes = [each for each in prompts for _ in range(body.n or 1)] if body.echo else None
            return await _reply(exchange, body, wanted, _TextChoices(echoes, body.logprobs))

    async def _chat(self, request: web.Request) -> web.StreamResponse:
        with Exchange(self._service, request, "openai-chat") as exchange:
            body = await read_body(request, wire.ChatBody)
            top_logprobs = (body.top_logprobs or 0) if body.logprobs else None
            options = body.options(exchange, top_logprobs)
            if body.max_completion_tokens is not None:
                options = replace(options, max_tokens=body.max_completion_tokens)
            wanted = options.continuation(Chat(tuple(map(_message, body.messages))))
            return await _reply(exchange, body, [wanted], _ChatChoices(top_logprobs is not None))

    async def _models(self, _request: web.Request) -> web.Response:
        name = self._service.host.name
        cards = [wire.ModelCard(id=name, created=self._started)] if name else []
        return json_reply(wire.ModelList(data=cards))


class _ChoiceFormat(Protocol):
    """Builds the `choices` entries for either the text route or the chat route."""

    @property
    def objects(self) -> tuple[str, str]:
        """The `object` field of a whole reply, and of a streamed chunk."""

    def whole(self, at: int, completion: Completion) -> BaseModel: ...
    def part(self, at: int, part: str | Completion, *, is_first: bool) -> BaseModel: ...


@dataclass(frozen=True)
class _TextChoices:
    echoes: Sequence[str | tuple[int, ...]] | None
    logprobs: int | None
    objects = ("text_completion", "text_completion")

    def whole(self, at: int, completion: Completion) -> wire.TextChoice:
        echo = self.echoes[at] if self.echoes else ""
        text = (echo if isinstance(echo, str) else completion.prompt) + completion.text
        return self._last(at, text, completion)

    def part(self, at: int, part: str | Completion, *, is_first: bool) -> wire.TextChoice:
        echo = str(self.echoes[at]) if self.echoes and is_first else ""
        if isinstance(part, str):
            return wire.TextChoice(index=at, text=echo + part)
        return self._last(at, echo, part)

    def _last(self, at: int, text: str, completion: Completion) -> wire.TextChoice:
        choice = wire.TextChoice(index=at, text=text, finish_reason=finish_reason(completion))
        if self.logprobs is not None:
            scores = completion.prompt_scores + completion.scores
            tokens = [_token_text(each.piece) for each in scores]
            offsets = accumulate((_character_count(each.piece) for each in scores), initial=0)
            choice.logprobs = wire.TextLogprobs(
                tokens=tokens,
                token_logprobs=[each.logprob for each in scores],
                top_logprobs=list(map(_top_logprobs, scores)),
                text_offset=list(offsets)[:-1],
            )
        return choice


@dataclass(frozen=True)
class _ChatChoices:
    has_logprobs: bool
    objects = ("chat.completion", "chat.completion.chunk")

    def whole(self, at: int, completion: Completion) -> wire.WholeChatChoice:
        choice = wire.WholeChatChoice(
            index=at, message={"role": "assistant", "content": completion.text}
        )
        self._finish(choice, completion)
        return choice

    def part(self, at: int, part: str | Completion, *, is_first: bool) -> wire.PartChatChoice:
        choice = wire.PartChatChoice(index=at, delta={"role": "assistant"} if is_first else {})
        if isinstance(part, str):
            choice.delta["content"] = part
        else:
            self._finish(choice, part)
        return choice

    def _finish(self, choice: wire.ChatChoice, completion: Completion) -> None:
        def scored(piece: bytes, logprob: float) -> wire.ChatLogprob:
            return wire.ChatLogprob(token=_token_text(piece), logprob=logprob, bytes=list(piece))

        choice.finish_reason = finish_reason(completion)
        if self.has_logprobs:
            content = [
                wire.ChosenLogprob(
                    **dict(scored(each.piece, each.logprob or 0.0)),
                    top_logprobs=[scored(*top) for top in each.top_logprobs],
                )
                for each in completion.scores
            ]
            choice.logprobs = {"content": content}


async def _reply(
    exchange: Exchange, body: wire.Body, wanted: list[Request], form: _ChoiceFormat
) -> web.StreamResponse:
    count, created = body.n or 1, int(time.time())
    requests = [_reseeded(each, offset) for each in wanted for offset in range(count)]

    def reply(kind: str, choices: list[BaseModel], done: list[Completion]) -> wire.Envelope:
        model, usage = exchange.model, wire.TokenUsage.of(done, count) if done else None
        return wire.Envelope(
            id=exchange.id, object=kind, created=created, model=model, choices=choices, usage=usage
        )

    begun, done = set[int](), dict[int, Completion]()

    def render(at: int, part: str | Completion) -> Iterator[wire.Envelope]:
        yield reply(form.objects[1], [form.part(at, part, is_first=at not in begun)], [])
        begun.add(at)
        if isinstance(part, Completion):
            done[at] = part
        if len(done) == len(requests) and body.stream_options and body.stream_options.include_usage:
            yield reply(form.objects[1], [], [done[at] for at in sorted(done)])

    if body.stream:
        return await exchange.stream(requests, render, EVENTS_THEN_DONE, default_error)
    completions = await exchange.answers(requests)
    choices = [form.whole(at, each) for at, each in enumerate(completions)]
    return json_reply(reply(form.objects[0], choices, completions))


def _prompts(body: wire.CompletionBody) -> list[str | tuple[int, ...]]:
    given = [body.prompt] if isinstance(body.prompt, str) else body.prompt
    tokens = tuple(each for each in given if isinstance(each, int))
    several = [tuple(e) if isinstance(e, list) else e for e in given if not isinstance(e, int)]
    prompts: list[str | tuple[int, ...]] = [tokens] if tokens else several
    if len(prompts) * (body.n or 1) > limits.CHOICES:
        raise RequestError(400, f"n times the number of prompts is over {limits.CHOICES}.")
    if body.best_of not in (None, 0, 1, body.n):
        raise RequestError(400, "best_of is not supported. Ask for n choices with logprobs.")
    if body.suffix and (body.echo or isinstance(prompts[0], tuple)):
        raise RequestError(400, "suffix cannot go with echo, or with a prompt of token ids.")
    if body.echo and body.stream and isinstance(prompts[0], tuple):
        raise RequestError(400, "echo cannot be streamed for a prompt of token ids.")
    return prompts


def _request(
    prompt: str | tuple[int, ...], body: wire.CompletionBody, options: RequestOptions
) -> Request:
    scores_prompt = bool(body.echo) and body.logprobs is not None
    if isinstance(prompt, tuple) or scores_prompt:
        return replace(options.continuation(prompt), scores_prompt=scores_prompt)
    return interpret(prompt, body.suffix, options)


def _reseeded(request: Request, offset: int) -> Request:
    """Offset the seed, or all `n` choices would be identical."""
    if request.sampling.seed is None:
        return request
    return replace(request, sampling=replace(request.sampling, seed=request.sampling.seed + offset))


def _message(message: wire.Message) -> ChatMessage:
    content = message.content
    text = content if isinstance(content, str) else "".join(each.text for each in content)
    return ChatMessage("system" if message.role == "developer" else message.role, text)


def _top_logprobs(score: TokenScore) -> dict[str, float] | None:
    if score.logprob is None:
        return None
    pairs = (*score.top_logprobs, (score.piece, score.logprob))
    return {_token_text(piece): logprob for piece, logprob in pairs}


def _token_text(piece: bytes) -> str:
    """Decode a token. Invalid UTF-8 is written in OpenAI's `bytes:` notation."""
    try:
        return piece.decode()
    except UnicodeDecodeError:
        return "bytes:" + "".join(f"\\x{byte:02x}" for byte in piece)


def _character_count(piece: bytes) -> int:
    """Count the UTF-8 characters that begin in `piece`."""
    return sum(byte & 0xC0 != 0x80 for byte in piece)
