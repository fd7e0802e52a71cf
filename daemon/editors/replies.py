"""The requests that an editor is waiting for. Each gets one reply, whatever happens."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from ghostfill.daemon.editors.editor import Editor
from ghostfill.daemon.link.messages import Ask, AskNextEdit, Reply
from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.core.completion import FinishReason

_AnyAsk = Ask | AskNextEdit
_log = logging.getLogger(__name__)


class Replies:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._running: dict[asyncio.Task[None], tuple[_AnyAsk, CancellationToken]] = {}

    @property
    def for_ghost_text(self) -> list[asyncio.Task[None]]:
        return [task for task, (ask, _) in self._running.items() if isinstance(ask, Ask)]

    def start(self, ask: _AnyAsk, cancellation: CancellationToken, work: Awaitable[Reply]) -> None:
        self._running[task := asyncio.create_task(self._reply(ask, work))] = ask, cancellation
        task.add_done_callback(self._running.pop)

    def cancel(self, reason: FinishReason, is_stale: Callable[[_AnyAsk], bool]) -> None:
        for ask, cancellation in self._running.values():
            if is_stale(ask):
                cancellation.cancel(reason)
                if isinstance(ask, AskNextEdit):
                    self._editor.service.next_edits.preempt()

    async def _reply(self, ask: _AnyAsk, work: Awaitable[Reply]) -> None:
        try:
            self._editor.send(await work)
        except Exception:  # a bug costs one request, and the editor must not wait for it
            _log.exception("Answering an editor failed")
            self._editor.send(Reply(ask.id, silence=FinishReason.FAILED))
