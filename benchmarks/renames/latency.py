"""How long next edits take in a large workspace, and whether they slow typing.

Run as `python -m benchmarks.renames.latency CLONE...`. The clones are copied until there are
enough files, so each name stands in many of them.
"""

import argparse
import asyncio
import random
import re
import shutil
import statistics
import tempfile
import time
from collections import defaultdict
from itertools import cycle
from pathlib import Path

import psutil

from benchmarks import servers
from benchmarks.language_servers import LANGUAGES
from benchmarks.renames.cases import KINDS, declarations, sources_of
from tests.support.editor import Editor, editor, offset_at

_MOST_PROPOSALS = 6
_PROJECT_FILES = ("go.mod", "package.json", "pyproject.toml")
_CALL = re.compile(r"\w\((?=\w)")


def _fill(root: Path, clones: list[Path], count: int) -> None:
    sources = {each: sources_of(each)[1] for each in clones}
    for number, clone in enumerate(cycle(clones)):
        if count <= 0:
            break
        for path in (*sources[clone], *(e for e in _PROJECT_FILES if (clone / e).exists())):
            (target := root / str(number) / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(clone / path, target)
        count -= len(sources[clone])


async def _until_idle(daemon: psutil.Process) -> None:
    earlier, now = -1.0, 0.0
    while now - earlier > 0.1:
        await asyncio.sleep(2)
        earlier, now = now, sum(each.cpu_times().user for each in daemon.children())


async def _timed(waits: list[float], work):
    started = time.perf_counter()
    result = await work
    waits.append((time.perf_counter() - started) * 1000)
    return result


def _change(client: Editor, file: Path, place: tuple[int, int, str], is_rename: bool) -> None:
    """Renames the declaration, or else gives the next call another argument."""
    line, column, name = place
    client.visit(LANGUAGES[file.suffix], file)
    client.cursor = offset_at(client.text, {"line": line, "character": column})
    if is_rename:
        client.insert(f"{name}Zq", len(name))
    elif call := _CALL.search(client.text, client.cursor + len(name) + 1):
        client.cursor = call.end()
        client.insert("1, ")


async def _take_proposals(client: Editor, waits: list[float]) -> None:
    for _ in range(_MOST_PROPOSALS):
        if not (edit := await _timed(waits, client.next_edit())):
            break
        client.visit(LANGUAGES[client.path_of(edit).suffix], client.path_of(edit))
        client.apply(edit)


async def _type(client: Editor, waits: list[float], asks_next_edit: bool) -> None:
    client.cursor = client.text.index("\n", client.cursor)
    await client.items()
    for key in " + total":
        if asks_next_edit:
            client.ask_next_edit()
        await asyncio.sleep(0.1)
        client.insert(key)
        await _timed(waits, client.items())


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="clones with a work tree")
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--cases", type=int, default=40, help="for each repository")
    options, rng, waits = parser.parse_args(), random.Random(1), defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.ghostfill(GHOSTFILL_LOW_POWER="1") as server,
    ):
        _fill(root := Path(folder).resolve(), options.repositories, options.files)
        async with editor(
            options={"editsInOtherFiles": True}, root=root, GHOSTFILL_HOME=str(server.home)
        ) as client:
            await client.until_state("ready")
            await _until_idle(psutil.Process(server.pid))
            for number, clone in enumerate(options.repositories):
                places = declarations(clone, *sources_of(clone))
                for case, kind in zip(range(options.cases), cycle(KINDS)):
                    path, *place = rng.choice(places[kind])
                    steps = [("After a rename", True), ("After another change", False)]
                    for name, is_rename in steps:
                        _change(client, root / str(number) / path, place, is_rename)
                        await _take_proposals(client, waits[name])
                        client.close_all()
                    _change(client, root / str(number) / path, place, is_rename=True)
                    await _type(
                        client,
                        waits[f"A key, next edits {'on' if case % 2 else 'off'}"],
                        bool(case % 2),
                    )
                    client.close_all()
    print("| | Requests | p50 | p95 |\n|---|---|---|---|")
    for name, each in waits.items():
        cuts = statistics.quantiles(each, n=20)
        print(f"| {name} | {len(each)} | {cuts[9]:.0f} ms | {cuts[-1]:.0f} ms |")


if __name__ == "__main__":
    asyncio.run(main())
