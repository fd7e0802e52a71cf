"""The aiohttp application: public routes, and middleware for access, CORS and errors."""

from functools import cache

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST

from ghostfill.daemon.config import limits
from ghostfill.daemon.http.access import IDENTITY, Access, AccessRole, require
from ghostfill.daemon.http.openapi import openapi_document
from ghostfill.daemon.http.replies import RequestError, json_reply
from ghostfill.daemon.http.routes import Route, default_error
from ghostfill.daemon.protocols.table import protocol_routes
from ghostfill.daemon.service.service import Service

_MAY_COMPLETE = (
    AccessRole.OWNER,
    AccessRole.OWNERS_CLIENT,
    AccessRole.KEY_HOLDER,
    AccessRole.LOCAL,
)
_PREFLIGHT = {
    hdrs.ACCESS_CONTROL_ALLOW_METHODS: "GET, POST",
    hdrs.ACCESS_CONTROL_ALLOW_HEADERS: "Authorization, *",
}


def build_app(service: Service, access: Access) -> web.Application:
    """Build the app with its public routes. Routes added later must call `require` themselves."""
    routes = protocol_routes(service)
    document = cache(lambda: openapi_document([each for each in routes if not each.is_alias]))

    async def describe(_request: web.Request) -> web.Response:
        return json_reply(document())

    async def metrics(_request: web.Request) -> web.Response:
        headers = {hdrs.CONTENT_TYPE: CONTENT_TYPE_LATEST}
        return web.Response(body=service.metrics.exposition(), headers=headers)

    public = [
        *routes,
        Route("GET", "/metrics", metrics, "For Prometheus"),
        Route("GET", "/openapi.json", describe, "This API"),
    ]
    middleware = _Middleware(access, {route.path: route for route in public})
    app = web.Application(middlewares=[middleware.handle], client_max_size=limits.BODY_BYTES)
    app.on_response_prepare.append(middleware.add_headers)
    app.add_routes(web.route(each.method, each.path, each.handler) for each in public)
    return app


class _Middleware:
    def __init__(self, access: Access, routes: dict[str, Route]) -> None:
        self._access = access
        self._routes = routes
        self._held_bytes = 0

    @web.middleware
    async def handle(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        route = self._routes.get(request.path)
        headers = {}
        try:
            return await self._dispatch(request, route, handler)
        except RequestError as error:
            refusal = error
        except web.HTTPError as error:
            path = ascii(request.rel_url.raw_path[:200])
            refusal = RequestError(error.status, f"{error.reason}: {request.method} {path}")
            headers = {name: value for name, value in error.headers.items() if name == hdrs.ALLOW}
        error_format = route.error_format if route else default_error
        reply = json_reply(error_format(refusal), refusal.status)
        retry = {hdrs.RETRY_AFTER: "1"} if reply.status in (429, 503) else {}
        reply.headers.update(headers | retry)
        return reply

    async def add_headers(self, request: web.Request, reply: web.StreamResponse) -> None:
        if origin := self._access.allowed_origin(request):
            reply.headers.update({hdrs.ACCESS_CONTROL_ALLOW_ORIGIN: origin, hdrs.VARY: "Origin"})

    async def _dispatch(
        self, request: web.Request, route: Route | None, handler: Handler
    ) -> web.StreamResponse:
        request[IDENTITY] = self._access.identify(request)
        if request.method == hdrs.METH_OPTIONS and self._access.allowed_origin(request):
            return web.Response(status=204, headers=_PREFLIGHT)
        if route and route.needs_key:
            require(request, *_MAY_COMPLETE)
        size = _largest_size(request)
        if self._held_bytes + size > limits.ALL_BODIES_BYTES:
            raise RequestError(503, "Too many large requests are under way. Try again shortly.")
        self._held_bytes += size
        try:
            return await handler(request)
        finally:
            self._held_bytes -= size


def _largest_size(request: web.Request) -> int:
    """Return an upper bound on the body's size. A chunked or compressed one may reach the limit."""
    if not request.body_exists:
        return 0
    is_plain = request.content_length is not None and hdrs.CONTENT_ENCODING not in request.headers
    return min(request.content_length or 0, limits.BODY_BYTES) if is_plain else limits.BODY_BYTES
