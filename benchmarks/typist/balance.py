"""Whether a suggestion unbalances its line. Pygments judges, so that Ghostfill's lexer does not."""

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Error, String

_OPENERS = {")": "(", "]": "[", "}": "{"}


def unbalances(language: str, left: str, suggestion: str, right: str) -> bool:
    """A user may take the first line or all of it, so it is enough that either does no harm."""
    choices = (suggestion.partition("\n")[0] or suggestion, suggestion)
    before = _faults(language, left + right)
    return all(_faults(language, left + each + right) > before for each in choices)


def _faults(language: str, code: str) -> int:
    """The brackets and quotes that have no partner."""
    # Some lexers call an open quote an error. The others take this last word for a string.
    *tokens, _line_end = get_lexer_by_name(language).get_tokens(f"{code} end")
    faults, opened = int(tokens[-1][0] in String), []
    for kind, text in tokens:
        if kind in String or kind in Comment:
            continue
        for char in text:
            if char in _OPENERS.values():
                opened.append(char)
            elif char in _OPENERS and opened[-1:] == [_OPENERS[char]]:
                opened.pop()
            elif char in _OPENERS or (kind in Error and char in "\"'`"):
                faults += 1
    return faults + len(opened)
