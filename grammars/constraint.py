"""The constraint that a generator writes under: what may come next, and when to stop."""

import codecs
from collections.abc import Callable

from ghostfill.grammars.gap import Gap, Strictness
from ghostfill.grammars.stops import Extent, Stop, find_stop, join_target
from ghostfill.grammars.syntax import Verdict
from ghostfill.grammars.text import is_whole_characters

# Qwen2.5-Coder sometimes spells this out in ordinary text.
_CURSOR_MARKER = b"<|cursor|>"


class Constraint:
    """Holds the text of one completion as it grows.

    With `on_commit`, each verified line is handed over once and can no longer be cut off.
    """

    def __init__(
        self,
        gap: Gap,
        extent: Extent,
        on_commit: Callable[[str], None] | None = None,
        avoid: tuple[bytes, ...] = (),
    ) -> None:
        self.gap = gap
        self.text = b""
        self.stop: Stop | None = None
        self.committed = 0
        self._extent = extent
        self._on_commit = on_commit
        self._avoid = avoid
        # Bytes that may yet turn out to be the cursor marker.
        self._withheld = b""

    def allows(self, piece: bytes) -> bool:
        text = self.text + self._withheld + piece
        if b"\r" in piece or b"\0" in piece or not _can_become_utf8(text):
            return False
        if text.startswith(self._avoid):
            return False
        return self.gap.strictness is Strictness.OFF or self.gap.balance.allows(text)

    def allows_end(self) -> bool:
        if not is_whole_characters(self.text):
            return False
        if self.gap.strictness is Strictness.OFF or self.gap.balance.settles(self.text):
            return True
        # The model does not see auto-closed text, so it ends having written that text itself.
        held = len(self.gap.auto_closed)
        return held > 0 and self.gap.fits(self.text, held)

    def append(self, piece: bytes) -> None:
        text = (self.text + self._withheld + piece).replace(_CURSOR_MARKER, b"")
        marker = text.rfind(_CURSOR_MARKER[:2])
        kept = marker if marker >= 0 and _CURSOR_MARKER.startswith(text[marker:]) else len(text)
        checked = min(len(self.text), kept)
        self.text, self._withheld = text[:kept], text[kept:]
        self.stop = find_stop(self.gap, self._extent, self.text, checked)
        if self._on_commit and self.stop is None and b"\n" in self.text[checked:]:
            self._commit(self._on_commit)

    def _commit(self, on_commit: Callable[[str], None]) -> None:
        text = self.text[: self.text.rfind(b"\n")].rstrip()
        target = join_target(self.gap)
        may_be_suffix = any(
            target.startswith(self.text[offset:]) for offset in range(self.committed, len(text))
        )
        if len(text) <= self.committed or may_be_suffix or not self.gap.fits(text):
            return
        if self.gap.syntax is None or self.gap.syntax.judge(text) >= Verdict.BROKEN_ELSEWHERE:
            on_commit(text[self.committed :].decode())
            self.committed = len(text)


def _can_become_utf8(text: bytes) -> bool:
    try:
        codecs.utf_8_decode(text, "strict", False)
    except UnicodeDecodeError:
        return False
    return True
