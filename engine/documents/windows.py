"""The part of a document that a prompt shows, and the context that is shown with it."""

from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True)
class Snippet:
    """Code from another file, or from a part of this one that is outside the window."""

    path: str
    text: str
    # It was chosen for a window with this many tokens of snippets, or else for any.
    room: int = 0


@dataclass(frozen=True)
class PromptContext:
    snippets: tuple[Snippet, ...] = ()
    # The edited file's path, and what starts a line comment in its language.
    path: str = ""
    comment: str = ""
    # The privacy settings that the snippets were chosen under.
    rules: Hashable = None


@dataclass(frozen=True)
class WindowSize:
    prefix_tokens: int
    suffix_tokens: int
    snippet_tokens: int
    # How many tokens may be typed below the anchor before a new window is made.
    typed_tokens: int

    @property
    def tokens(self) -> int:
        return self.prefix_tokens + self.suffix_tokens + self.snippet_tokens


@dataclass
class PromptWindow:
    """A window stays in place while the user types below it, which keeps the KV cache valid."""

    # From the window's top to the start of the line that the cursor was on when it was made.
    text: bytes
    starts_file: bool
    # An offset into `text`. What comes after it goes at the end of the prompt.
    anchor: int
    # Changing it makes the model read the whole prompt again, so it lags behind the requests'.
    context: PromptContext
    # The start of the text below the cursor, as it was last shown.
    suffix: bytes | None = None
