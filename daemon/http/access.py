"""Who may ask: programs on this machine, or holders of the API key. Never a web page."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from ghostfill.daemon.http.replies import RequestError
from ghostfill.daemon.service import Service

_OWNER_ROUTES = "/ghostfill/"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def guard(service: Service, owner_token: str | None) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        api_key = service.settings.api_key
        if owner_token is not None and _bears(request, owner_token):
            return await handler(request)
        if api_key is None:
            _check_is_local(request)
        elif not _bears(request, api_key.get_secret_value()):
            raise RequestError(401, "Send the API key as `Authorization: Bearer KEY`.")
        if request.path.startswith(_OWNER_ROUTES):
            raise RequestError(403, "This route is for the user who started the daemon.")
        return await handler(request)

    return check


def _bears(request: web.Request, secret: str) -> bool:
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    return scheme.lower() == "bearer" and hmac.compare_digest(
        offered.strip().encode(errors="surrogateescape"), secret.encode(errors="surrogateescape")
    )


def _check_is_local(request: web.Request) -> None:
    """A page in a browser can reach loopback, but it cannot hide its origin or our host's name."""
    for header, scheme in (("Host", "//"), ("Origin", "")):
        if header not in request.headers:
            continue
        try:
            host = urlsplit(scheme + request.headers[header]).hostname or ""
        except ValueError:
            host = ""
        if not is_loopback(host):
            raise RequestError(403, f"The {header} header does not name this machine.")
