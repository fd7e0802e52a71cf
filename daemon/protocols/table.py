"""Every protocol's routes together. Tabby and OpenAI share one path."""

from dataclasses import replace

from aiohttp import web
from pydantic import BaseModel

from ghostfill.daemon.http.replies import EVENTS_THEN_DONE, read_body, read_bytes
from ghostfill.daemon.http.routes import Route
from ghostfill.daemon.protocols.exchange import Exchange
from ghostfill.daemon.protocols.llama import LlamaRoutes
from ghostfill.daemon.protocols.ollama import OllamaRoutes
from ghostfill.daemon.protocols.openai import OpenAiRoutes
from ghostfill.daemon.protocols.openai_types import CompletionBody, TextReply
from ghostfill.daemon.protocols.tabby import TabbyBody, TabbyReply, TabbyRoutes
from ghostfill.daemon.service.service import Service

# Users often leave `/v1` out of the base address that they give a client.
_ALSO_WITHOUT_V1 = ("/v1/completions", "/v1/chat/completions", "/v1/models")


class _Keys(BaseModel):
    segments: object = None


def protocol_routes(service: Service) -> list[Route]:
    tabby, openai = TabbyRoutes(service), OpenAiRoutes(service)

    async def complete(request: web.Request) -> web.StreamResponse:
        with Exchange(service, request, "http"):
            is_openai = await _is_openai(request)
        return await (openai if is_openai else tabby).complete(request)

    summary = "Complete `segments`, as Tabby does, or a `prompt`, as OpenAI does"
    bodies, replies = (CompletionBody, TabbyBody), (TextReply, TabbyReply)
    shared = Route("POST", "/v1/completions", complete, summary, bodies, replies, EVENTS_THEN_DONE)
    others = (tabby, openai, LlamaRoutes(service), OllamaRoutes(service))
    routes = [shared, *(route for each in others for route in each.table())]
    return routes + [
        replace(each, path=each.path.removeprefix("/v1"), is_alias=True)
        for each in routes
        if each.path in _ALSO_WITHOUT_V1
    ]


async def _is_openai(request: web.Request) -> bool:
    # A cheap substring test saves most Tabby requests from being parsed twice.
    if b'"prompt"' not in await read_bytes(request):
        return False
    return (await read_body(request, _Keys)).segments is None
