"""The OpenAPI document, made from the routes' pydantic models."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, Literal

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from ghostfill.daemon.http.replies import RequestError
from ghostfill.daemon.http.routes import Route

_Mode = Literal["validation", "serialization"]


def openapi_document(routes: Sequence[Route]) -> dict[str, Any]:
    used: list[tuple[type[BaseModel], _Mode]] = []
    for route in routes:
        used += [(each, "validation") for each in route.bodies]
        used += [(each, "serialization") for each in (*route.replies, _error_of(route))]
    references, schemas = models_json_schema(used, ref_template="#/components/schemas/{model}")

    def content(models: Sequence[type[BaseModel]], mode: _Mode) -> dict[str, Any]:
        choices = [references[each, mode] for each in models]
        schema = {"anyOf": choices} if choices[1:] else choices[0]
        return {"application/json": {"schema": schema}}

    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        replies = content(route.replies, "serialization") if route.replies else {"text/plain": {}}
        if route.stream:
            replies[route.stream.content_type] = {}
        errors = content([_error_of(route)], "serialization")
        operation: dict[str, Any] = {
            "summary": route.summary,
            "security": [{}, {"key": []}] if route.needs_key else [],
            "responses": {
                "200": {"description": "Success", "content": replies},
                "default": {"description": "An error that names its cause", "content": errors},
            },
        }
        if route.bodies:
            body = content(route.bodies, "validation")
            operation["requestBody"] = {"required": True, "content": body}
        paths.setdefault(route.path, {})[route.method.lower()] = operation
    return {
        "openapi": "3.1.0",
        "info": {"title": "Ghostfill", "version": version("ghostfill")},
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
        },
    }


def _error_of(route: Route) -> type[BaseModel]:
    return type(route.error_format(RequestError(400, "")))
