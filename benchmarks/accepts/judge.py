"""The judge of an accept. It knows the true text, Pygments and the languages' own parsers."""

import ast
import json
import re
import shutil
import subprocess
import tomllib
from collections.abc import Callable
from pathlib import PurePath
from xml.parsers import expat

from pygments.lexer import Lexer

from benchmarks.accepts.lexing import Pair, lex

_DELIMITER = re.compile(r"</[^<>]*>|[()\[\]{}\"'`]")
_PARSERS: dict[str, Callable[[str], object]] = {
    ".py": ast.parse,
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".xml": lambda text: expat.ParserCreate().Parse(text, True),
}
_PROGRAMS = {".js": "node --check", ".sh": "bash -n", ".go": "gofmt -e", ".rs": "rustfmt"}


def squashed(text: str) -> str:
    return "".join(text.split())


def is_subsequence(wanted: str, text: str) -> bool:
    remaining = iter(text)
    return all(each in remaining for each in squashed(wanted))


def fault_in(
    sides: tuple[str, str], rest: str, opened: list[Pair], needed: list[Pair], *, is_code: bool
) -> str | None:
    """After an accept of true text. `sides` are around the cursor, and `rest` is still to write.

    Of the `opened` pairs, the `needed` must have their closers. The author opened the others.
    """
    left, right = sides
    if not is_subsequence("".join(each.closer for each in needed), right):
        return "missing"
    allowed = "".join(each.closer for each in opened)
    # Pygments reads nothing inside a template or a YAML block, so a plain count must agree.
    doubtful = (e for e in _DELIMITER.findall(right) if not _pairs_up(e, left + right))
    if is_code and not is_subsequence("".join(doubtful), allowed):
        return "stray"
    quote = needed[0].closer if needed and needed[0].is_string else None
    is_split = quote and "\n" not in rest.partition(quote)[0] and "\n" in right.partition(quote)[0]
    return "misplaced" if is_split or not is_subsequence(right, rest) else None


def _pairs_up(delimiter: str, text: str) -> bool:
    if delimiter.startswith("</"):
        openers = re.findall(rf"<{re.escape(delimiter[2:-1])}[\s>]", text)
        return len(openers) == text.count(delimiter)
    pair = next((each for each in ("()", "[]", "{}") if delimiter in each), None)
    return text.count(pair[0]) == text.count(pair[1]) if pair else text.count(delimiter) % 2 == 0


def is_no_worse(lexer: Lexer, faults: int, parts: tuple[str, str, str], owed: list[Pair]) -> bool:
    """For a wrong guess. `parts` are the text up to the cursor, its closers, and all the rest.

    The file must have no more than `faults`, once the author has closed what he has `owed`.
    """
    left, right, tail = parts
    tails = ("".join(each.closer for each in owed[count:]) for count in range(len(owed) + 1))
    # His closers may belong anywhere among the others.
    texts = (
        f"{left}{right[:at]}{closers}{right[at:]}{tail}"
        for closers in tails
        for at in range(len(right) + 1 if closers else 1)
    )
    return any(len(lex(each, lexer).faults) <= faults for each in texts)


def parses(name: str, text: str) -> bool | None:
    """None if this language's own parser is not at hand."""
    suffix = PurePath(name).suffix
    if suffix in _PARSERS:
        try:
            _PARSERS[suffix](text)
        except (SyntaxError, ValueError, expat.ExpatError):
            return False
        return True
    command = _PROGRAMS.get(suffix, "").split()
    if not (command and shutil.which(command[0])):
        return None
    return not subprocess.run(command, input=text, text=True, capture_output=True).returncode
