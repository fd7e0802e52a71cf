"""A request's text in the engine's form: UTF-8 bytes with LF line ends, of a bounded size."""

import hashlib
import re
from dataclasses import dataclass

from ghostfill.grammars.text import line_end, line_start

# About 25,000 lines on each side of the cursor. The rest is ignored.
_SIDE_CHARACTERS = 1_000_000
# The constraint rescans the cursor's line for every token, so minified code is declined.
_LONGEST_LINE_BYTES = 4000
_SURROGATE = re.compile("[\ud800-\udfff]")
_BYTE_ORDER_MARK = "\ufeff"


@dataclass(frozen=True)
class Buffer:
    prefix: bytes
    suffix: bytes
    newline: str

    @classmethod
    def of(cls, prefix: str, suffix: str) -> "Buffer":
        if prefix.endswith("\r") and suffix.startswith("\n"):
            prefix, suffix = prefix[:-1], "\r" + suffix
        if len(prefix) > _SIDE_CHARACTERS:
            clipped = prefix[-_SIDE_CHARACTERS:]
            prefix = clipped[clipped.find("\n") + 1 :]
        if len(suffix) > _SIDE_CHARACTERS:
            clipped = suffix[:_SIDE_CHARACTERS]
            suffix = clipped[: clipped.rfind("\n") + 1] or clipped
        # In a file of mixed endings, the nearest line decides.
        nearest = re.search("\r\n|\r|\n", suffix) or re.search(
            "(\r\n|\r|\n)[^\r\n]*$", prefix[-4000:]
        )
        newline = nearest.group(nearest.lastindex or 0) if nearest else "\n"
        return cls(_normal(prefix.removeprefix(_BYTE_ORDER_MARK)), _normal(suffix), newline)

    @property
    def size(self) -> int:
        return len(self.prefix) + len(self.suffix)

    @property
    def is_line_too_long(self) -> bool:
        before = len(self.prefix) - line_start(self.prefix, len(self.prefix))
        return before + line_end(self.suffix, 0) > _LONGEST_LINE_BYTES

    def digest(self) -> bytes:
        digest = hashlib.sha256(self.prefix)
        digest.update(b"\xff")
        digest.update(self.suffix)
        return digest.digest()

    def restore(self, text: str) -> str:
        """`text` in the caller's line endings."""
        return text.replace("\n", self.newline)


def _normal(text: str) -> bytes:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        return text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text).encode()
