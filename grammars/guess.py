"""This module guesses the language from code, for clients that send no language or file name."""

from functools import lru_cache

from ghostfill.grammars.language import Language, all_languages

_ABOVE, _BELOW = 2500, 1200
_LONGEST_LINE = 160
# The lead in matched patterns that the winner needs. One is enough if no other language matches.
_LEAST_SIGNS = 2


def guess_language(prefix: str, suffix: str) -> Language | None:
    """Return the language, or None on a close call: a wrong guess rejects valid completions."""
    cursor_line = prefix.rfind("\n") + 1
    above = prefix[max(cursor_line - _ABOVE, 0) : cursor_line]
    below = suffix[:_BELOW].partition("\n")[2]
    # Try without the cursor's line first, so that successive keystrokes hit the cache.
    return _guess(above + below) or _guess(above + prefix[cursor_line:] + suffix[:_BELOW])


@lru_cache(maxsize=16)
def _guess(text: str) -> Language | None:
    # The patterns can backtrack heavily, so truncate long lines.
    sample = "\n".join(line[:_LONGEST_LINE] for line in text[: _ABOVE + _BELOW].splitlines())
    languages = all_languages()
    own = {
        name: sum(sign.search(sample) is not None for sign in language.signs)
        for name, language in languages.items()
    }
    # A language and its dialects are one candidate.
    totals = dict.fromkeys(own, 0)
    for name, count in own.items():
        totals[languages[name].base or name] += count
    best, second, *_ = sorted(totals, key=totals.__getitem__, reverse=True)
    if totals[best] - totals[second] < (1 if totals[second] == 0 else _LEAST_SIGNS):
        return None
    dialects = [name for name, each in languages.items() if each.base == best and own[name]]
    # The dialect with the fewest patterns is the most specific (TSX over TypeScript).
    return languages[min(dialects, key=lambda name: len(languages[name].signs), default=best)]
