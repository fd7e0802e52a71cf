"""How many lines are exactly right with the workspace's context, and without.

Run as `python -m benchmarks.context`. A cursor stands at a random word boundary of a real line, and
the rest of that line is taken out. For `foreign` cursors, that rest uses a name which is defined in
another file of the repository and not in this one. For `new` ones, this file also uses the name
nowhere else, its imports aside. `ordinary` cursors stand on any line of code.
"""

import argparse
import asyncio
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import corpus, servers
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.models.loaders import make_loader
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.core.request import ClientAbilities, CompletionRequest, RepositoryContext
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.engine.pipeline.pipeline import Pipeline

# Each repository's language, package, folder and files.
REPOSITORIES = {
    "django": ("python", "debian:python3-django", "**/dist-packages/django", "*.py"),
    "eslint": ("javascript", "npm:eslint@9.0.0", "package/lib", "*.js"),
    "go": ("go", "debian:golang-1.19-src", "**/src/cmd/go/internal", "*.go"),
    "rxjs": ("typescript", "npm:rxjs@7.8.1", "package/src", "*.ts"),
}
# Apart from the index, so that the index does not choose its own questions.
_DEFINITION = re.compile(
    r"(?m)^[ \t]*(?:export |async )*(?:def|class|function|interface|type|func(?: \(.*?\))?) "
    r"(\w{5,})"
    r"|^ {2,4}(\w{5,})\(.*\)(?:: .*)? \{$"
)
_NOT_CODE = re.compile(r'#|//|/\*|^\s*\*|"""|\b(?:import|from|require)\b')
_IMPORT = re.compile(r"(?m)^(?:import|from) [^({\n]*(?:\([^)]*\)|\{[^}]*\})?.*|^.*require\(.*")
_MOST_DEFINERS = 3
_LINE_TOKENS = 32


@dataclass(frozen=True)
class Cursor:
    path: Path
    prefix: str
    wanted: str
    suffix: str


def root_of(repository: str) -> Path:
    _, package, folder, _ = REPOSITORIES[repository]
    return next(corpus.fetched(package).glob(folder)).resolve()


def cursors(repository: str, kind: str, rng: random.Random) -> Iterator[Cursor]:
    paths = sorted(root_of(repository).rglob(REPOSITORIES[repository][3]))
    texts = {path: (corpus.read(path) or b"").decode() for path in paths if "test" not in str(path)}
    definers = defaultdict(set)
    for path, text in texts.items():
        for match in _DEFINITION.finditer(text):
            definers[match[1] or match[2]].add(path)
    while True:
        path = rng.choice(list(texts))
        lines = texts[path].split("\n")
        at = rng.randrange(len(lines))
        line, above = lines[at], "\n".join([*lines[:at], ""])
        is_code = re.search(r"[(=]", line) and above.count('"""') % 2 == 0
        if not (is_code and 20 <= len(line.strip()) <= 90) or _NOT_CODE.search(line):
            continue
        words = list(re.finditer(r"\w+", re.sub(r"([\"'`]).*?\1", lambda m: " " * len(m[0]), line)))
        if kind != "ordinary":
            others = _IMPORT.sub("", above + "\n".join(lines[at + 1 :])) if kind == "new" else ""
            is_foreign = [
                _is_foreign(each, definers[each[0]], path, texts[path])
                and not re.search(rf"\b{each[0]}\b", others)
                for each in words
            ]
            words = words[: is_foreign.index(True) + 1] if any(is_foreign) else []
        if words:
            cut = rng.choice(words).start()
            yield Cursor(path, above + line[:cut], line[cut:], "\n".join(["", *lines[at + 1 :]]))


def _is_foreign(word: re.Match[str], definers: set[Path], path: Path, text: str) -> bool:
    """A name can be alike by chance, so the file must also have a way to reach its definition."""
    if not 0 < len(definers) <= _MOST_DEFINERS or path in definers:
        return False
    if re.search(rf"\b{word[0]} :?= (?!require)|function {word[0]}\b", text):
        return False
    imports = " ".join(_IMPORT.findall(text))
    before = re.search(r"(\w+)\.$", word.string[: word.start()])
    if path.suffix == ".go":
        package = before[1] if before else path.parent.name
        is_value = before and f'{package}"' not in imports
        return any(
            each.parent.name == package or (is_value and each.parent == path.parent)
            for each in definers
        )
    is_imported = re.search(rf"\b{word[0]}\b", imports)
    return bool(is_imported or (before and any(each.stem in imports for each in definers)))


async def measure(options: argparse.Namespace) -> None:
    settings = Settings(model=servers.model_path(), low_power=True, threads=options.threads)
    source = await make_loader(find_folders())(settings, lambda *_: None)
    pipeline, total = Pipeline(source.generator), Counter()
    for repository in options.repositories:
        workspace, counts = Workspace(root_of(repository), Exclusions(), watches=False), Counter()
        await workspace.until_indexed()
        chosen = cursors(repository, options.kind, random.Random(options.seed))
        for _ in range(options.cursors):
            cursor = next(chosen)
            file, client = (
                FileIdentity.of(None, str(cursor.path)),
                ClientAbilities(is_whole_file=True),
            )
            request = CompletionRequest("", cursor.prefix, cursor.suffix, file, client=client)
            # A stop at the line's end, with a limit, leaves one greedy try at the line.
            request = replace(request, stop=("\n",), max_tokens=_LINE_TOKENS)
            place = workspace.path_of(cursor.path), request
            found = await workspace.context(*place, source.generator.windows)
            found = await workspace.with_steering(*place, found)
            for name, context in (("without", RepositoryContext()), ("with", found)):
                completion = await pipeline.complete(replace(request, context=context))
                counts[name] += completion.text.strip() == cursor.wanted.strip()
                if options.verbose:
                    is_shown = cursor.wanted.strip() in completion.prompt
                    shown = (cursor.prefix[-30:], cursor.wanted, completion.text, is_shown)
                    print(name, *map(repr, shown), file=sys.stderr, flush=True)
        await workspace.close()
        print(f"{repository}: {dict(counts)} of {options.cursors}", flush=True)
        total += counts
    print(f"All: {dict(total)}: {total['with'] / max(total['without'], 1):.2f} times")
    await source.generator.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*", default=list(REPOSITORIES))
    parser.add_argument("--kind", choices=("new", "foreign", "ordinary"), default="new")
    parser.add_argument("--cursors", type=int, default=38, help="in each repository")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--verbose", action="store_true", help="show each cursor")
    asyncio.run(measure(parser.parse_args()))
