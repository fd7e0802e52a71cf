"""Whether the language's own checker accepts the imports that Ghostfill adds.

Run as `python -m benchmarks.imports CLONE...`. It takes one import out of a real file, and has the
line of its first use accepted. An import is rejected if the file then has an error that the
original lacks. `benchmarks/language_servers.py` lists what it needs.
"""

import argparse
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.language_servers import LANGUAGES, checked_out, read, running
from benchmarks.renames.cases import TOOLS, sources_of
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace.imports import import_edits
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.tree import Tree

# A line that imports one name.
_IMPORTS = {
    ".py": re.compile(r"(?m)^(?:from [.\w]+ )?import (?:[\w.]+ as )?(?P<name>\w+)\n"),
    ".ts": re.compile(r"(?m)^import (?:type )?(?:\{ ?|\* as )?(?P<name>\w+)(?: ?\})? from .*\n"),
    ".go": re.compile(r'(?m)^(?:import |\t)"(?:[\w./-]+/)?(?P<name>\w+)"\n'),
}
_COMMENT = ("#", "//", "/*", "*")


def _cases(root: Path, suffix: str, paths: list[str]) -> Iterator[tuple[str, str, int, int]]:
    """A path, its text without an import, and the range of the line that needs it."""
    for path in paths:
        for found in _IMPORTS[suffix].finditer(text := read(root / path)):
            rest = text[: found.start()] + text[found.end() :]
            uses = re.compile(rf"(?m)^[^\"'\n]*(?<![\w.]){found['name']}\b.*").finditer(
                rest, found.start()
            )
            if use := next((e for e in uses if not e[0].lstrip().startswith(_COMMENT)), None):
                yield path, rest, *use.span()


def measure(root: Path, count: int, seed: int) -> tuple[str, Counter]:
    (suffix, paths), tally = sources_of(root), Counter()
    indexer, cases = Indexer(Tree(root, Exclusions(frozenset()))), list(_cases(root, suffix, paths))
    while indexer.is_busy:
        indexer.step()
    with running(TOOLS[suffix][1], root) as checker:
        for path, text, start, end in random.Random(seed).sample(cases, min(count, len(cases))):
            if (known := checker.errors(path, read(root / path))) is None:
                continue
            edits = import_edits(indexer, path, LANGUAGES[suffix], text, start, end)
            tally.update(cases=1, added=bool(edits))
            for each in reversed(edits):
                text = each.apply(text)
            errors = checker.errors(path, text) if edits else []
            if Counter(code for code, _ in errors) - Counter(code for code, _ in known):
                tally["rejected"] += 1
                print("rejected", path, [each.new for each in edits], set(errors) - set(known))
    return LANGUAGES[suffix], tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="git clones")
    parser.add_argument("--cases", type=int, default=60, help="for each repository")
    parser.add_argument("--seed", type=int, default=1)
    options, tallies = parser.parse_args(), defaultdict(Counter)
    for clone in options.repositories:
        with checked_out(clone) as root:
            language, tally = measure(root, options.cases, options.seed)
        tallies[language] += tally
    print("| | Imports taken out | Added | Rejected |\n|---|---|---|---|")
    for language, tally in tallies.items():
        print(f"| {language} | {tally['cases']} | {tally['added']} | {tally['rejected']} |")


if __name__ == "__main__":
    main()
