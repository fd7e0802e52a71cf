"""llama.cpp's protocol: `/infill`, `/completion` and `/health`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from aiohttp import web
from pydantic import BaseModel, Field

from ghostfill.daemon.config import limits
from ghostfill.daemon.http.replies import EVENTS, RequestError, json_reply, read_body
from ghostfill.daemon.http.routes import Route
from ghostfill.daemon.protocols.exchange import Exchange, healthy_status
from ghostfill.daemon.protocols.fields import (
    Count,
    Name,
    OpenCount,
    OutputGrammarFields,
    SamplingFields,
    TokenId,
)
from ghostfill.daemon.protocols.marked import Parts
from ghostfill.daemon.protocols.prompts import RequestOptions, interpret
from ghostfill.daemon.service.service import Service
from ghostfill.engine.core.completion import Completion, FinishReason
from ghostfill.engine.core.policy import Trigger
from ghostfill.engine.core.request import Request
from ghostfill.engine.core.suggestion import Suggestion
from ghostfill.engine.documents.windows import Snippet

_DEFAULT_TEMPERATURE = 0.8
_BAN = -100.0
_ERROR_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    500: "server_error",
    502: "unavailable_error",
    503: "unavailable_error",
    504: "unavailable_error",
}
_STOP_TYPES: dict[str, str] = {FinishReason.TOKEN_LIMIT: "limit", FinishReason.STOP_TEXT: "word"}
_Bias = Annotated[float, Field(allow_inf_nan=False)] | Literal[False]
_BIASES = Field(max_length=limits.BIASED_TOKENS)


class _LlamaBody(SamplingFields, OutputGrammarFields):
    """Like llama.cpp, we ignore the fields that we do not know."""

    n_predict: OpenCount | None = None
    max_tokens: OpenCount | None = None
    logit_bias: (
        Annotated[list[tuple[Count, _Bias]], _BIASES]
        | Annotated[dict[TokenId, _Bias], _BIASES]
        | None
    ) = None
    stream: bool | None = None
    response_fields: Annotated[list[Name], Field(max_length=100)] | None = None
    language: Name | None = None
    trigger: Trigger | None = None


class _Extra(BaseModel):
    text: str
    filename: str | None = None


class _InfillBody(_LlamaBody):
    input_prefix: str
    input_suffix: str
    prompt: str | None = Field(default=None, description="The cursor's line, up to the cursor.")
    input_extra: list[_Extra] | None = None


class _RawBody(_LlamaBody):
    prompt: str | Annotated[list[Count], Field(min_length=1)]
    n_cmpl: Literal[1] | None = None


class _Timings(BaseModel):
    cache_n: int
    prompt_n: int
    prompt_ms: float
    prompt_per_token_ms: float
    prompt_per_second: float
    predicted_n: int
    predicted_ms: float
    predicted_per_token_ms: float
    predicted_per_second: float


class _Result(BaseModel):
    """`response_fields` may leave out any of these, or flatten one as `timings/prompt_n`."""

    content: str = ""
    index: int = 0
    id_slot: int = 0
    stop: bool = True
    model: str = ""
    stop_type: str = "eos"
    has_new_line: bool = False
    truncated: bool = False
    tokens_predicted: int = 0
    tokens_evaluated: int = 0
    tokens_cached: int = 0
    # llama.vscode fails without it.
    generation_settings: dict[str, int] = Field(default_factory=dict)
    timings: _Timings | None = None


class _Readiness(BaseModel):
    status: Literal["ok"] = "ok"


class _LlamaProblem(BaseModel):
    code: int
    message: str
    type: str


class _LlamaError(BaseModel):
    error: _LlamaProblem


class LlamaRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service

    def table(self) -> list[Route]:
        route = partial(Route, error_format=_error)
        completion = partial(route, "POST", replies=(_Result,), stream=EVENTS)
        return [
            completion("/infill", self._infill, "Fill a gap", (_InfillBody,)),
            completion("/completion", self._complete, "Complete a raw prompt", (_RawBody,)),
            route("GET", "/health", self._health, "Readiness", (), (_Readiness,), needs_key=False),
        ]

    async def _infill(self, request: web.Request) -> web.StreamResponse:
        with Exchange(self._service, request, "llama.cpp") as exchange:
            body = await read_body(request, _InfillBody)
            options = self._options(body, exchange)
            if options.max_tokens == 0 and not body.stream:
                # Plug-ins send this to warm the cache. The engine does its own prefetching.
                return json_reply(_result(Completion(), exchange, body))
            newest_first = reversed(body.input_extra or ())
            snippets = tuple(Snippet(each.filename or "", each.text) for each in newest_first)
            prefix = body.input_prefix + (body.prompt or "")
            parts = Parts(prefix, body.input_suffix, snippets=snippets)
            return await _reply(exchange, body, options.gap(parts, Trigger.AUTOMATIC))

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        with Exchange(self._service, request, "llama.cpp") as exchange:
            body = await read_body(request, _RawBody)
            options, prompt = self._options(body, exchange), body.prompt
            if isinstance(prompt, str):
                return await _reply(exchange, body, interpret(prompt, None, options))
            return await _reply(exchange, body, options.continuation(tuple(prompt)))

    async def _health(self, _request: web.Request) -> web.Response:
        try:
            healthy_status(self._service)
        except RequestError:
            # This route needs no key, so hide the cause, which may contain a path.
            raise RequestError(503, "No model is ready. /v1/health says why.") from None
        return json_reply(_Readiness())

    def _options(self, body: _LlamaBody, exchange: Exchange) -> RequestOptions:
        pairs = body.logit_bias.items() if isinstance(body.logit_bias, dict) else body.logit_bias
        bias = tuple(
            (int(token), _BAN if value is False else max(min(value, -_BAN), _BAN))
            for token, value in pairs or ()
        )
        return RequestOptions(
            exchange.caller(),
            exchange,
            for_code=replace(body.sampling(), logit_bias=bias),
            for_text=replace(body.sampling(_DEFAULT_TEMPERATURE), logit_bias=bias),
            max_tokens=body.max_tokens if body.n_predict is None else body.n_predict,
            stop=body.stop_texts(),
            output_grammar=body.output_grammar(),
            trigger=body.trigger,
            language=body.language,
        )


async def _reply(exchange: Exchange, body: _LlamaBody, wanted: Request) -> web.StreamResponse:
    def render(at: int, part: str | Completion) -> Iterator[object]:
        if isinstance(part, str):
            yield {"content": part, "stop": False, "index": at}
        else:
            yield _result(replace(part, suggestion=Suggestion()), exchange, body)

    if body.stream:
        return await exchange.stream([wanted], render, EVENTS, _error)
    return json_reply(_result((await exchange.answer(wanted)).completion, exchange, body))


def _result(completion: Completion, exchange: Exchange, body: _LlamaBody) -> dict[str, Any]:
    usage = completion.usage
    result = _Result(
        content=completion.text,
        model=exchange.model,
        stop_type=_STOP_TYPES.get(completion.stop, "eos"),
        has_new_line="\n" in completion.text,
        tokens_predicted=usage.generated_tokens,
        tokens_evaluated=usage.prompt_tokens,
        tokens_cached=usage.prompt_tokens + usage.generated_tokens,
        timings=_timings(completion),
    ).model_dump()
    if not body.response_fields:
        return result
    flat = result | {f"timings/{name}": value for name, value in result["timings"].items()}
    return {name: flat[name] for name in body.response_fields if name in flat}


def _timings(completion: Completion) -> _Timings:
    """Prompt and output tokens share batches, so split the model's time by token count."""
    usage = completion.usage
    read, written = usage.prompt_tokens - usage.reused_tokens, usage.generated_tokens
    token_ms = usage.model_ms / max(read + written, 1)
    rate = 1000 / token_ms if token_ms else 0.0
    return _Timings(
        cache_n=usage.reused_tokens,
        prompt_n=read,
        prompt_ms=read * token_ms,
        prompt_per_token_ms=token_ms,
        prompt_per_second=rate,
        predicted_n=written,
        predicted_ms=written * token_ms,
        predicted_per_token_ms=token_ms,
        predicted_per_second=rate,
    )


def _error(error: RequestError) -> _LlamaError:
    kind = _ERROR_TYPES.get(error.status, "invalid_request_error")
    return _LlamaError(error=_LlamaProblem(code=error.status, message=str(error), type=kind))
