"""The sites to type at: two lines of code in a row, in a real file."""

import random
import re
from dataclasses import dataclass

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String

from benchmarks import corpus
from benchmarks.typist.editor import pairs_in

_LANGUAGES = ("python", "javascript", "go", "rust")
_INDENTED = re.compile(r"\s+\S.{13,68}\S")
# Nobody types these files, and they are far too easy to foresee.
_GENERATED = re.compile(r"(?i)do not edit|generated (by|from)")
_LINES_ABOVE = 40


@dataclass(frozen=True)
class Passage:
    language: str
    path: str
    above: str
    lines: tuple[str, ...]
    below: str


def find_passages(count: int, rng: random.Random) -> list[Passage]:
    """The languages take turns, and no file comes twice."""
    files = {name: corpus.files_of(name)[0] for name in _LANGUAGES[:count]}
    found: list[Passage] = []
    while len(found) < count:
        language = _LANGUAGES[len(found) % len(_LANGUAGES)]
        path = files[language].pop(rng.randrange(len(files[language])))
        text = (corpus.read(path) or b"").decode()
        if not _GENERATED.search(text[:1000]) and (starts := _starts(language, text)):
            at, lines = rng.choice(starts), text.split("\n")
            above, below = "\n".join(lines[:at]) + "\n", "\n" + "\n".join(lines[at + 2 :])
            found.append(Passage(language, path.name, above, tuple(lines[at : at + 2]), below))
    return found


def _starts(language: str, text: str) -> list[int]:
    """Each line closes what it opens, so that the file's brackets balance without the two."""
    lines, prose = text.split("\n"), _lines_of_prose(language, text)
    fit = {
        number
        for number, line in enumerate(lines)
        if number >= _LINES_ABOVE
        and number not in prose
        and _INDENTED.fullmatch(line)
        and pairs_in(language, line) is not None
    }
    # Without any bracket they are mostly rows of a table.
    return [at for at in sorted(fit) if at + 1 in fit and "(" in lines[at] + lines[at + 1]]


def _lines_of_prose(language: str, text: str) -> set[int]:
    """Those with a comment, or with part of a string of several lines."""
    found, number = set(), 0
    for kind, token in get_lexer_by_name(language, stripnl=False).get_tokens(text):
        if kind in Comment or kind in String.Doc:
            found.update(range(number, number + token.rstrip("\n").count("\n") + 1))
        elif kind in String and "\n" in token:
            found.update(range(number, number + token.count("\n") + 1))
        number += token.count("\n")
    return found
