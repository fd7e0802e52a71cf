"""Text is normalised where it enters: LF line ends, no byte-order mark and no lone surrogate."""

import re

BYTE_ORDER_MARK = "\ufeff"
NEWLINE = re.compile(r"(\r\n?|\n)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NEARBY_CHARACTERS = 4000


def normalised(text: str) -> str:
    """For any part of a file. U+FFFD is as wide as a lone surrogate in every encoding."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def normalised_file(text: str) -> str:
    return normalised(text.removeprefix(BYTE_ORDER_MARK))


def normalised_sides(prefix: str, suffix: str) -> tuple[str, str, str]:
    """The text on each side of a cursor, and the line end that is nearest to it."""
    if prefix.endswith("\r") and suffix.startswith("\n"):
        prefix, suffix = prefix[:-1], "\r" + suffix
    below = NEWLINE.search(suffix)
    newline = below[0] if below else ["\n", *NEWLINE.findall(prefix[-_NEARBY_CHARACTERS:])][-1]
    return normalised_file(prefix), normalised(suffix), newline
