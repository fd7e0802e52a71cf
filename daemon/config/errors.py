"""Errors that the user can fix."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class UserError(Exception):
    """Its message names the cause, and is shown without a traceback."""


def describe(error: "ValidationError") -> str:
    """List the first problems by field. Values are omitted, since they may be code or keys."""
    problems = []
    for problem in error.errors()[:5]:
        field = ".".join(map(str, problem["loc"]))
        problems.append(f"{field}: {problem['msg']}" if field else problem["msg"])
    return "; ".join(problems)
