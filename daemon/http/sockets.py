"""The socket that the daemon listens on, and how many connections it takes."""

import asyncio
import errno
import socket

from aiohttp import web

from ghostfill.daemon.config import limits
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.link.runtime import RuntimeFiles, is_loopback

_TOO_MANY = b'{"error":{"message":"Too many connections are open.","type":"server_error"}}'


def listen(settings: Settings, *, takes_any_port: bool, has_named_keys: bool) -> socket.socket:
    host, port = settings.host, settings.port
    if not is_loopback(host) and settings.api_key is None and not has_named_keys:
        raise UserError(
            f"Listening on {host} opens the daemon to other machines. Set --api-key, or run "
            f"`ghostfill keys add NAME`."
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        # On Windows, Hyper-V, WSL and Docker reserve ranges of ports, anew at each boot.
        if error.errno in (errno.EADDRINUSE, errno.EACCES) and takes_any_port:
            return socket.create_server((host, 0), family=family)
        if error.errno == errno.EADDRINUSE:
            running = RuntimeFiles().read()
            is_ours = running is not None and running.url.endswith(f":{port}")
            fix = "End its daemon with `ghostfill stop`" if is_ours else "Stop what holds it"
            raise UserError(
                f"Port {port} on {host} is already in use. {fix}, or choose another with --port."
            ) from error
        raise UserError(f"Cannot listen on {host}, port {port}: {_reason(error)}.") from error


def _reason(error: OSError) -> str:
    if (error.errno or 0) < 0 or error.errno == socket.EAI_NONAME:
        return "the host is unknown"
    if error.errno == errno.EACCES:
        return "the system reserves that port. Choose another with --port"
    return str(error.strerror).partition(" (while")[0].rstrip(". ")


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def local_url_of(listener: socket.socket) -> str:
    """A socket that listens on every address is reached on loopback."""
    return url_of(listener).replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")


async def accept(listener: socket.socket, server: web.Server) -> asyncio.Server:
    def connect() -> asyncio.Protocol:
        return server() if len(server.connections) < limits.CONNECTIONS else _BusyProtocol()

    return await asyncio.get_running_loop().create_server(connect, sock=listener, backlog=1024)


class _BusyProtocol(asyncio.Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        transport.write(
            b"HTTP/1.1 503 Service Unavailable\r\nContent-Type: application/json\r\n"
            b"Retry-After: 1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%b"
            % (len(_TOO_MANY), _TOO_MANY)
        )
        # Closing with the request unread would reset the connection, and lose the reply.
        transport.write_eof()
        asyncio.get_running_loop().call_later(0.1, transport.close)
