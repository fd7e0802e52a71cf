"""Streaming plain text up to a stop text, without ever having to take any of it back."""

import codecs
from collections.abc import Callable, Iterable

from ghostfill.grammars.text.utf8 import first_of, undecided_from

# Receives each part of a text once that part can no longer change.
Listener = Callable[[str], None]


class StopTextBuffer:
    """Holds back half a character, and what may be the start of a stop text."""

    def __init__(self, stops: Iterable[str], on_commit: Listener) -> None:
        self.text = ""
        self.has_stopped = False
        self._stops = [each.encode() for each in stops]
        self._on_commit = on_commit
        self._held = b""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def stop_at(self, text: str) -> None:
        self._stops.append(text.encode())

    def append(self, piece: bytes) -> None:
        self._held += piece
        stop = first_of(self._stops, self._held)
        self._release(undecided_from(self._stops, self._held) if stop is None else stop)
        if stop is not None:
            self.has_stopped, self._held = True, b""

    def finish(self) -> None:
        """Release what is held back. An incomplete last character is dropped."""
        self._release(len(self._held))

    def _release(self, count: int) -> None:
        text, self._held = self._decoder.decode(self._held[:count]), self._held[count:]
        if text:
            self.text += text
            self._on_commit(text)
