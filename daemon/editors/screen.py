"""Having the model read what an editor shows, so that a key after a jump there waits little."""

import asyncio
import time

from ghostfill.daemon.editors.editor import Editor
from ghostfill.daemon.link.messages import Screen
from ghostfill.engine.core.cancellation import CancellationToken
from ghostfill.engine.core.policy import Trigger
from ghostfill.engine.core.request import CompletionRequest

# Reading takes a CPU a second or so, so it waits until scrolling has stopped, and typing too.
_SCROLLING_S, _TYPING_S = 0.4, 2.0
# A cursor on the first line needs some text above it.
_LINES_ABOVE = 6
# Reading starts at a multiple of this many lines, so a short scroll leaves most of it valid.
_LINE_STEP = 20


class ScreenReader:
    def __init__(self, editor: Editor) -> None:
        self._editor = editor
        self._screen: Screen | None = None
        self._pending: tuple[asyncio.TimerHandle, CancellationToken] | None = None

    def show(self, screen: Screen) -> None:
        self._screen = screen
        self.read_later()

    def read_later(self) -> None:
        """Starts over, since the text or the model may have changed."""
        if self._screen:
            self._stop()
            delay_s = max(self._editor.edited_at + _TYPING_S - time.monotonic(), _SCROLLING_S)
            cancellation, loop = CancellationToken(is_background=True), asyncio.get_running_loop()
            timer = loop.call_later(delay_s, self._read, self._screen, cancellation)
            self._pending = timer, cancellation

    def forget(self, uri: str) -> None:
        if self._screen and self._screen.uri == uri:
            self._stop()
            self._screen = None

    def _stop(self) -> None:
        for part in self._pending or ():
            part.cancel()

    def _read(self, screen: Screen, cancellation: CancellationToken) -> None:
        editor, service = self._editor, self._editor.service
        document = editor.documents[screen.uri]
        first = max(screen.first_line - _LINES_ABOVE, 0) // _LINE_STEP * _LINE_STEP
        lines = document.text.split("\n", screen.last_line + 1)[first : screen.last_line + 1]
        file = editor.documents.identity(screen.uri)
        request = CompletionRequest(
            editor.rights.caller,
            "".join(f"{each}\n" for each in lines),
            "",
            file,
            editor.policy(Trigger.AUTOMATIC, file),
            snapshot=service.documents.snapshot(document),
            cancellation=cancellation,
        )
        service.read_screen(request, editor.settings)
