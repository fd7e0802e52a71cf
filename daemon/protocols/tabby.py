"""Tabby's protocol: completions, feedback events and health."""

import os
import platform
from importlib.metadata import version
from typing import Literal

from aiohttp import web
from pydantic import BaseModel, Field

from ghostfill.daemon.http.access import IDENTITY
from ghostfill.daemon.http.replies import RequestError, json_reply, read_body
from ghostfill.daemon.http.routes import Route
from ghostfill.daemon.protocols.exchange import Exchange, healthy_status
from ghostfill.daemon.protocols.fields import Count, Name
from ghostfill.daemon.protocols.marked import Parts
from ghostfill.daemon.protocols.prompts import bounded, file_of
from ghostfill.daemon.service.service import Service
from ghostfill.engine.core.policy import Trigger
from ghostfill.engine.core.request import (
    ClientAbilities,
    CompletionRequest,
    RepositoryContext,
    Sampling,
)
from ghostfill.engine.documents.windows import Snippet

# tabby-agent uses this version to decide which routes exist.
_TABBY_VERSION = "v0.32.0"


class _TabbySnippet(BaseModel):
    filepath: str
    body: str


class _Segments(BaseModel):
    prefix: str
    suffix: str | None = None
    filepath: Name | None = None
    declarations: list[_TabbySnippet] | None = None
    relevant_snippets_from_changed_files: list[_TabbySnippet] | None = None
    relevant_snippets_from_recently_opened_files: list[_TabbySnippet] | None = None

    def context(self) -> RepositoryContext:
        groups = (
            self.declarations,
            self.relevant_snippets_from_changed_files,
            self.relevant_snippets_from_recently_opened_files,
        )
        sent = (each for group in groups for each in group or ())
        return bounded(Snippet(each.filepath, each.body) for each in sent)


class _DebugOptions(BaseModel):
    raw_prompt: str | None = Field(default=None, description="Not supported.")
    return_prompt: bool = False


class TabbyBody(BaseModel):
    segments: _Segments | None = None
    language: Name | None = None
    user: Name | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    seed: int | None = Field(default=None, ge=0, le=2**64 - 1)
    mode: Literal["standard"] = "standard"
    debug_options: _DebugOptions | None = None
    trigger: Trigger | None = None
    max_tokens: Count | None = None


class _TabbyChoice(BaseModel):
    index: int = 0
    text: str


class TabbyReply(BaseModel):
    id: str
    choices: list[_TabbyChoice]
    mode: Literal["standard"] = "standard"
    debug_data: dict[str, str] | None = None


class _EventBody(BaseModel):
    type: Literal["view", "select", "dismiss"]
    completion_id: Name
    choice_index: int = Field(ge=0, lt=2**32)
    view_id: Name | None = None
    elapsed: int | None = Field(default=None, ge=0, lt=2**32)
    select_kind: str | None = None


class _Health(BaseModel):
    status: Literal["ok"] = "ok"
    server: Literal["ghostfill"] = "ghostfill"
    model: str | None
    device: str | None
    state: str
    arch: str
    cpu_count: int | None
    version: dict[str, str]


class _ServerSetting(BaseModel):
    disable_client_side_telemetry: bool = True


class TabbyRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._version = version("ghostfill")

    def table(self) -> list[Route]:
        setting = "/v1beta/server_setting"
        return [
            Route("POST", "/v1/events", self._note_event, "Feedback, for the log", (_EventBody,)),
            Route("GET", "/v1/health", self._health, "Model and device", (), (_Health,)),
            Route("POST", "/v1/health", self._health, "Model and device", (), (_Health,)),
            Route("GET", setting, self._setting, "For tabby-agent", (), (_ServerSetting,)),
        ]

    async def complete(self, request: web.Request) -> web.Response:
        with Exchange(self._service, request, "tabby") as exchange:
            body = await read_body(request, TabbyBody, invalid_status=422)
            answer = await exchange.answer(self._translate(body, exchange))
        reply = TabbyReply(id=answer.id, choices=[_TabbyChoice(text=answer.completion.text)])
        if debug := body.debug_options:
            reply.debug_data = {"prompt": answer.completion.prompt} if debug.return_prompt else {}
        return json_reply(reply.model_dump(exclude_none=True))

    def _translate(self, body: TabbyBody, exchange: Exchange) -> CompletionRequest:
        if body.debug_options and body.debug_options.raw_prompt is not None:
            raise RequestError(400, "debug_options.raw_prompt is not supported. Send prompt.")
        if (segments := body.segments) is None:
            raise RequestError(400, 'prompt or segments is required: {"prompt": "..."}')
        parts = Parts(segments.prefix, segments.suffix or "", body.language, segments.filepath)
        # tabby-agent asks at every keystroke, with no trigger. It also omits closers from the
        # suffix, and then overwrites them.
        file, is_agent = file_of(parts), "tabby-agent" in (exchange.agent or "")
        overwrites = is_agent and not parts.suffix[:200].partition("\n")[0].strip()
        return CompletionRequest(
            exchange.caller(body.user),
            parts.prefix,
            parts.suffix,
            file,
            exchange.policy(body.trigger, Trigger.AUTOMATIC if is_agent else Trigger.INVOKED, file),
            ClientAbilities(supersedes=bool(parts.path), overwrites_rest=overwrites),
            segments.context(),
            body.max_tokens,
            Sampling(body.temperature or 0.0, body.seed),
        )

    async def _note_event(self, request: web.Request) -> web.Response:
        body = await read_body(request, _EventBody)
        fields = body.model_dump(exclude={"type", "select_kind"}, exclude_none=True)
        if body.type == "select" and request.query.get("select_kind", body.select_kind) == "line":
            fields["kind"] = "line"
        self._service.events.add(body.type, fields, request[IDENTITY].user)
        return web.Response(text="")

    async def _health(self, _request: web.Request) -> web.Response:
        status = healthy_status(self._service)
        health = _Health(
            model=status.model,
            device=status.device,
            state=status.state,
            arch=platform.machine(),
            cpu_count=os.cpu_count(),
            version={"ghostfill": self._version, "git_describe": _TABBY_VERSION},
        )
        return json_reply(health)

    async def _setting(self, _request: web.Request) -> web.Response:
        return json_reply(_ServerSetting())
