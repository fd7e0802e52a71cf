"""Showing the progress of a download or conversion on standard error."""

from contextlib import AbstractContextManager

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress

from ghostfill.daemon.service.service import Service


class ProgressDisplay(AbstractContextManager["ProgressDisplay"]):
    """A bar on a terminal; elsewhere a line for each quarter."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._bar: Progress | None = None
        self._shown: tuple[str, int] | None = None

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None

    def follow(self, service: Service) -> None:
        def show() -> None:
            if progress := service.host.progress:
                self(*progress, 100)

        service.watchers.add(show)

    def __call__(self, step: str, done: int, total: int) -> None:
        label = escape(step)
        if not self._console.is_terminal:
            quarter = (step, 4 * done // max(total, 1))
            if quarter != self._shown:
                self._console.print(f"{label}: {100 * done // max(total, 1)}%")
            self._shown = quarter
            return
        if self._bar is None:
            self._bar = Progress(console=self._console, redirect_stdout=False)
            self._bar.add_task(label, total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done)
        if done >= total:
            self.__exit__()
