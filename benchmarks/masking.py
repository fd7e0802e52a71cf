"""Does the log's masking hide what the language's parser takes for literals, and keep the names?

Run as `python -m benchmarks.masking`. The judge is tree-sitter, which has no part in masking a
whole file. Each file is also cut at random, as an HTTP client may send it.
"""

import argparse
import random
import re
import sys
from collections import Counter

from benchmarks.corpus import SOURCES, files_of, read
from ghostfill.grammars.language import Language, detect_language
from ghostfill.grammars.masking.blocks import MASK
from ghostfill.grammars.masking.literals import DoubtError, mask_literals
from ghostfill.grammars.masking.starts import starts_in_code
from ghostfill.grammars.parsing.trees import parse

_LITERAL = re.compile(
    r"comment|^(?:\w+_)?(?:string|regex)(?:_literal)?$|^(?:heredoc|nowdoc)_body$|^(?:jsx_)?text$"
    r"|^(?:string|symbol)_array$|^subshell$|^string_value$|^uninterpreted$"
)
_WORD = re.compile(rb"\b[A-Za-z_]\w{5,}")
_WINDOWS, _WINDOW_CHARACTERS = 50, 3000


def words_of(language: Language, source: bytes) -> list[tuple[int, int, bool]] | None:
    """Each word's span, and whether it is in a literal. None if the parser finds an error."""
    parsed = parse(language, source)
    if parsed is None or parsed.errors():
        return None
    inside, pending = bytearray(len(source) + 1), [parsed.tree.root_node]
    while pending:
        node = pending.pop()
        # The name in `#include <stdio.h>` is no string.
        if node.is_named and _LITERAL.search(node.type) and node.type != "system_lib_string":
            inside[node.start_byte : node.end_byte] = b"\1" * (node.end_byte - node.start_byte)
        else:
            pending += node.children
    return [(*each.span(), bool(inside[each.start()])) for each in _WORD.finditer(source)]


def measure(name: str, files: int, chance: random.Random, is_verbose: bool) -> Counter[str]:
    counts, packages = Counter[str](), files_of(name)
    for path in (p for each in packages for p in chance.sample(each, min(len(each), files))):
        source, language = read(path), detect_language(None, path.name)
        if not source or not source.isascii() or (words := words_of(language, source)) is None:
            continue
        text = source.decode()
        cuts = [chance.randrange(1, len(text)) for _ in range(_WINDOWS)]
        spans = [("file", 0, len(text)), ("top", 0, len(text))]
        for kind, start, end in spans + [("cut", at, at + _WINDOW_CHARACTERS) for at in cuts]:
            part = text[start:end]
            counts[kind] += 1
            try:
                cursor = chance.randrange(len(part) + 1)
                masked = mask_literals(language, part, cursor, is_whole_file=kind == "file")
            except DoubtError:
                continue
            if kind != "file" and not starts_in_code(language, part, masked, cursor):
                continue
            counts[f"{kind} logged"] += 1
            for first, last, is_literal in (e for e in words if start <= e[0] and e[1] <= end):
                is_shown = MASK not in masked[first - start : last - start]
                group = f"{kind} {'literal' if is_literal else 'name'}"
                counts.update({group: 1, f"{group} shown": is_shown})
                if is_verbose and is_literal and is_shown:
                    print(kind, path, repr(text[max(first - 40, start) : last]), file=sys.stderr)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=sorted({*SOURCES} - {"bash", "json"}))
    parser.add_argument("--files", type=int, default=100, help="of each package")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="show each word that gets through")
    options = parser.parse_args()
    chance = random.Random(options.seed)
    found = {e: measure(e, options.files, chance, options.verbose) for e in options.languages}
    print("| Language | Files logged | Names kept | Literal words shown ", end="")
    print("| Logged over HTTP | Cuts logged | Literal words shown |\n" + "|---" * 7 + "|")
    for name, each in (found | {"All": sum(found.values(), Counter[str]())}).items():
        print(
            f"| {name} | {each['file logged']:,} of {each['file']:,} "
            f"| {each['file name shown'] / each['file name']:.1%} "
            f"| {each['file literal shown']:,} of {each['file literal']:,} "
            f"| {each['top logged'] / each['top']:.0%} | {each['cut logged'] / each['cut']:.1%} "
            f"| {each['cut literal shown']:,} of {each['cut literal']:,} |"
        )


if __name__ == "__main__":
    main()
