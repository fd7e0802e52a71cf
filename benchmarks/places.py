"""How good suggestions are in two awkward places, beside the usual one.

Run as `python -m benchmarks.places`. Each case takes real text out of a file and asks for it back.
"""

import argparse
import random
import re
from collections import Counter

from benchmarks import corpus, servers
from ghostfill.grammars.language import detect_language
from ghostfill.grammars.parsing.trees import parse

_LANGUAGES = ("javascript", "go", "rust", "java")
# The group is the text to take out.
_PLACES = {
    "End of a line": re.compile(r"(?m)^[ \t]+\w[\w. ]* :?= (\w[^\n/]{4,40}[);])$"),
    "Before real text": re.compile(r"(?m)^[ \t]+\w[\w.=: ]*\((\w[\w.]*, )\w[^\n]*$"),
    "Enter inside `{}`": re.compile(r"\) ?\{\n[ \t]+(\w[^\n]{4,60})\n[ \t]*\}\n"),
}
_FIRST_WORD = re.compile(r"\s*(\w+|\S)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=32)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--program", default=servers.GHOSTFILL, help="another `ghostfill`")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    files = {name: corpus.files_of(name)[0] for name in _LANGUAGES}
    print(
        "| Place | Cases | Shown | First word right | All right | Syntax worse |\n"
        + "|---" * 6
        + "|"
    )
    with servers.ghostfill(program=options.program, GHOSTFILL_LOW_POWER="1") as server:
        for place, pattern in _PLACES.items():
            counts: Counter[str] = Counter()
            while counts["cases"] < options.cases:
                path = rng.choice(files[_LANGUAGES[counts["cases"] % len(_LANGUAGES)]])
                source = (corpus.read(path) or b"").decode()
                if matches := list(pattern.finditer(source)):
                    start, end = rng.choice(matches).span(1)
                    counts.update(
                        _outcomes(
                            server, path.name, source[:start], source[start:end], source[end:]
                        )
                    )
            names = ("cases", "shown", "first word", "exact", "worse")
            print(
                f"| {place} | " + " | ".join(str(counts[each]) for each in names) + " |", flush=True
            )


def _outcomes(server: servers.Server, path: str, prefix: str, true: str, suffix: str) -> list[str]:
    text, _ = server.suggest(path, prefix, suffix)
    if not text.strip():
        return ["cases"]
    language = detect_language(None, path)
    before, after = (
        parse(language, (prefix + each + suffix).encode()).errors() for each in ("", text)
    )
    found = {
        "first word": _FIRST_WORD.match(text)[1] == _FIRST_WORD.match(true)[1],
        "exact": text.strip() == true.strip(),
        "worse": len(after) > len(before),
    }
    return ["cases", "shown", *(name for name, holds in found.items() if holds)]


if __name__ == "__main__":
    main()
