"""How much of what the real model gets past the checks does a language's own parser reject?

Run as `python -m benchmarks.parsers`. It needs node, bash, gcc, gofmt and rustfmt on the PATH.
Each case takes the end of a line, or a few lines, out of a file that the parser accepts.
"""

import argparse
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks import corpus, servers

_PARSERS = {
    "javascript": (".js", "node --check"),
    "bash": (".sh", "bash -O extglob -n"),
    "c": (".c", "gcc -fsyntax-only -w"),
    "go": (".go", "gofmt -e -l"),
    "rust": (".rs", "rustfmt --edition 2021 --emit stdout"),
}
# gcc also checks names and types, which no parser can. These are its errors of syntax.
_GCC_SYNTAX = re.compile(
    r"error: (?:expected|stray|missing|unterminated|invalid preprocessing|#e\w+ (?:without|after)"
    r"|.else. without|.* not within|no macro name|#if with no|token .* is not valid)"
)
_CODE_LINE = re.compile(r"(?m)^[ \t]*+(?![#*/\n])(.{6,})$")
_LARGEST_FILE = 30_000


def complaint(language: str, source: str) -> str:
    suffix, command = _PARSERS[language]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "case" + suffix)).write_text(source)
        run = subprocess.run([*command.split(), path], capture_output=True, errors="replace")
    return (run.stderr or "rejected") if run.returncode else ""


def measure(server: servers.Server, language: str, cases: int, seed: int) -> Counter[str]:
    rng, counts, packages = random.Random(seed), Counter[str](), corpus.files_of(language)
    if language == "c":
        packages = [sorted(corpus.fetched("debian:libc6-dev").rglob("*.h")), _c_programs()]
    while counts["cases"] < cases:
        source = (corpus.read(rng.choice(rng.choice(packages))) or b"").decode()
        lines = list(_CODE_LINE.finditer(source))
        if not lines or len(source) > _LARGEST_FILE or complaint(language, source):
            continue
        line = rng.choice(lines)
        start = rng.choice([line.start(1), rng.randrange(*line.span(1))])
        end = re.compile(rf".*(?:\n.*){{0,{rng.choice([0, 0, 2])}}}").match(source, start).end()
        text = server.fill(language, source[:start], source[end:])
        counts.update(cases=1, offered=bool(text), exact=text == source[start:end])
        if text and (said := complaint(language, source[:start] + text + source[end:])):
            is_syntax = language != "c" or _GCC_SYNTAX.search(said)
            counts["rejected" if is_syntax else "names or types"] += 1
            shown = (said[:200], source[:start][-60:], text[-200:], source[end : end + 60])
            print(language, *map(repr, shown), sep=" | ", file=sys.stderr)
    return counts


def _c_programs() -> list[Path]:
    """Most C files compile only after their project's build has run. Examples do at once."""
    packages = ("debian:zlib1g-dev", "debian:libcurl4-doc", "debian:libexpat1-dev")
    return sorted(path for each in packages for path in corpus.fetched(each).rglob("*.c"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=list(_PARSERS))
    parser.add_argument("--cases", type=int, default=100, help="for each language")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    for program in (_PARSERS[each][1].split()[0] for each in options.languages):
        if not shutil.which(program):
            sys.exit(f"{program} is not on the PATH.")
    names = ("cases", "offered", "exact", "rejected", "names or types")
    print(f"| Language | {' | '.join(map(str.capitalize, names))} |\n" + "|---" * 6 + "|")
    with servers.ghostfill(GHOSTFILL_LOW_POWER="1") as server:
        for language in options.languages:
            counts = measure(server, language, options.cases, options.seed)
            print(f"| {language} | {' | '.join(str(counts[e]) for e in names)} |", flush=True)


if __name__ == "__main__":
    main()
