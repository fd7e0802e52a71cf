"""A public route: its handler, and the pydantic models that describe it in OpenAPI."""

from dataclasses import dataclass

from aiohttp.typedefs import Handler
from pydantic import BaseModel

from ghostfill.daemon.http.replies import ErrorFormat, Framing, RequestError


class _Problem(BaseModel):
    message: str
    type: str
    param: str | None = None
    code: str | None = None


class ErrorReply(BaseModel):
    error: _Problem


def default_error(error: RequestError) -> ErrorReply:
    """Format an error as OpenAI does. Protocols with no error format of their own use this."""
    kind = "server_error" if error.status >= 500 else "invalid_request_error"
    code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(error.status)
    return ErrorReply(error=_Problem(message=str(error), type=kind, code=code))


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Handler
    summary: str
    # If several models are listed, a body or reply matches any one of them.
    bodies: tuple[type[BaseModel], ...] = ()
    replies: tuple[type[BaseModel], ...] = ()
    stream: Framing | None = None
    error_format: ErrorFormat = default_error
    needs_key: bool = True
    # OpenAPI does not list it again.
    is_alias: bool = False
