"""How often the language is told rightly from a window of real code, as HTTP clients send one.

Run as `python -m benchmarks.guesses [SEED]`.
"""

import random
import sys
from collections import Counter

from benchmarks import corpus
from ghostfill.grammars.guess import guess_language
from ghostfill.grammars.language import Language

_WINDOWS = 100
_LINES_ABOVE, _LINES_BELOW = 60, 20


def family(language: Language) -> str:
    return {"tsx": "typescript"}.get(language.name, language.name)


def main(seed: int) -> None:
    rng, total = random.Random(seed), Counter()
    for name in corpus.SOURCES:
        paths = [path for package in corpus.files_of(name) for path in package]
        counts = Counter()
        while counts.total() < _WINDOWS:
            if lines := (corpus.read(rng.choice(paths)) or b"").decode().splitlines(keepends=True):
                at = rng.randrange(len(lines))
                above, below = lines[max(at - _LINES_ABOVE, 0) : at], lines[at : at + _LINES_BELOW]
                guess = guess_language("".join(above), "".join(below))
                counts[
                    "none" if not guess else "right" if family(guess) == name else guess.name
                ] += 1
        print(name, dict(counts))
        for each, count in counts.items():
            total[each if each in ("right", "none") else "wrong"] += count
    print(dict(total))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1)
