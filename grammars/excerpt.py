"""This module narrows a long file to the top-level statements around the cursor, for speed."""

import re
import threading
from itertools import dropwhile

from ghostfill.grammars.automaton import Stack, in_code, is_balanced, scan, scan_lines
from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.trees import Parsed, has_grammar, parse
from ghostfill.grammars.text.utf8 import line_end, line_start

_SHORT_FILE_BYTES = 4000
_STATEMENT = re.compile(rb"\n\n(?=[A-Za-z_@])")
_FARTHEST_BYTES = 200_000
_TRIES = 3


class LazyExcerpt:
    """It is parsed at first need, so a silent answer, or a GPU's first step, need not wait."""

    def __init__(
        self,
        language: Language,
        above: bytes,
        below: bytes,
        earlier: Parsed | None,
        *,
        is_readable: bool,
    ) -> None:
        self.above, self.below = above, below
        # None until it has been parsed.
        self.tree: Parsed | None = None
        self.is_parsable = is_readable and has_grammar(language)
        self._language = language
        self._earlier = earlier
        self._lock = threading.Lock()

    @property
    def size(self) -> int:
        return len(self.above) + len(self.below)

    def parse(self) -> Parsed | None:
        with self._lock:
            if self.is_parsable and self.tree is None:
                self.tree = parse(self._language, self.above + self.below, self._earlier)
                self.is_parsable, self._earlier = self.tree is not None, None
        return self.tree


def excerpt_bounds(language: Language, prefix: bytes, suffix: bytes) -> tuple[int, int]:
    """Return the excerpt's start in `prefix` and end in `suffix`. The omitted text is balanced."""
    if not language.splits or len(prefix) + len(suffix) < _SHORT_FILE_BYTES:
        return 0, len(suffix)
    top = _top(language, prefix)
    # Scan the cursor's line separately: the rest is the same on each keystroke, so it is cached.
    start = line_start(prefix, len(prefix))
    stack, _ = scan_lines(language, (), prefix[top:start])
    stack = scan(language, stack, prefix[start:] + suffix[: line_end(suffix, 0) + 1]).stack
    in_text = tuple(dropwhile(lambda frame: frame.region.holds_code, stack))
    return top, _bottom(language, suffix, in_text)


def _top(language: Language, prefix: bytes) -> int:
    # Keep the previous statement, because the cursor's line may continue it.
    at, tries = line_start(prefix, len(prefix)), 0
    while at > 0 and prefix[at - 1 : at].isspace():
        at -= 1
    while tries < _TRIES and (at := prefix.rfind(b"\n\n", max(at - _FARTHEST_BYTES, 0), at)) > 0:
        if _starts_statement(language, prefix, at):
            if is_balanced(language, prefix[: at + 2]):
                return at + 2
            tries += 1
    return 0


def _bottom(language: Language, suffix: bytes, in_text: Stack) -> int:
    """Return the excerpt's end. `in_text` is the string or comment still open, if any."""
    at = line_end(suffix, 0)
    start = at + 1
    for _ in range(_TRIES):
        if (match := _STATEMENT.search(suffix, at, at + _FARTHEST_BYTES)) is None:
            break
        at = match.end()
        if (
            _starts_statement(language, suffix, match.start())
            and in_code(scan_lines(language, in_text, suffix[start:at])[0])
            and is_balanced(language, suffix[at:])
        ):
            return at
    return len(suffix)


def _starts_statement(language: Language, text: bytes, at: int) -> bool:
    is_continuation = language.continuation and language.continuation.match(text, at + 2)
    return bool(_STATEMENT.match(text, at)) and not is_continuation
