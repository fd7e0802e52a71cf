"""The HTTP application, and the socket that it listens on."""

import errno
import os
import socket

from aiohttp import web

from ghostfill.daemon.errors import UserError
from ghostfill.daemon.http.access import guard, is_loopback
from ghostfill.daemon.http.owner import OwnerRoutes
from ghostfill.daemon.http.replies import errors_as_json
from ghostfill.daemon.http.tabby import TabbyRoutes
from ghostfill.daemon.link.runtime import RuntimeFiles
from ghostfill.daemon.service import Service
from ghostfill.daemon.settings import Settings

_LARGEST_BODY_BYTES = 16 * 2**20


def build_app(service: Service, owner: OwnerRoutes | None = None) -> web.Application:
    app = web.Application(
        middlewares=[errors_as_json, guard(service, owner.token if owner else None)],
        client_max_size=_LARGEST_BODY_BYTES,
    )
    app.add_routes(TabbyRoutes(service).table())
    if owner:
        app.add_routes(owner.table())
        app.on_shutdown.append(owner.disconnect_editors)
    return app


def listen(settings: Settings, *, takes_any_port: bool) -> socket.socket:
    host, port = settings.host, settings.port
    if not is_loopback(host) and settings.api_key is None:
        raise UserError(f"Listening on {host} opens the daemon to other machines. Set --api-key.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE and takes_any_port:
            return socket.create_server((host, 0), family=family)
        if error.errno == errno.EADDRINUSE:
            running = RuntimeFiles().read()
            is_ours = running is not None and running.url.endswith(f":{port}")
            fix = "End its daemon with `ghostfill stop`" if is_ours else "Stop what holds it"
            raise UserError(
                f"Port {port} on {host} is already in use. {fix}, or choose another with --port."
            ) from error
        reason = os.strerror(code) if (code := error.errno or 0) > 0 else "the host is unknown"
        raise UserError(f"Cannot listen on {host}, port {port}: {reason}.") from error


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def local_url_of(listener: socket.socket) -> str:
    """A socket that listens on every address is reached on loopback."""
    return url_of(listener).replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")
