"""Ending a daemon that has hung, so that editors start a new one."""

import asyncio
import faulthandler
import os
import signal
import sys
from contextlib import AbstractContextManager

# A tree-sitter scanner can loop forever while it holds the GIL. No Python code runs then, so the
# system must end the process. It counts CPU time, which a stopped or sleeping process does not use.
# The model's threads use it too between two renewals, on every core.
_HANG_S = 45.0 + 2 * (os.cpu_count() or 1)
_RENEW_S = 0.5
_RENEWALS_AFTER_WORK = 20
_SHUTDOWN_S = 30.0
_STANDARD_ERROR = 2


class Watchdog(AbstractContextManager["Watchdog"]):
    """Exits if the event loop stalls. It is armed only around work, so an idle daemon sleeps."""

    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None
        self._renewals_left = 0

    def __enter__(self) -> "Watchdog":
        if sys.platform != "win32":
            # It prints each thread's traceback, and then lets the signal end the process.
            faulthandler.register(signal.SIGPROF, file=_STANDARD_ERROR, chain=True)
        return self

    def __exit__(self, *_: object) -> None:
        if self._timer:
            self._timer.cancel()
        _set_alarm(0)

    def arm(self) -> None:
        self._renewals_left = _RENEWALS_AFTER_WORK
        if self._timer is None:
            self._renew()

    def _renew(self) -> None:
        self._renewals_left -= 1
        _set_alarm(_HANG_S if self._renewals_left else 0)
        later = asyncio.get_running_loop().call_later
        self._timer = later(_RENEW_S, self._renew) if self._renewals_left else None


def limit_shutdown() -> None:
    """Exit in any case, if a thread or a request still has not ended after a while."""
    faulthandler.dump_traceback_later(_SHUTDOWN_S, exit=True, file=_STANDARD_ERROR)


def _set_alarm(seconds: float) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True, file=_STANDARD_ERROR)
    else:
        faulthandler.cancel_dump_traceback_later()
