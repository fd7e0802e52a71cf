"""Reading a JSON body, and replying with JSON, a stream or an error."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from typing import TypeVar

import orjson
from aiohttp import web
from pydantic import BaseModel, ValidationError

from ghostfill.daemon.config import limits
from ghostfill.daemon.config.validation import describe

_Body = TypeVar("_Body", bound=BaseModel)


class RequestError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


ErrorFormat = Callable[[RequestError], BaseModel]


@dataclass(frozen=True)
class Framing:
    content_type: str
    frame: Callable[[bytes], bytes]
    last: bytes = b""


def _event(content: bytes) -> bytes:
    # The twinny client splits lines at every `data:`, so escape it inside JSON strings.
    return b"data: %b\n\n" % content.replace(b"data:", rb"data\u003a")


EVENTS = Framing("text/event-stream", _event)
EVENTS_THEN_DONE = Framing("text/event-stream", _event, b"data: [DONE]\n\n")
LINES = Framing("application/x-ndjson", lambda content: content + b"\n")


def json_reply(body: object, status: int = 200) -> web.Response:
    return web.Response(body=_encode(body), status=status, content_type="application/json")


async def read_bytes(request: web.Request) -> bytes:
    try:
        async with asyncio.timeout(limits.STALL_S):
            return await request.read()
    except web.HTTPRequestEntityTooLarge:
        limit = request.client_max_size // 2**20
        raise RequestError(413, f"The request is larger than {limit} MiB.") from None
    except web.RequestPayloadError:
        raise RequestError(
            400, "The body's length or encoding is not as its headers say."
        ) from None
    except TimeoutError:
        raise RequestError(408, f"The body did not arrive in {limits.STALL_S:g} s.") from None


async def read_body(request: web.Request, schema: type[_Body], invalid_status: int = 400) -> _Body:
    content = await read_bytes(request)
    # Bound memory use: each parsed value is many times the size of its JSON.
    if _has_too_many_values(content):
        raise RequestError(413, f"The body holds more than {limits.JSON_VALUES:,} JSON values.")
    try:
        return schema.model_validate_json(content.removeprefix(b"\xef\xbb\xbf"), strict=True)
    except ValidationError as error:
        is_json = error.errors()[0]["type"] != "json_invalid"
        raise RequestError(invalid_status if is_json else 400, describe(error)) from None


async def stream_reply(
    request: web.Request,
    framing: Framing,
    parts: AsyncGenerator[object, None],
    error_format: ErrorFormat,
) -> web.StreamResponse:
    """Send headers only with the first part, so that an early error gets its own HTTP status."""
    headers = {"Content-Type": framing.content_type, "Cache-Control": "no-store"}
    reply = web.StreamResponse(headers=headers | {"X-Accel-Buffering": "no"})

    async def send(content: bytes) -> None:
        await reply.prepare(request)
        async with asyncio.timeout(limits.STALL_S):
            await reply.write(content)

    try:
        async with contextlib.aclosing(parts):
            try:
                async for part in parts:
                    await send(framing.frame(_encode(part)))
            except RequestError as error:
                if not reply.prepared:
                    raise
                await send(framing.frame(_encode(error_format(error))))
        await send(framing.last)
    except (ConnectionError, TimeoutError):
        if request.transport:
            request.transport.abort()
    return reply


def _encode(body: object) -> bytes:
    """Encode as compact JSON on one line, the only form that llama.vim parses."""
    if isinstance(body, BaseModel):
        return body.model_dump_json().encode()
    return orjson.dumps(body)


def _has_too_many_values(content: bytes) -> bool:
    """Estimate from the `,` and `[` outside strings. Try a cheap count of all of them first."""

    def count(text: bytes) -> int:
        return text.count(b",") + text.count(b"[")

    if len(content) <= limits.JSON_VALUES or count(content) <= limits.JSON_VALUES:
        return False
    plain = content.replace(b"\\\\", b"").replace(b'\\"', b"")
    if plain.count(b'"') > 2 * limits.JSON_VALUES:
        return True
    return sum(map(count, plain.split(b'"')[::2])) > limits.JSON_VALUES
