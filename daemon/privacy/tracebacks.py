"""Keeping the user's text out of a process's own log. An exception's message may quote it."""

import logging
import sys
import threading
import traceback
from typing import Any

_log = logging.getLogger("ghostfill")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        if record.name.partition(".")[0] == _log.name:
            message = record.getMessage()
        else:  # asyncio's messages hold a callback's arguments, and aiohttp's the request
            message = f"{record.name} reports a problem at {record.pathname}:{record.lineno}"
        error = record.exc_info and record.exc_info[1]
        return f"{message}\n{_describe(error)}" if error else message


def log_without_text() -> None:
    """Log to standard error. A failure shows where it was and its type, and no values."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    _log.handlers.clear()
    logging.getLogger().addHandler(handler)
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: _log.error("It failed", exc_info=error)
    threading.excepthook = sys.unraisablehook = _log_hooked


def _log_hooked(arguments: Any) -> None:
    _log.error("A thread or a finaliser failed", exc_info=arguments.exc_value)


def _describe(error: BaseException) -> str:
    chain: list[BaseException] = []
    cause: BaseException | None = error
    while cause and cause not in chain:
        chain.append(cause)
        cause = cause.__cause__ or cause.__context__
    return "\nThat led to:\n".join(map(_frames_and_type, reversed(chain)))


def _frames_and_type(error: BaseException) -> str:
    reason = f": {error.strerror}" if isinstance(error, OSError) and error.errno else ""
    reason = f": {error}" if isinstance(error, ImportError) else reason
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__ + reason
