"""Is the constraint sound (it lets true text through) and tight (it refuses a wrong bracket)?

Run as `python -m benchmarks.constraint`. Prints a Markdown table.
"""

import argparse
import random
import sys
from collections import Counter
from pathlib import Path

from pygments.lexers import get_lexer_by_name

from benchmarks import corpus
from benchmarks.spans import Cutter, Reading, Span, mutated, read_tokens, read_tree
from ghostfill.grammars.constraint import Constraint
from ghostfill.grammars.endings.sources import EndingOptions
from ghostfill.grammars.endings.stops import Extent
from ghostfill.grammars.gap import Gap, read_gap
from ghostfill.grammars.language import Language, detect_language
from ghostfill.grammars.parsing.syntax import Verdict
from ghostfill.grammars.parsing.trees import parse

_MODES = ("whole", "auto_closed", "windowed")
_SPANS_PER_FILE = 2
# By a file's extension or its language, where Pygments has no lexer of that name that will do.
_LEXERS = {
    ".clj": "clojure",
    ".el": "emacs-lisp",
    ".less": "less",
    ".scm": "scheme",
    "hcl": "terraform",
    "sql": "postgresql",
    "svelte": "html",
    "vue": "html",
}


def refusal(gap: Gap, text: bytes, replaces: int) -> str | None:
    """Which part refuses `text` as the answer to an invoked request, whatever its tokens."""
    constraint = Constraint(gap, Extent.SCOPE, EndingOptions(must_parse=True))
    if not all(constraint.allows(text[: size + 1]) for size in range(len(text))):
        return "sampling"
    if not gap.is_no_worse(text, replaces):
        return "balance"
    if gap.syntax and gap.syntax.judge(text, replaces) < Verdict.BROKEN_ELSEWHERE:
        return "syntax"
    return None


def reading_of(name: str, language: Language, path: Path) -> Reading | None:
    if not (source := corpus.read(path)):
        return None
    if name in corpus.SOURCES:
        parsed = parse(language, source)
        return parsed and read_tree(parsed)
    return read_tokens(source, get_lexer_by_name(_LEXERS.get(path.suffix, _LEXERS.get(name, name))))


def measure(
    name: str, wanted: int, rng: random.Random, half: int | None, is_verbose: bool
) -> Counter[str]:
    counts: Counter[str] = Counter()
    packages = [each for each in corpus.files_of(name, half) if each]

    def explain(what: str, span: Span, text: bytes) -> None:
        if is_verbose:
            shown = (span.prefix[-90:], text, span.suffix[:70])
            print(what, path.name, *(repr(each)[1:] for each in shown), sep=" | ", file=sys.stderr)

    while min(counts[mode] for mode in _MODES) < wanted:
        path = rng.choice(rng.choice(packages))
        language = detect_language(name if name in corpus.SOURCES else None, str(path))
        if (reading := reading_of(name, language, path)) is None:
            continue
        counts.update(files=1, unread=not reading.is_clean)
        cutter = Cutter(reading, rng)
        for mode in _MODES * _SPANS_PER_FILE:
            span = next(filter(None, (getattr(cutter, mode)() for _ in range(10))), None)
            if span is None or counts[mode] >= wanted:
                continue
            gap = read_gap(language, span.prefix, span.suffix)
            counts[mode] += 1
            if why := refusal(gap, span.text, span.replaces):
                counts[f"{mode} refused"] += 1
                explain(f"REFUSED {mode} by {why}", span, span.text)
            is_judged = gap.syntax and gap.syntax.can_judge(span.text, span.replaces)
            counts["unjudged"] += not is_judged
            if reading.is_clean and (wrong := mutated(span, b'"', rng)) is not None:
                kind = "windowed " if mode == "windowed" else ""
                counts[f"{kind}mutations"] += 1
                if refusal(gap, wrong, span.replaces):
                    counts[f"{kind}caught"] += 1
                else:
                    explain(f"MISSED {mode}", span, wrong)
    return counts


def row(name: str, counts: Counter[str]) -> str:
    cells = [
        name,
        sum(counts[mode] for mode in _MODES),
        " + ".join(str(counts[f"{mode} refused"]) for mode in _MODES),
        f"{counts['caught']} of {counts['mutations']}",
        f"{counts['windowed caught']} of {counts['windowed mutations']}",
        f"{counts['unread'] / counts['files']:.0%}",
        counts["unjudged"],
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=[*corpus.SOURCES, *corpus.WITHOUT_GRAMMAR])
    parser.add_argument("--spans", type=int, default=100, help="for each language and mode")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--half", type=int, choices=(0, 1), help="0 to tune on, 1 to measure on")
    parser.add_argument("--verbose", action="store_true", help="show each miss")
    options = parser.parse_args()
    print(
        "| Language | True spans | Refused: whole + auto-closed + windowed | Mutations refused |",
        end="",
    )
    print(" The same in windows | Files with parse errors | Unjudged |\n" + "|---" * 7 + "|")
    total: Counter[str] = Counter()
    for name in options.languages:
        rng = random.Random(options.seed)
        counts = measure(name, options.spans, rng, options.half, options.verbose)
        print(row(name, counts), flush=True)
        total += counts
    print(row("All", total))


if __name__ == "__main__":
    main()
