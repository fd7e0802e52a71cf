"""The HTTP client for the upstream."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from typing import Any

import aiohttp
import orjson

from ghostfill.daemon.link.tls import tls_context
from ghostfill.daemon.upstream.chunks import Chunk, read_chunks
from ghostfill.engine.core.request import InvalidRequestError

_CONNECT_S = 5
_LONGEST_REPLY_BYTES = 4 * 2**20
_CAUSES = {
    401: "it needs a key in upstream_key",
    403: "it refused the key in upstream_key",
    404: "it has no such route or model",
    429: "it is overloaded",
    503: "it is unavailable or still loading",
}

# It takes one of OpenAI's routes, and a body.
Stream = Callable[[str, dict[str, Any]], AsyncGenerator[Chunk, None]]


class UpstreamError(Exception):
    """The message never includes the upstream's reply, which might quote the prompt."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        detail = f" (HTTP {status})" if status else ""
        super().__init__(f"The upstream failed: {cause}{detail}.")
        self.status = status


@contextlib.contextmanager
def refusals_as_invalid() -> Iterator[None]:
    """Around a generation, where these statuses blame the request and not the upstream."""
    try:
        yield
    except UpstreamError as error:
        if error.status in (400, 413, 422):
            raise InvalidRequestError(
                f"The upstream refused the request (HTTP {error.status}). Its log says why; "
                f"its context may be too small."
            ) from error
        raise


class UpstreamClient:
    def __init__(self, url: str, key: str | None, timeout_s: float) -> None:
        self.url = url.rstrip("/")
        self.root = self.url.removesuffix("/v1")
        self._timeout_s = timeout_s
        self._http = aiohttp.ClientSession(
            headers={"Authorization": f"Bearer {key}"} if key else {},
            # Most streams are cut short, and a kept connection may have gone stale.
            connector=aiohttp.TCPConnector(force_close=True, limit=0, ssl=tls_context()),
        )

    async def aclose(self) -> None:
        await self._http.close()

    async def fetch(
        self,
        url: str,
        body: dict[str, Any] | None = None,
        *,
        most: int = _LONGEST_REPLY_BYTES,
        timeout_s: float | None = None,
    ) -> Any:
        async with self._request(url, body, timeout_s or self._timeout_s) as reply:
            content = bytearray()
            async for part in reply.content.iter_any():
                content += part
                if len(content) > most:
                    raise UpstreamError("its reply is far too long")
            return orjson.loads(content)

    async def stream(self, route: str, body: dict[str, Any]) -> AsyncGenerator[Chunk, None]:
        """Closing the generator disconnects, which stops the upstream's work."""
        body = body | {"stream": True, "stream_options": {"include_usage": True}}
        has_finished = False
        with refusals_as_invalid():
            async with self._request(self.url + route, body, self._timeout_s) as reply:
                async for line in reply.content:
                    if (chunks := _read_event(line)) is None:
                        break
                    for chunk in chunks:
                        has_finished |= chunk.finish is not None
                        yield chunk
        if not has_finished:
            raise UpstreamError("its stream broke off")

    @contextlib.asynccontextmanager
    async def _request(
        self, url: str, body: dict[str, Any] | None, timeout_s: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        method = "GET" if body is None else "POST"
        timeout = aiohttp.ClientTimeout(sock_connect=_CONNECT_S, sock_read=timeout_s)
        try:
            async with self._http.request(
                method, url, json=body, allow_redirects=False, timeout=timeout
            ) as reply:
                if reply.status != 200:
                    cause = _CAUSES.get(reply.status, "it answered with an error")
                    raise UpstreamError(cause, reply.status)
                yield reply
        except TimeoutError as error:
            raise UpstreamError(f"it was silent for {timeout_s:g} s") from error
        except aiohttp.ClientConnectorError as error:
            raise UpstreamError(f"cannot connect: {error.os_error.strerror}") from error
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as error:
            raise UpstreamError("its stream broke off") from error
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise UpstreamError("its reply is not in OpenAI's format") from error


def _read_event(line: bytes) -> list[Chunk] | None:
    """A line of server-sent events. None at their end."""
    if not line.startswith(b"data:"):
        return []
    if (data := line.removeprefix(b"data:").strip()) == b"[DONE]":
        return None
    if "error" in (event := orjson.loads(data)):
        raise UpstreamError("it reported an error in mid-stream")
    return read_chunks(event)
