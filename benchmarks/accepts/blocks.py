"""The blocks of real files that the author retypes."""

import random
import re
from dataclasses import dataclass

from pygments.lexer import Lexer

from benchmarks.accepts.lexing import Lexed, lex, lexer_for

_MOST_LINES, _MOST_CHARACTERS, _TRIES = 8, 300, 60


@dataclass(frozen=True)
class Block:
    name: str
    text: str
    lexer: Lexer
    lexed: Lexed
    # From after its first line's indentation to the end of its last line.
    start: int
    end: int


def block_of(name: str, text: str, chance: random.Random) -> Block | None:
    """Whole lines that close all that they open, and that no deeper line continues."""
    lexed = lex(text, lexer := lexer_for(name, text))
    lines = list(re.finditer(r"(?m)^([ \t]*)\S.*", text))
    for _ in range(_TRIES if lines and len(lexed.classes) == len(text) else 0):
        first = chance.randrange(len(lines))
        last = min(first + chance.randrange(_MOST_LINES), len(lines) - 1)
        start, end = lines[first].end(1), lines[last].end()
        depths = [len(each[1]) for each in lines[first : last + 2]] + [0]
        is_block = min(depths[: last - first + 1]) == depths[0] >= depths[last - first + 1]
        inside = [
            each for each in lexed.pairs if start < each.start <= end or start <= each.end < end
        ]
        is_closed = all(start < each.start and each.end < end for each in inside)
        is_read = lexed.is_code(start) and not any(start <= at <= end for at in lexed.faults)
        # Pygments misses some fences.
        is_read &= all(lexed.classes[at] != "c" for at in range(start, end) if text[at] == "`")
        is_read &= "```" not in text[start:end] or text.count("```", 0, start) % 2 == 0
        is_ended = lexed.classes[end : end + 2] not in ("ss", "##")
        if (
            inside
            and is_block
            and is_closed
            and is_read
            and is_ended
            and end - start <= _MOST_CHARACTERS
        ):
            return Block(name, text, lexer, lexed, start, end)
    return None
