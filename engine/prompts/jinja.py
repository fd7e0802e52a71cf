"""Rendering a chat template in a process of its own, with limits of time and memory.

A template is a program, and it may come with a model's file. Jinja's sandbox does not bound it.
"""

import contextlib
import faulthandler
import json
import re
import subprocess
import sys
import threading
import time
from datetime import datetime
from typing import Any, NoReturn

import jinja2
import psutil
from jinja2.sandbox import ImmutableSandboxedEnvironment

_CPU_S, _WALL_S = 2, 20
_MEMORY_BYTES = 2**30
_CHECK_S = 0.01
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
    pipe, is_too_large = subprocess.PIPE, threading.Event()
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child:
        threading.Thread(target=_limit_memory, args=(child, is_too_large), daemon=True).start()
        output, _ = child.communicate(job.encode())
    try:
        text, problem = json.loads(output)
    except ValueError:
        limit = f"{_MEMORY_BYTES // 2**20:,} MiB" if is_too_large.is_set() else f"{_CPU_S} s"
        raise RenderError(f"The chat template failed: it took over {limit}.") from None
    if problem:
        raise RenderError(problem)
    return str(text)


def _limit_memory(child: subprocess.Popen[bytes], is_too_large: threading.Event) -> None:
    """Windows and macOS have no resource limit for it."""
    with contextlib.suppress(psutil.Error):
        started = psutil.Process(child.pid)
        while child.returncode is None:
            time.sleep(_CHECK_S)
            # On Windows, a virtual environment's Python runs the real one as its child.
            family = [*started.children(), started]
            if sum(each.memory_info().rss for each in family) > _MEMORY_BYTES:
                is_too_large.set()
                for each in family:
                    each.kill()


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
    given = json.load(sys.stdin)
    # Windows has no limit on processor time, so there the clock's counts.
    faulthandler.dump_traceback_later(_CPU_S if sys.platform == "win32" else _WALL_S, exit=True)
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CPU, (_CPU_S, _CPU_S))
        # It is exact, where the daemon's checks can be late. macOS refuses it.
        with contextlib.suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    print(json.dumps(_render_here(*given)))
