"""Tabby's protocol: completions, feedback events and health."""

import os
import platform
from importlib.metadata import version
from typing import Literal

from aiohttp import web
from pydantic import BaseModel, Field

from ghostfill.daemon.events.records import Origin
from ghostfill.daemon.http.replies import RequestError, json_reply, read_body
from ghostfill.daemon.link.messages import State
from ghostfill.daemon.service import NOT_READY, Service
from ghostfill.engine.request import CompletionRequest, Halt, Trigger

# tabby-agent decides from this which routes exist.
_TABBY_VERSION = "v0.32.0"
_LOADING = "The model is still being fetched or loaded. Try again shortly."
_NAME_LENGTH = 4096


class _Segments(BaseModel):
    prefix: str
    suffix: str | None = None
    filepath: str | None = Field(default=None, max_length=_NAME_LENGTH)


class _DebugOptions(BaseModel):
    raw_prompt: str | None = None
    return_prompt: bool = False


class _CompletionBody(BaseModel):
    segments: _Segments | None = None
    language: str | None = Field(default=None, max_length=_NAME_LENGTH)
    user: str | None = Field(default=None, max_length=_NAME_LENGTH)
    temperature: float | None = Field(default=None, ge=0, le=2)
    seed: int | None = Field(default=None, ge=0, lt=2**64)
    mode: Literal["standard"] = "standard"
    debug_options: _DebugOptions | None = None
    trigger: Trigger | None = None
    max_tokens: int | None = Field(default=None, ge=0, lt=2**31)


class _EventBody(BaseModel):
    type: Literal["view", "select", "dismiss"]
    completion_id: str = Field(max_length=_NAME_LENGTH)
    choice_index: int = Field(ge=0, lt=2**32)
    view_id: str | None = Field(default=None, max_length=_NAME_LENGTH)
    elapsed: int | None = Field(default=None, ge=0, lt=2**32)
    select_kind: str | None = None


class TabbyRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._version = version("ghostfill")

    def table(self) -> list[web.RouteDef]:
        return [
            web.post("/v1/completions", self._complete),
            web.post("/v1/events", self._note_event),
            web.get("/v1/health", self._health),
            web.post("/v1/health", self._health),
        ]

    async def _complete(self, request: web.Request) -> web.Response:
        agent = request.headers.get("User-Agent")
        try:
            body = await read_body(request, _CompletionBody)
            origin = Origin("tabby", agent, body.user)
            wanted = self._translate(body, agent or "")
        except RequestError as error:
            self._service.record_refusal(Origin("tabby", agent), str(error))
            raise
        answer = await self._service.complete(wanted, origin)
        completion = answer.completion
        if completion.stop == NOT_READY:
            raise RequestError(503, completion.error or _LOADING)
        if completion.stop == Halt.FAILED:
            raise RequestError(500, f"The completion failed: {completion.error}")
        reply = {
            "id": answer.id,
            "choices": [{"index": 0, "text": completion.text}],
            "mode": "standard",
        }
        if body.debug_options:
            debug = {"prompt": completion.prompt} if body.debug_options.return_prompt else {}
            return json_reply(reply | {"debug_data": debug})
        return json_reply(reply)

    def _translate(self, body: _CompletionBody, agent: str) -> CompletionRequest:
        if body.debug_options and body.debug_options.raw_prompt is not None:
            raise RequestError(400, "debug_options.raw_prompt is not supported. Send segments.")
        if body.segments is None:
            raise RequestError(400, 'segments is required: {"segments": {"prefix": "..."}}')
        # tabby-agent asks at every key and does not say so.
        habit = Trigger.AUTOMATIC if "tabby-agent" in agent else Trigger.INVOKED
        return CompletionRequest(
            caller=f"http:{body.user or ''}",
            prefix=body.segments.prefix,
            suffix=body.segments.suffix or "",
            language=body.language,
            filepath=body.segments.filepath,
            document=body.segments.filepath or None,
            trigger=body.trigger or self._service.settings.trigger or habit,
            max_tokens=body.max_tokens,
            temperature=body.temperature or 0.0,
            seed=body.seed,
        )

    async def _note_event(self, request: web.Request) -> web.Response:
        try:
            body = await read_body(request, _EventBody)
        except RequestError as error:
            raise RequestError(400, str(error)) from None
        fields = body.model_dump(exclude={"type", "select_kind"}, exclude_none=True)
        if body.type == "select" and request.query.get("select_kind", body.select_kind) == "line":
            fields["kind"] = "line"
        self._service.events.add(body.type, fields)
        return web.Response()

    async def _health(self, _request: web.Request) -> web.Response:
        # An unloaded model counts as healthy, and is not woken: the next completion loads it.
        status = self._service.status
        if status.model is None or status.state is State.FAILED:
            raise RequestError(503, status.problem or _LOADING)
        return json_reply(
            {
                "status": "ok",
                "server": "ghostfill",
                "model": status.model,
                "device": status.device,
                "state": status.state,
                "arch": platform.machine(),
                "cpu_count": os.cpu_count(),
                "version": {"ghostfill": self._version, "git_describe": _TABBY_VERSION},
            }
        )
