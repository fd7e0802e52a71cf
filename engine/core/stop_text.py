"""Plain text as it is written: what is certain is passed on, and never taken back."""

import codecs
from collections.abc import Callable, Iterable
from dataclasses import replace

from ghostfill.engine.core.request import TokenScore
from ghostfill.grammars.text import first_of, undecided_from


class StopTextBuffer:
    """Holds back half a character, and what may be the start of a stop text."""

    def __init__(self, stops: Iterable[str], on_commit: Callable[[str], None]) -> None:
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
        """A character that was cut short is dropped."""
        self._release(len(self._held))

    def _release(self, count: int) -> None:
        text, self._held = self._decoder.decode(self._held[:count]), self._held[count:]
        if text:
            self.text += text
            self._on_commit(text)


def clip_scores(scores: tuple[TokenScore, ...], text: bytes) -> tuple[TokenScore, ...]:
    """Those of the tokens that `text` was cut from, with their pieces cut likewise."""
    at = -max(b"".join(each.piece for each in scores).find(text), 0)
    kept = []
    for each in scores:
        if piece := each.piece[max(-at, 0) : max(len(text) - at, 0)]:
            kept.append(replace(each, piece=piece))
        at += len(each.piece)
    return tuple(kept)
