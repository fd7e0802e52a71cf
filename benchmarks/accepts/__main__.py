"""Run as `python -m benchmarks.accepts [LANGUAGE]...`. Prints a Markdown table.

An author retypes blocks of real files in a real editor, and a judge checks each accept.
"""

import argparse
import importlib
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from benchmarks import corpus
from benchmarks.accepts import daemon, shapes
from benchmarks.accepts.author import Author, Verdict
from benchmarks.accepts.blocks import Block, block_of
from benchmarks.accepts.editor import Editor
from tests.support.clients import CLIENTS

_LARGEST_BYTES = 12_000
_REAL_EDITORS = ("neovim", "vscode", "emacs", "copilot_lua")
_COLUMNS = {
    "accept": ("Accepts", "Broke the text"),
    "closer": ("Closers passed", "Went wrong"),
    "block": ("Blocks finished", "Differ"),
}


def blocks_in(language: str, half: int, seed: int) -> Iterator[Block]:
    chance, packages = random.Random(f"{seed} {language}"), corpus.files_of(language, half)
    small = [[e for e in each if e.stat().st_size <= _LARGEST_BYTES] for each in packages]
    while True:
        path = chance.choice(chance.choice([each for each in small if each]))
        name = path.name + ".sh" * (language == "bash" and path.suffix != ".sh")
        text = (corpus.read(path) or b"").decode()
        if text.endswith("\n") and (block := block_of(name, text, chance)):
            yield block


def retype(editor: Editor, setup: daemon.Setup, block: Block, seed: object) -> list[Verdict]:
    chance = random.Random(f"{seed} {block.start}")
    setup.script(block.text, block.start, block.end, chance)
    return Author(editor, block, chance).retype(Path(tempfile.mkdtemp(dir=setup.home)))


def is_fault(verdict: Verdict) -> bool:
    return verdict.outcome not in ("right", "unjudged")


def row(name: str, verdicts: list[Verdict]) -> str:
    judged = [each for each in verdicts if each.outcome != "unjudged"]
    counts, faults = (
        Counter(e.about for e in judged),
        Counter(e.about for e in judged if is_fault(e)),
    )
    cells = (each[about] for about in _COLUMNS for each in (counts, faults))
    return _line((name, *cells, len(verdicts) - len(judged)))


def _line(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=[*corpus.SOURCES, *corpus.WITHOUT_GRAMMAR])
    parser.add_argument("--accepts", type=int, default=30, help="at least, for each language")
    parser.add_argument(
        "--editor", choices=[*_REAL_EDITORS, *CLIENTS], default="neovim", help="or a client's shape"
    )
    parser.add_argument("--real-model", action="store_true")
    parser.add_argument("--checkout", type=Path, default=daemon.HERE, help="another, set up")
    parser.add_argument("--half", type=int, default=1, help="of the files; 0 is for tuning")
    parser.add_argument("--seed", type=int, default=1)
    options, total = parser.parse_args(), []
    running = partial(shapes.running, name=options.editor)
    if options.editor in _REAL_EDITORS:
        running = importlib.import_module(f"benchmarks.accepts.{options.editor}").running
    names = ["Language", *(name for pair in _COLUMNS.values() for name in pair), "Not judged"]
    print(_line(names) + "\n" + "|---" * len(names) + "|")
    with (
        daemon.running(options.checkout.resolve(), is_real=options.real_model) as setup,
        running(setup) as editor,
    ):
        for language in options.languages:
            blocks, verdicts = blocks_in(language, options.half, options.seed), []
            while sum(each.about == "accept" for each in verdicts) < options.accepts:
                verdicts += (found := retype(editor, setup, block := next(blocks), options.seed))
                for each in filter(is_fault, found):
                    print(block.name, *each, sep=" | ", file=sys.stderr)
            print(row(language, verdicts), flush=True)
            total += verdicts
    print(row("All", total))


if __name__ == "__main__":
    main()
