"""The dashboard's routes. Static files are public; the data needs a token or a named key."""

import asyncio
import time
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from aiohttp import web
from pydantic import BaseModel, Field, ValidationError

from ghostfill.daemon.config.errors import UserError, describe
from ghostfill.daemon.dashboard import queries
from ghostfill.daemon.http.access import Role, require
from ghostfill.daemon.http.replies import RequestError, json_reply
from ghostfill.daemon.service.service import Service

DASHBOARD_ROUTE = "/dashboard/"
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; frame-ancestors 'none'; base-uri 'none'; "
    "form-action 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_LAST_MS = 10**13


class _Query(BaseModel):
    days: int = 7
    kind: str = "all"
    before: int = _LAST_MS
    id: str = ""
    ts: int = Field(default=0, ge=0, le=_LAST_MS)


class DashboardRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        # Only one thread reads the log at a time, so that completions stay fast.
        self._reading = asyncio.Lock()

    def table(self) -> list[web.RouteDef]:
        return [
            web.get(DASHBOARD_ROUTE.rstrip("/"), self._redirect),
            web.get(f"{DASHBOARD_ROUTE}data/overview", self._overview),
            web.get(f"{DASHBOARD_ROUTE}data/story", self._records),
            web.get(f"{DASHBOARD_ROUTE}data/ping", self._ping),
            web.get(DASHBOARD_ROUTE + r"{name:(?:[a-z]+\.(?:css|js))?}", self._file),
        ]

    async def _redirect(self, _request: web.Request) -> web.Response:
        return web.Response(status=308, headers={"Location": "dashboard/"})

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"] or "index.html"
        file = files("ghostfill.daemon.dashboard").joinpath("page", name)
        if not file.is_file():
            raise web.HTTPNotFound
        kind = _TYPES[name.rpartition(".")[2]]
        return web.Response(text=file.read_text("utf-8"), content_type=kind, headers=_HEADERS)

    async def _ping(self, request: web.Request) -> web.Response:
        """An open page calls this to postpone the daemon's idle exit."""
        self._authorise(request)
        return web.Response(status=204)

    async def _overview(self, request: web.Request) -> web.Response:
        user, query = self._authorise(request)
        if query.days not in queries.DAYS:
            raise RequestError(400, f"days is one of {queries.DAYS}.")
        wanted = (query.days, query.kind, query.before)
        return await self._read(lambda folder: queries.overview(folder, user, *wanted))

    async def _records(self, request: web.Request) -> web.Response:
        user, query = self._authorise(request)
        return await self._read(lambda folder: queries.records_of(folder, user, query.id, query.ts))

    def _authorise(self, request: web.Request) -> tuple[str | None, _Query]:
        identity = require(request, Role.OWNER, Role.VIEWER, Role.KEY_HOLDER)
        if identity.role is Role.KEY_HOLDER and identity.user is None:
            raise RequestError(403, "A shared key does not say whose records to show.")
        self._service.last_request_at = time.monotonic()
        try:
            return identity.user, _Query.model_validate(dict(request.query))
        except ValidationError as error:
            raise RequestError(400, describe(error)) from None

    async def _read(self, query: Callable[[Path], object]) -> web.Response:
        try:
            async with self._reading:
                reply = json_reply(await asyncio.to_thread(query, self._service.events.folder))
        except UserError as error:
            raise RequestError(503, str(error)) from error
        reply.headers.update(_HEADERS)
        return reply
