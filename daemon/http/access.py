"""Who may ask: programs on this machine, or holders of the API key. Never a web page."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from ghostfill.daemon.http.replies import RequestError


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def guard(api_key: str | None) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if api_key is None:
            _check_is_local(request)
        else:
            _check_key(request, api_key)
        return await handler(request)

    return check


def _check_key(request: web.Request, api_key: str) -> None:
    scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
    is_right = hmac.compare_digest(
        offered.strip().encode(errors="surrogateescape"), api_key.encode(errors="surrogateescape")
    )
    if scheme.lower() != "bearer" or not is_right:
        raise RequestError(401, "Send the API key as `Authorization: Bearer KEY`.")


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
