"""A public route: its handler, and the shapes that the OpenAPI document is made from."""

from dataclasses import dataclass

from aiohttp.typedefs import Handler
from pydantic import BaseModel

from ghostfill.daemon.http.replies import ErrorShape, Framing, RequestError


class _Problem(BaseModel):
    message: str
    type: str
    param: str | None = None
    code: str | None = None


class ErrorReply(BaseModel):
    error: _Problem


def usual_error(error: RequestError) -> ErrorReply:
    """OpenAI's shape, for every protocol that has none of its own."""
    kind = "server_error" if error.status >= 500 else "invalid_request_error"
    code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(error.status)
    return ErrorReply(error=_Problem(message=str(error), type=kind, code=code))


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Handler
    summary: str
    # Where there are several, any one of them.
    bodies: tuple[type[BaseModel], ...] = ()
    replies: tuple[type[BaseModel], ...] = ()
    stream: Framing | None = None
    error_shape: ErrorShape = usual_error
    needs_key: bool = True
