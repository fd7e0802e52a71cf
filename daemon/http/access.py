"""Authenticating HTTP requests, and blocking those that come from foreign web pages."""

import hmac
from dataclasses import dataclass, field
from enum import Enum, auto
from urllib.parse import urlsplit

from aiohttp import web

from ghostfill.daemon.editors.editor import OWNER
from ghostfill.daemon.http.keys import KeyStore
from ghostfill.daemon.http.replies import RequestError
from ghostfill.daemon.link.runtime import Address, is_loopback
from ghostfill.daemon.service.service import Service


class AccessRole(Enum):
    OWNER = auto()
    # The owner's browser, which may only read the log.
    VIEWER = auto()
    # Another program of the owner's. It gets workspace context, but neither the log nor `stop`.
    OWNERS_CLIENT = auto()
    KEY_HOLDER = auto()
    LOCAL = auto()
    UNAUTHENTICATED = auto()


@dataclass(frozen=True)
class Identity:
    role: AccessRole
    # The name of the key, if it has one.
    user: str | None = None
    # True for the shared key or the owner's token, on a daemon that also has named keys.
    is_beside_named_keys: bool = field(default=False, compare=False)

    @property
    def is_owner(self) -> bool:
        return self.role in (AccessRole.OWNER, AccessRole.OWNERS_CLIENT)

    @property
    def caller(self) -> str:
        return OWNER if self.role is AccessRole.OWNER else f"key:{self.user or ''}"


IDENTITY = web.RequestKey("identity", Identity)


class Access:
    def __init__(self, service: Service, keys: KeyStore, address: Address | None) -> None:
        self._service = service
        self._keys, self._owners_keys = keys, keys.of_owner()
        self._tokens = (
            {AccessRole.OWNER: address.token, AccessRole.VIEWER: address.viewer_token}
            if address
            else {}
        )

    def identify(self, request: web.Request) -> Identity:
        """Authenticate, raising 403 for a foreign Host or Origin. `require` checks the role."""
        settings = self._service.settings
        needs_key = settings.api_key is not None or self._keys.is_in_use
        self._check_host_and_origin(request, needs_key)
        scheme, _, offered = request.headers.get("Authorization", "").partition(" ")
        offered = offered if scheme.lower() == "bearer" else request.headers.get("X-Api-Key", "")
        for role, token in self._tokens.items():
            if _is_same(offered, token):
                return Identity(role, None, self._keys.is_in_use)
        if offered and self._owners_keys.user_of(offered.strip()):
            return Identity(AccessRole.OWNERS_CLIENT, None, self._keys.is_in_use)
        if not needs_key:
            return Identity(AccessRole.LOCAL)
        if user := self._keys.user_of(offered.strip()):
            return Identity(AccessRole.KEY_HOLDER, user)
        is_known = settings.api_key and _is_same(offered, settings.api_key.get_secret_value())
        role = AccessRole.KEY_HOLDER if is_known else AccessRole.UNAUTHENTICATED
        return Identity(role, None, self._keys.is_in_use)

    def allowed_origin(self, request: web.Request) -> str | None:
        origin = request.headers.get("Origin", "")
        return origin if origin.lower() in self._service.settings.allowed_origins else None

    def _check_host_and_origin(self, request: web.Request, needs_key: bool) -> None:
        """Block DNS rebinding and cross-site requests: a page cannot forge these headers."""
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        name = _host_of(f"//{host or 'localhost'}")
        # With a key any Host is allowed, since a reverse proxy may pass on its own name.
        if not (needs_key or is_loopback(name) or name in self._service.settings.allowed_hosts):
            raise RequestError(
                403, "The Host header does not name this machine. See the allowed_hosts setting."
            )
        is_own = origin is None or is_loopback(_host_of(origin)) or origin.endswith(f"//{host}")
        if not (is_own or self.allowed_origin(request)):
            raise RequestError(
                403, "The Origin header does not name this machine. See allowed_origins."
            )


def require(request: web.Request, *roles: AccessRole) -> Identity:
    identity = request[IDENTITY]
    if identity.role is AccessRole.UNAUTHENTICATED:
        raise RequestError(401, "Send a valid API key as `Authorization: Bearer KEY`.")
    if identity.role not in roles:
        raise RequestError(403, "This route is not for you. It needs the owner's token or a key.")
    return identity


def _host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_same(offered: str, secret: str) -> bool:
    first, second = (each.encode(errors="surrogateescape") for each in (offered.strip(), secret))
    return hmac.compare_digest(first, second)
