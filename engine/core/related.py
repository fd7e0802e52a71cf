"""Text from the workspace that steers decoding, and takes no room in the prompt."""

from dataclasses import dataclass


@dataclass(frozen=True, eq=False, repr=False)
class RelatedText:
    # Lines that the user has lately written, in any file.
    edited: bytes = b""
    # From other files: the lines that most resemble the cursor's, and then the next most.
    similar: bytes = b""
    other: bytes = b""
    # Sorted: the words of all that text, and of the edited file.
    names: tuple[bytes, ...] = ()

    def has(self, text: bytes) -> bool:
        return any(text in each for each in (self.edited, self.similar, self.other))


NO_RELATED_TEXT = RelatedText()
