"""Running blocking work on a thread of its own."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

_Result = TypeVar("_Result")


def run_in_thread(work: Callable[[], _Result]) -> Future[_Result]:
    """Unlike an executor's thread, this one does not hold up the exit of the process."""
    result: Future[_Result] = running_future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, name="worker", daemon=True).start()
    return result


def running_future() -> Future[Any]:
    """A future that a waiter cannot cancel, so setting its result never raises."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()
    return future
