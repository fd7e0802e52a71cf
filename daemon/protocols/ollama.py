"""Ollama's protocol: `/api/generate`, and the routes by which clients learn about the model."""

import hashlib
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any, Literal

from aiohttp import web
from pydantic import BaseModel, Field

from ghostfill.daemon.http.replies import LINES, RequestError, json_reply, read_body
from ghostfill.daemon.http.routes import Route
from ghostfill.daemon.protocols.exchange import Exchange, finish_reason
from ghostfill.daemon.protocols.fields import Name, OpenCount, SamplingFields, json_grammar
from ghostfill.daemon.protocols.marked import split_marked
from ghostfill.daemon.protocols.prompts import RequestOptions, as_code, interpret
from ghostfill.daemon.service.service import Service
from ghostfill.engine.core.completion import Completion
from ghostfill.engine.core.request import Chat, ChatMessage, GrammarKind, Request

_DEFAULT_TEMPERATURE = 0.8
# Continue sends a suffix only to a model whose template has one.
_TEMPLATE = "{{ .Prompt }}{{ .Suffix }}"
_Nothing = Annotated[list[Any], Field(max_length=0)]


def _now() -> str:
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")


class _Options(SamplingFields):
    """Ollama's other options are ignored."""

    num_predict: OpenCount | None = None


class _GenerateBody(BaseModel):
    model: Name | None = None
    prompt: str | None = None
    suffix: str | None = None
    system: str | None = None
    raw: bool | None = None
    stream: bool | None = None
    format: Literal["", "json"] | dict[str, Any] | None = None
    options: _Options | None = None
    images: _Nothing | None = Field(default=None, description="Not supported.")
    context: _Nothing | None = Field(default=None, description="Not supported.")
    template: Literal[""] | None = Field(default=None, description="Not supported.")


class _Piece(BaseModel):
    model: str
    created_at: str = Field(default_factory=_now)
    response: str = ""
    done: bool = False


class _Generated(_Piece):
    done: bool = True
    done_reason: str
    total_duration: int = 0
    load_duration: int = 0
    prompt_eval_count: int = 0
    prompt_eval_duration: int = 0
    eval_count: int = 0
    eval_duration: int = 0


class _ShowBody(BaseModel):
    model: Name | None = Field(default=None, description="Any name: the loaded model answers.")


class _Details(BaseModel):
    format: str = "gguf"
    family: str = "ghostfill"


class _Shown(BaseModel):
    template: str = _TEMPLATE
    parameters: str = ""
    capabilities: list[str] = ["completion", "insert"]
    details: _Details = _Details()
    model_info: dict[str, str]


class _Tag(BaseModel):
    name: str
    model: str
    modified_at: str
    size: int
    digest: str
    details: _Details = _Details()


class _Tags(BaseModel):
    models: list[_Tag]


class _Version(BaseModel):
    version: str


class _OllamaError(BaseModel):
    error: str


class OllamaRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._started = _now()

    def table(self) -> list[Route]:
        route = partial(Route, error_format=_error)
        generate = ((_GenerateBody,), (_Generated, _Piece), LINES)
        return [
            route("POST", "/api/generate", self._generate, "Complete a prompt", *generate),
            route("POST", "/api/show", self._show, "About the model", (_ShowBody,), (_Shown,)),
            route("GET", "/api/tags", self._tags, "The loaded model", (), (_Tags,)),
            route("GET", "/api/version", self._version, "Ghostfill's version", (), (_Version,)),
            route("GET", "/", self._greet, "A sign of life"),
        ]

    async def _generate(self, request: web.Request) -> web.StreamResponse:
        started = time.perf_counter_ns()
        with Exchange(self._service, request, "ollama") as exchange:
            body = await read_body(request, _GenerateBody)
            if not (body.prompt or body.suffix):
                async with self._service.host.using():
                    return json_reply(_Generated(model=exchange.model, done_reason="load"))
            wanted = self._translate(body, exchange)

            def generated(completion: Completion, text: str) -> _Generated:
                return _Generated(
                    model=exchange.model,
                    response=text,
                    done_reason=finish_reason(completion),
                    total_duration=time.perf_counter_ns() - started,
                    prompt_eval_count=completion.usage.prompt_tokens,
                    eval_count=completion.usage.generated_tokens,
                    eval_duration=round(completion.usage.model_ms * 1e6),
                )

            def render(_at: int, part: str | Completion) -> Iterator[_Piece]:
                if isinstance(part, str):
                    yield _Piece(model=exchange.model, response=part)
                else:
                    yield generated(part, "")

            if body.stream is not False:
                return await exchange.stream([wanted], render, LINES, _error)
            completion = (await exchange.answer(wanted)).completion
            return json_reply(generated(completion, completion.text))

    def _translate(self, body: _GenerateBody, exchange: Exchange) -> Request:
        given, prompt = body.options or _Options(), body.prompt or ""
        schema = {"type": "object"} if body.format == "json" else body.format
        has_schema = isinstance(schema, dict)
        grammar = json_grammar(GrammarKind.JSON_SCHEMA, schema) if has_schema else None
        options = RequestOptions(
            exchange.caller(),
            exchange,
            for_code=given.sampling(),
            for_text=given.sampling(_DEFAULT_TEMPERATURE),
            max_tokens=given.num_predict,
            stop=given.stop_texts(),
            output_grammar=grammar,
        )
        if body.raw:
            return interpret(prompt, body.suffix, options)
        may_be_code = body.suffix or not body.system or split_marked(prompt)
        if may_be_code and (gap := as_code(prompt, body.suffix, options)):
            return gap
        system = [ChatMessage("system", body.system)] if body.system else []
        return options.continuation(Chat((*system, ChatMessage("user", prompt)), may_be_plain=True))

    async def _show(self, request: web.Request) -> web.Response:
        await read_body(request, _ShowBody)
        return json_reply(_Shown(model_info={"general.basename": self._service.host.name or ""}))

    async def _tags(self, _request: web.Request) -> web.Response:
        host, tags = self._service.host, []
        if name := host.name:
            digest = hashlib.sha256(name.encode()).hexdigest()
            size, when = host.size_bytes, self._started
            tags.append(_Tag(name=name, model=name, modified_at=when, size=size, digest=digest))
        return json_reply(_Tags(models=tags))

    async def _version(self, _request: web.Request) -> web.Response:
        return json_reply(_Version(version=version("ghostfill")))

    async def _greet(self, _request: web.Request) -> web.Response:
        # Clients detect Ollama by this exact text.
        return web.Response(text="Ollama is running")


def _error(error: RequestError) -> _OllamaError:
    return _OllamaError(error=str(error))
