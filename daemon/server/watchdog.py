"""Ending a daemon that has hung in native code, so that editors start a new one."""

import asyncio
import faulthandler

# A grammar's scanner can loop for ever while it holds the interpreter. No Python code runs then,
# but faulthandler's own thread does: it prints where each thread stands, and exits.
_HANG_S = 45.0
_BEAT_S = 5.0
_STANDARD_ERROR = 2


class Watchdog:
    """It is armed only around work, so that an idle daemon never wakes."""

    def __init__(self) -> None:
        self._beat: asyncio.TimerHandle | None = None
        self._has_worked = False

    def __enter__(self) -> "Watchdog":
        return self

    def __exit__(self, *_: object) -> None:
        if self._beat:
            self._beat.cancel()
        faulthandler.cancel_dump_traceback_later()

    def arm(self) -> None:
        self._has_worked = True
        if self._beat is None:
            self._renew()

    def _renew(self) -> None:
        if self._has_worked:
            faulthandler.dump_traceback_later(_HANG_S, exit=True, file=_STANDARD_ERROR)
            self._beat = asyncio.get_running_loop().call_later(_BEAT_S, self._renew)
        else:
            faulthandler.cancel_dump_traceback_later()
            self._beat = None
        self._has_worked = False
