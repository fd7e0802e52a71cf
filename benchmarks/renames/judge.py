"""What a rename has changed, place by place, read from the texts alone."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, String

from benchmarks.language_servers import read

_LEXERS = {".py": "python", ".pyi": "python", ".go": "go", ".ts": "typescript"}


class Change(NamedTuple):
    path: str
    line: int
    # Of the old name. -1 if the line has changed in any other way.
    column: int
    text: str
    # False in a comment or a string.
    is_code: bool


def changes(root: Path, texts: dict[str, str], old: str, new: str) -> set[Change]:
    return {each for path, text in texts.items() for each in _changes(root, path, text, old, new)}


def _changes(root: Path, path: str, text: str, old: str, new: str) -> Iterator[Change]:
    before, after = (each.rstrip().split("\n") for each in (read(root / path), text))
    if len(before) != len(after):
        yield Change(path, 0, -1, "", True)
        return
    starts = list(accumulate((len(each) + 1 for each in before), initial=0))
    word = re.compile(rf"(?<![\w$#]){re.escape(old)}(?![\w$])")
    name = f"(?:{re.escape(new)}|{re.escape(old)})"
    for number, (was, now) in enumerate(zip(before, after, strict=True)):
        if was == now:
            continue
        pattern = f"({name}(?:(?:: | as ){name})??)".join(map(re.escape, word.split(was)))
        if not (found := re.fullmatch(pattern, now)):
            yield Change(path, number, -1, now, True)
            continue
        for place, written in zip(word.finditer(was), found.groups(), strict=True):
            if written != old:
                is_code = _code_mask(root / path)[starts[number] + place.start()]
                yield Change(path, number, place.start(), written, is_code)


@cache
def _code_mask(path: Path) -> list[bool]:
    tokens = get_lexer_by_name(_LEXERS.get(path.suffix, "tsx"), stripnl=False).get_tokens(
        read(path)
    )
    return [kind not in Comment and kind not in String for kind, text in tokens for _ in text]
