"""Ending a daemon that has hung in native code, so that editors start a new one."""

import asyncio
import faulthandler
from contextlib import AbstractContextManager

# A tree-sitter scanner can loop forever while it holds the GIL. No Python code runs then,
# but faulthandler's own thread does: it prints each thread's traceback, and exits.
_HANG_S = 45.0
_RENEW_S = 5.0
_STANDARD_ERROR = 2


class Watchdog(AbstractContextManager["Watchdog"]):
    """Exits if the event loop stalls. It is armed only around work, so an idle daemon sleeps."""

    def __init__(self) -> None:
        self._timer: asyncio.TimerHandle | None = None
        self._has_worked = False

    def __exit__(self, *_: object) -> None:
        if self._timer:
            self._timer.cancel()
        faulthandler.cancel_dump_traceback_later()

    def arm(self) -> None:
        self._has_worked = True
        if self._timer is None:
            self._renew()

    def _renew(self) -> None:
        if self._has_worked:
            faulthandler.dump_traceback_later(_HANG_S, exit=True, file=_STANDARD_ERROR)
            self._timer = asyncio.get_running_loop().call_later(_RENEW_S, self._renew)
        else:
            faulthandler.cancel_dump_traceback_later()
            self._timer = None
        self._has_worked = False
