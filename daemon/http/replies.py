"""JSON replies and errors."""

from typing import TypeVar

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, ValidationError

from ghostfill.daemon.errors import describe

_Body = TypeVar("_Body", bound=BaseModel)


class RequestError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def json_reply(body: object, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(body), status=status, content_type="application/json")


async def read_body(request: web.Request, shape: type[_Body]) -> _Body:
    try:
        return shape.model_validate_json(await request.read(), strict=True)
    except web.HTTPRequestEntityTooLarge:
        limit = request.client_max_size // 2**20
        raise RequestError(413, f"The request is larger than {limit} MiB.") from None
    except ValidationError as error:
        is_json = error.errors()[0]["type"] != "json_invalid"
        raise RequestError(422 if is_json else 400, describe(error)) from None


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RequestError as error:
        return _error_reply(error.status, str(error))
    except web.HTTPError as error:
        reply = _error_reply(error.status, f"{error.reason}: {request.method} {request.raw_path!a}")
        if "Allow" in error.headers:
            reply.headers["Allow"] = error.headers["Allow"]
        return reply


def _error_reply(status: int, message: str) -> web.Response:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return json_reply({"error": {"message": message, "type": kind}}, status)
