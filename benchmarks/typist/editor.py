"""One line as it is retyped in an editor that closes brackets and quotes by itself."""

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
# In Rust a single quote may start a lifetime, so editors leave it alone.
_QUOTES = {"python": "\"'", "javascript": "\"'`", "go": "\"'`", "rust": '"'}


def pairs_in(language: str, code: str) -> dict[int, int] | None:
    """Where each bracket or quote closes, by where it opens. None unless they all pair up."""
    pairs, opened, is_escaped = {}, [], False
    for at, char in enumerate(code):
        inner = code[opened[-1]] if opened else None
        if is_escaped:
            is_escaped = False
        elif char == _CLOSERS.get(inner, inner):
            pairs[opened.pop()] = at
        elif inner and inner not in _CLOSERS:
            is_escaped = char == "\\"
        elif char in _CLOSERS or char in _QUOTES[language]:
            opened.append(at)
        elif char in _CLOSERS.values():
            return None
    return None if opened else pairs


class Line:
    """It starts with its indentation in place. Its brackets and quotes must all pair up."""

    def __init__(self, language: str, text: str) -> None:
        self._text = text
        self._cursor = len(text) - len(text.lstrip())
        self._pairs = pairs_in(language, text)
        # Places in the finished line, nearest first.
        self._auto_closed: list[int] = []

    @property
    def is_done(self) -> bool:
        return self._cursor == len(self._text)

    @property
    def left(self) -> str:
        return self._text[: self._cursor]

    @property
    def right(self) -> str:
        return "".join(self._text[at] for at in self._auto_closed)

    @property
    def wanted(self) -> str:
        """What belongs at the cursor. A closer that is there already must not come again."""
        return self._text[self._cursor : min(self._auto_closed, default=None)]

    def press(self) -> str:
        """Types the next character, or types over it, and returns it."""
        at = self._cursor
        if at in self._auto_closed:
            self._auto_closed.remove(at)
        elif at in self._pairs:
            self._auto_closed.insert(0, self._pairs[at])
        self._cursor += 1
        return self._text[at]

    def insert(self, accepted: str) -> None:
        """Editors close nothing for accepted text."""
        self._cursor += len(accepted)
