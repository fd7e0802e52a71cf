"""Tasks that nobody awaits at once."""

import asyncio
from collections.abc import Coroutine
from typing import Any


class BackgroundTasks(set[asyncio.Task[None]]):
    """Holds each task until it ends, since asyncio keeps only weak references."""

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        self.add(task := asyncio.create_task(work))
        task.add_done_callback(self.discard)
