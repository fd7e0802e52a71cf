"""Saying what pydantic has refused."""

from pydantic import ValidationError


def describe(error: ValidationError) -> str:
    """List the first problems by field. Values are omitted, since they may be code or keys."""
    problems = []
    for problem in error.errors()[:5]:
        field = ".".join(map(str, problem["loc"]))
        problems.append(f"{field}: {problem['msg']}" if field else problem["msg"])
    return "; ".join(problems)
