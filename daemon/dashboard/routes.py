"""The dashboard's routes. Static files are public; the data needs a token or a named key."""

import asyncio
import time
from functools import partial
from importlib.resources import files

import msgspec
from aiohttp import web

from ghostfill.daemon.dashboard.query import Query
from ghostfill.daemon.dashboard.worker import Reader
from ghostfill.daemon.http.access import AccessRole, require
from ghostfill.daemon.http.replies import RequestError
from ghostfill.daemon.service.service import Service
from ghostfill.daemon.workers import Worker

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
_IDLE_S = 180
_LISTS = ("starts", "open")


class DashboardRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._reader: Worker[Reader] | None = None
        self._idle: asyncio.TimerHandle | None = None

    def table(self) -> list[web.RouteDef]:
        return [
            web.get(DASHBOARD_ROUTE.rstrip("/"), self._redirect),
            web.get(f"{DASHBOARD_ROUTE}data/log", self._log),
            web.get(DASHBOARD_ROUTE + r"{name:(?:[a-z]+\.(?:css|js))?}", self._file),
        ]

    async def close(self, _app: web.Application) -> None:
        if self._reader:
            await self._reader.close()

    async def _redirect(self, request: web.Request) -> web.Response:
        query = request.rel_url.raw_query_string
        return web.Response(status=308, headers={"Location": f"dashboard/?{query}".rstrip("?")})

    async def _file(self, request: web.Request) -> web.Response:
        name = request.match_info["name"] or "index.html"
        file = files("ghostfill.daemon.dashboard").joinpath("page", name)
        if not file.is_file():
            raise web.HTTPNotFound
        kind = _TYPES[name.rpartition(".")[2]]
        return web.Response(text=file.read_text("utf-8"), content_type=kind, headers=_HEADERS)

    async def _log(self, request: web.Request) -> web.Response:
        identity = require(request, AccessRole.OWNER, AccessRole.VIEWER, AccessRole.KEY_HOLDER)
        if identity.role is AccessRole.KEY_HOLDER and identity.user is None:
            raise RequestError(409, "A shared key does not say whose records to show.")
        # An open page postpones the daemon's idle exit.
        self._service.last_request_at = time.monotonic()
        given = {**request.query, **{name: request.query.getall(name, []) for name in _LISTS}}
        try:
            query = msgspec.convert(given, Query, strict=False)
        except msgspec.ValidationError as error:
            raise RequestError(400, f"The address is not valid: {error}") from None
        if (
            reply := await self._running_reader().call(Reader.answer, query, identity.user)
        ) is None:
            raise RequestError(
                503, "The process that reads the log has ended. See the daemon's log."
            )
        logs_code = {"Ghostfill-Logs-Code": str(int(self._service.settings.log_code is not False))}
        return web.Response(
            body=reply, content_type="application/json", headers=_HEADERS | logs_code
        )

    def _running_reader(self) -> Worker[Reader]:
        """It starts when a page asks, and ends when none has for a while."""
        if self._reader is None or self._reader.running.done():
            self._reader = Worker(partial(Reader, self._service.events.folder))
        if self._idle:
            self._idle.cancel()
        self._idle = asyncio.get_running_loop().call_later(_IDLE_S, self._reader.running.cancel)
        return self._reader
