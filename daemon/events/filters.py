"""What may be logged of each kind of text in a record. The base class lets none through."""

import re

from ghostfill.grammars.masking.blocks import hide

_QUOTED = re.compile(r"(?<=['\"]).*(?=['\"])", re.DOTALL)


class TextFilter:
    """A filter is made for one cursor, and judges each text by the code around it."""

    def __init__(self, masking: str | None = None) -> None:
        # For the record: `masked`, or the reason why no text is logged.
        self.masking = masking

    @property
    def names_snippets(self) -> bool:
        """Whether the paths and sizes of snippets are kept."""
        return self.masking is not None

    def sides(self, prefix: str, suffix: str) -> tuple[str, str]:
        """The text just before the cursor, and just after it."""
        return "", ""

    def insertion(self, text: str, replaces: int | None = None) -> str:
        """Text at the cursor. With `replaces`, the rest of the file follows it."""
        return ""

    def prompt(self, text: str) -> str:
        return ""

    def snippet(self, text: str) -> str:
        return ""

    def rejected(self, tokens: list[str], generated: str) -> list[str]:
        return []

    def error(self, text: str) -> str:
        """A library's reason follows our own sentence and a colon, and may quote the request."""
        lead, colon, detail = text.partition(": ")
        # A field's name leads to the validator's sentence, which puts any value in quotes.
        is_field = " " not in lead
        kept = _QUOTED.sub(lambda found: hide(found[0]), detail) if is_field else hide(detail)
        return lead + colon + kept

    def unknown(self, text: str) -> str:
        """The text of a field that has no rule."""
        return ""
