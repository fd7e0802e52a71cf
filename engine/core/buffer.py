"""A request's text in the engine's form: UTF-8 bytes of a bounded size."""

import hashlib
from dataclasses import dataclass

from ghostfill.grammars.text.utf8 import line_end, line_start

# About 25,000 lines on each side of the cursor. The rest is ignored.
_SIDE_CHARACTERS = 1_000_000
# Each check of a suggestion reads the rest of the cursor's line, so minified code is declined.
_LONGEST_LINE_BYTES = 4000


@dataclass(frozen=True)
class Buffer:
    prefix: bytes
    suffix: bytes

    @classmethod
    def of(cls, prefix: str, suffix: str) -> "Buffer":
        if len(prefix) > _SIDE_CHARACTERS:
            clipped = prefix[-_SIDE_CHARACTERS:]
            prefix = clipped[clipped.find("\n") + 1 :]
        if len(suffix) > _SIDE_CHARACTERS:
            clipped = suffix[:_SIDE_CHARACTERS]
            suffix = clipped[: clipped.rfind("\n") + 1] or clipped
        return cls(prefix.encode(), suffix.encode())

    @property
    def size(self) -> int:
        return len(self.prefix) + len(self.suffix)

    @property
    def is_line_too_long(self) -> bool:
        before = len(self.prefix) - line_start(self.prefix, len(self.prefix))
        return before + line_end(self.suffix, 0) > _LONGEST_LINE_BYTES

    def digest(self) -> bytes:
        return hashlib.sha256(b"\xff".join((self.prefix, self.suffix))).digest()
