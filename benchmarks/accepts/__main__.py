"""Run as `python -m benchmarks.accepts [LANGUAGE]...`. Prints a Markdown table.

A scripted model says the true text of real files, and turns unsure at a random word. The engine is
asked as our editors ask, with auto-pairs on and off, and each suggestion is taken whole.
"""

import argparse
import asyncio
import random
import sys
from collections import Counter
from collections.abc import Iterable

from pygments.lexers import find_lexer_class_for_filename

from benchmarks import corpus
from benchmarks.accepts.author import Accept, accept_in, blocks_of
from benchmarks.accepts.judge import lex
from ghostfill.engine.pipeline.pipeline import Pipeline
from tests.support.model import ScriptedModel

FAULTS = ("stray", "missing", "misplaced")
_LARGEST, _BLOCKS_OF_A_FILE = 15_000, 8
_SOURCES = corpus.SOURCES | corpus.WITHOUT_GRAMMAR


async def accepts_in(path: str, text: str, chance: random.Random, count: int) -> list[Accept]:
    lexer = find_lexer_class_for_filename(path)
    if not (lexed := lexer and lex(text, lexer())):
        return []
    generator = await (model := ScriptedModel()).generator()
    try:
        return [
            await accept_in(model, Pipeline(generator), path, text, lexed, block, chance)
            for block in blocks_of(text, lexed, chance, count)
        ]
    finally:
        await generator.close()


def measure(name: str, wanted: int, seed: int, is_verbose: bool) -> Counter[str]:
    chance, counts = random.Random(f"{seed} {name}"), Counter[str]()
    packages = [
        [e for e in each if e.suffix and e.stat().st_size <= _LARGEST]
        for each in corpus.files_of(name)
    ]
    while counts.total() < wanted:
        path = chance.choice(chance.choice([each for each in packages if each]))
        source = corpus.read(path) or b""
        # Its own generator keeps the later files the same, whatever is suggested in this one.
        own = random.Random(chance.random())
        found = (
            asyncio.run(accepts_in(path.name, source.decode(), own, _BLOCKS_OF_A_FILE))
            if source.strip()
            else []
        )
        counts.update(each.verdict for each in found)
        for each in (each for each in found if is_verbose and each.verdict in FAULTS):
            print(each.verdict, path.name, repr(each.before), repr(each.after), file=sys.stderr)
    return counts


def row(name: str, cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, (name, *cells))) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=list(_SOURCES))
    parser.add_argument("--cursors", type=int, default=100, help="for each language")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="show each fault")
    options, total = parser.parse_args(), Counter[str]()
    columns = ("right", *FAULTS, "silent", "unjudged")
    print(row("Language", map(str.capitalize, columns)) + "\n" + "|---" * 7 + "|")
    for name in options.languages:
        total += (counts := measure(name, options.cursors, options.seed, options.verbose))
        print(row(name, (counts[each] for each in columns)), flush=True)
    print(row("All", (total[each] for each in columns)))


if __name__ == "__main__":
    main()
