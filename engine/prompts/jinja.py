"""Rendering a chat template in a process of its own, with limits of time and memory.

A template is a program, and it may come with a model's file. Jinja's sandbox does not bound it.
"""

import contextlib
import json
import re
import subprocess
import sys
from datetime import datetime
from typing import Any, NoReturn

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

_CPU_S, _WALL_S = 2, 20
_MEMORY_BYTES = 2**30
_LONGEST_PROMPT = 32 * 2**20
# Hugging Face's `{% generation %}` tags matter only in training, and Jinja does not know them.
_TRAINING_TAGS = re.compile(r"(\{%-?\s*)(end)?generation(\s*-?%\})")


class RenderError(Exception):
    pass


def check_syntax(source: str) -> None:
    """Raises `jinja2.TemplateSyntaxError`. It does not compile, which would evaluate constants."""
    _environment().parse(_without_training_tags(source))


def render(source: str, variables: dict[str, Any]) -> str:
    # With `-P`, no module is imported from the working folder.
    command, job = [sys.executable, "-P", "-m", __name__], json.dumps([source, variables])
    try:
        run = subprocess.run(command, input=job, capture_output=True, text=True, timeout=_WALL_S)
        text, problem = json.loads(run.stdout)
    except (subprocess.TimeoutExpired, ValueError):
        raise RenderError(f"The chat template failed: it took over {_CPU_S} s.") from None
    if problem:
        raise RenderError(problem)
    return str(text)


def _render_here(source: str, variables: dict[str, Any]) -> tuple[str, str | None]:
    try:
        text = _environment().from_string(_without_training_tags(source)).render(variables)
    except RenderError as error:
        return "", str(error)[:1000]
    except Exception as error:  # a template can raise anything
        reason = error if isinstance(error, jinja2.TemplateError) else type(error).__name__
        return "", f"The chat template failed: {reason}"[:1000]
    if len(text) > _LONGEST_PROMPT:
        return "", f"The chat template failed: it wrote over {_LONGEST_PROMPT:,} characters."
    return text, None


def _environment() -> jinja2.Environment:
    """With Hugging Face's filters and functions."""
    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = _to_json
    environment.globals["raise_exception"] = _refuse
    environment.globals["strftime_now"] = lambda pattern: datetime.now().strftime(pattern)
    return environment


def _without_training_tags(source: str) -> str:
    return _TRAINING_TAGS.sub(lambda tag: tag[1] + ("endif" if tag[2] else "if 1") + tag[3], source)


def _refuse(message: object) -> NoReturn:
    raise RenderError(f"The chat template refuses these messages: {message}")


def _to_json(value: object, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter escapes HTML."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


if __name__ == "__main__":
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CPU, (_CPU_S, _CPU_S))
        # macOS has no such limit.
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    print(json.dumps(_render_here(*json.load(sys.stdin))))
