"""Faults that the user can put right."""

from pydantic import ValidationError


class UserError(Exception):
    """Its message names the cause, and is shown without a traceback."""


def describe(error: ValidationError) -> str:
    """Each problem with the field that has it. The values stay out: they may be code or keys."""
    problems = []
    for problem in error.errors()[:5]:
        field = ".".join(map(str, problem["loc"]))
        problems.append(f"{field}: {problem['msg']}" if field else problem["msg"])
    return "; ".join(problems)
