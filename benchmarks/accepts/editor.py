"""What the author needs of an editor. Offsets count characters, and lines end with LF."""

from pathlib import Path
from typing import Literal, Protocol

# `tab`, `line` and `word` are the keys that accept.
Key = Literal["enter", "backspace", "delete", "tab", "line", "word", "undo"]


class Editor(Protocol):
    """Each call returns once the editor has done it."""

    # Whether it adds closers to a partial accept, and passes over them. Only our plug-ins do.
    knows_closers: bool

    def open(self, path: Path, cursor: int, *, has_pairs: bool) -> None:
        """Close any other file unsaved, and start typing in this one, with auto-pairs or none."""

    def state(self) -> tuple[str, int]:
        """The text, and the cursor in it."""

    def type(self, character: str) -> None:
        """A tab is typed as a character, and accepts nothing."""

    def press(self, key: Key) -> None: ...

    def move_to(self, offset: int) -> None: ...

    def ghost(self, *, waits_for_more: bool = False) -> str:
        """The suggestion that shows once the server has answered, or has had time to extend it."""
