"""Commit messages: the model sees the latest commits and the staged diff as text around them."""

import asyncio
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from ghostfill.daemon.link.uris import path_of
from ghostfill.daemon.service.switches import SCISSORS
from ghostfill.daemon.workspace.staged import Staged, staged_for_message, staged_in
from ghostfill.engine.core.request import CompletionRequest

# Files are staged while the source-control box stays open.
_FRESH_S = 3.0
_WAIT_S = 1.0
# How much of the diff goes before the message. With the commits, it fills a CPU's window.
_LEADING_CHARACTERS = 1000
# `git commit -v` puts the whole diff below git's comments, with that of any secret file.
_COMMENTS = re.compile(rf"\n(?:#|diff --git |.*{SCISSORS})")


@dataclass
class _Reading:
    task: asyncio.Task[Staged]
    earlier: Staged
    started_at: float = field(default_factory=time.monotonic)

    @property
    def staged(self) -> Staged:
        return self.task.result() if self.task.done() else self.earlier


class CommitContext:
    def __init__(self, is_private: Callable[[Path], bool]) -> None:
        self._is_private = is_private
        self._readings: dict[str, _Reading] = {}

    async def refresh(self, uri: str) -> None:
        last = self._readings.get(uri)
        if last is None or (last.task.done() and time.monotonic() - last.started_at > _FRESH_S):
            task = asyncio.create_task(asyncio.to_thread(self._read, uri))
            last = self._readings[uri] = _Reading(task, last.staged if last else Staged())
        await asyncio.wait([last.task], timeout=_WAIT_S)

    def forget(self, uri: str) -> None:
        self._readings.pop(uri, None)

    def forget_all(self) -> None:
        self._readings.clear()

    def added_to(self, uri: str, request: CompletionRequest) -> CompletionRequest:
        staged = reading.staged if (reading := self._readings.get(uri)) else Staged()
        message = _COMMENTS.split(request.suffix, maxsplit=1)[0].rstrip()
        cut = staged.diff.rfind("\n", 0, _LEADING_CHARACTERS) + 1
        prefix = _preamble(staged, staged.diff[:cut]) + request.prefix
        return replace(request, prefix=prefix, suffix=f"{message}\n\n{staged.diff[cut:]}")

    def _read(self, uri: str) -> Staged:
        if message := path_of(uri):
            return staged_for_message(message, self._is_private)
        # The URI of VS Code's box names the repository, with the scheme of a remote one if it is.
        for root in parse_qs(unquote(urlsplit(uri).query)).get("rootUri", ()):
            if top := path_of(re.sub("^vscode-remote://[^/]*", "file://", root)):
                return staged_in(top, self._is_private)
        return Staged()


def _preamble(staged: Staged, diff: str) -> str:
    """Earlier commits show a base model how this repository gets from files to a subject."""
    if staged == Staged():
        return ""
    examples = (f"Files: {' '.join(e.files)}\nSubject:\n{e.subject}\n\n" for e in staged.history)
    return f"{''.join(examples)}Files: {' '.join(staged.files)}\n{diff}Subject:\n"
