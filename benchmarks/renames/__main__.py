"""Rename random declarations, take every proposal, and compare with the language's own tool.

Run as `python -m benchmarks.renames CLONE...`. It asks `ghostfill lsp`, with and without the
references that an editor's server gives. `benchmarks/language_servers.py` lists what it needs.
"""

import argparse
import asyncio
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

from benchmarks import servers
from benchmarks.language_servers import LANGUAGES, checked_out, read
from benchmarks.renames.cases import KINDS, Case, draw, sources_of
from benchmarks.renames.judge import Change, changes
from tests.support.editor import Editor, editor, offset_at

_MOST_PROPOSALS = 600
_INDEXING_S = 3


async def accept_all(
    client: Editor, root: Path, case: Case, has_server: bool
) -> list[dict[str, str]]:
    """The changed files after the first edit, and after each proposal."""

    def visit(path: str) -> None:
        client.visit(LANGUAGES.get(Path(path).suffix, ""), root / path)

    visit(path := case.path)
    if has_server:
        places = [
            {"uri": (root / e).as_uri(), "line": a, "character": b} for e, a, b in case.references
        ]
        about = {"uri": client.uri, "line": case.line, "name": case.old, "references": places}
        client.notify("ghostfill/references", about)
    client.cursor = offset_at(client.text, {"line": case.line, "character": case.column})
    client.insert(case.new, len(case.old))
    states = [{path: client.text}]
    while len(states) < _MOST_PROPOSALS and (edit := await client.next_edit()):
        if edit["textDocument"]["uri"] != client.uri:
            visit(path := client.path_of(edit).relative_to(root).as_posix())
        client.apply(edit)
        states.append(states[-1] | {path: client.text})
    client.close_all()
    return states


def judged(root: Path, case: Case, states: list[dict[str, str]], is_verbose: bool) -> Counter:
    def of(texts: dict[str, str]) -> set[Change]:
        return changes(root, texts, case.old, case.new)

    expected, allowed, tally = of(case.expected), of(case.second_opinion), Counter({case.kind: 1})
    made, listed = of(states[0]), [list(each) for each in case.references]
    for before, after in pairwise(states):
        changed = {path: text for path, text in after.items() if text != before.get(path)}
        extra, made = (new := of(changed)) - made - expected, made | new
        in_code = {each for each in extra if each.is_code}
        tally.update(proposals=1, by_judge=bool(in_code), wrong=bool(in_code - allowed))
        unlisted = {each for each in in_code - allowed if list(each[:3]) not in listed}
        tally.update(unlisted=bool(unlisted), in_text=bool(extra - in_code))
        for each in in_code - allowed if is_verbose else ():
            print("wrong", case.old, each, read(root / each.path).split("\n")[each.line].strip())
    missing = [each for each in expected - made if each.is_code]
    tally.update({f"complete {case.kind}": not missing, "complete": not missing, "renames": 1})
    if missing and is_verbose:
        print(
            "incomplete", case.kind, case.old, case.path, case.line + 1, len(missing), min(missing)
        )
    return tally


def row(name: str, tally: Counter) -> str:
    counts = (tally[each] for each in ("renames", "complete"))
    kinds = ", ".join(f"{tally[f'complete {each}']}/{tally[each]}" for each in KINDS)
    proposals = (tally[each] for each in ("proposals", "by_judge", "wrong", "unlisted", "in_text"))
    return "| " + " | ".join(map(str, (name, *counts, kinds, *proposals))) + " |"


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="git clones")
    parser.add_argument("--cases", type=int, default=100, help="for each repository")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--verbose", action="store_true")
    options, tallies = parser.parse_args(), defaultdict(Counter)
    with servers.ghostfill(GHOSTFILL_LOW_POWER="1") as server:
        for clone in options.repositories:
            with checked_out(clone) as root:
                cases, language = (
                    draw(root, options.cases, options.seed),
                    LANGUAGES[sources_of(root)[0]],
                )
                settings = {
                    "options": {"editsInOtherFiles": True},
                    "GHOSTFILL_HOME": str(server.home),
                }
                for has_server in (False, True):
                    async with editor(root=root, **settings) as client:
                        await client.until_state("ready")
                        await asyncio.sleep(_INDEXING_S)
                        name = f"{language}, {'with' if has_server else 'without'} a server"
                        for case in cases:
                            states = await accept_all(client, root, case, has_server)
                            tallies[name] += judged(root, case, states, options.verbose)
    proposals = "Proposals | Not the judge's | Nor rope's | Nor a reference | In text"
    print(f"| | Renames | Complete | {', '.join(KINDS)} | {proposals} |")
    print("|---" * 9 + "|", *(row(*each) for each in sorted(tallies.items())), sep="\n")


if __name__ == "__main__":
    asyncio.run(main())
