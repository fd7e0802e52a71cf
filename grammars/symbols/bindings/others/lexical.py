"""Variables in a language that has braces but no grammar here, such as Swift."""

import re

from ghostfill.grammars.automaton import Frame, scan
from ghostfill.grammars.language import Language
from ghostfill.grammars.symbols.bindings.resolver import starts_of

_DECLARES = re.compile(rb"\b(?:let|var|val|const|final)[ \t]+\Z")
_LABEL = re.compile(rb"[(,]\s*\Z")
_LOOKBEHIND_BYTES = 40


def variable_places(language: Language, source: bytes, start: int, name: str) -> list[int]:
    """Each place of the variable that is declared at `start`. Empty if none is."""
    closed: list[tuple[Frame, int]] = []
    scan(language, (), source + b"\n", closed)

    def around(at: int) -> list[tuple[Frame, int]]:
        """The innermost first, since that closes first."""
        return [each for each in closed if each[0].at <= at < each[1]]

    def lead(at: int) -> bytes:
        return source[max(at - _LOOKBEHIND_BYTES, 0) : at]

    def block_end(at: int) -> int:
        return next((end for frame, end in around(at) if frame.is_closed_by(b"}")), len(source))

    found, hidden_until, end = list[int](), 0, block_end(start)
    for at in starts_of(name, source) if _DECLARES.search(lead(start)) else ():
        if start <= at < end and all(frame.region.holds_code for frame, _ in around(at)[:1]):
            if at > start and _DECLARES.search(lead(at)):
                hidden_until = max(hidden_until, block_end(at))
            is_label = _LABEL.search(lead(at)) and source.startswith(b":", at + len(name.encode()))
            is_member = lead(at).endswith(b".") and not lead(at).endswith(b"..")
            found += [at] * (at >= hidden_until and not is_label and not is_member)
    return found
