"""The cost of many open files, of one huge change, and of next edits in a table of numbers.

Run as `python -m benchmarks.edits`.
"""

import asyncio
import json
import time

import psutil

from benchmarks import corpus, servers
from tests.support.editor import editor

_FILES, _EDITS = 200, 20_000
_ZEROS = [[0] * 151] * 100
_TABLES = {
    "csv": "".join(",".join(map(str, row)) + "\n" for row in _ZEROS),
    "json": "[\n" + ",\n".join(json.dumps(row[:80]) for row in _ZEROS) + "\n]\n",
}


async def _many_files(client, daemon: psutil.Process) -> None:
    paths = (each for package in corpus.files_of("python") for each in package)
    texts = [text.decode() for each in paths if len(text := corpus.read(each) or b"") > 9_000]
    before = daemon.memory_info().rss
    for number, text in enumerate(texts[:_FILES], 1):
        client.open("python", f"{text}█", f"file:///project/{number}.py")
        client.replace("\n", "  # edited\n")
        await client.next_edit()
        if number % 50 == 0:
            print(f"{number} edited files: {(daemon.memory_info().rss - before) / 1e6:+.0f} MB")


async def _replace_all(client) -> None:
    client.open("python", "█" + "old = 1\n" * _EDITS)
    await client.next_edit()
    ranges = (
        {"start": {"line": line, "character": 0}, "end": {"line": line, "character": 3}}
        for line in reversed(range(_EDITS))
    )
    client.version += 1
    change = {
        "textDocument": {"uri": client.uri, "version": client.version},
        "contentChanges": [{"range": each, "text": "new"} for each in ranges],
    }
    started = time.perf_counter()
    client.notify("textDocument/didChange", change)
    # The daemon answers this only after it has applied the change.
    client.open("csv", "█", "file:///project/other.csv")
    await client.next_edit()
    print(f"One change of {_EDITS:,} edits: {time.perf_counter() - started:.2f} s")


async def _tables(client) -> None:
    for language, text in _TABLES.items():
        client.open(language, f"{text}█", f"file:///project/table.{language}")
        client.replace("0", "7")
        started = time.perf_counter()
        await client.next_edit()
        seconds = time.perf_counter() - started
        print(f"A next edit in {len(text):,} bytes of {language}: {seconds:.2f} s")


async def main() -> None:
    # Without the work in pauses, the model's memory and time stay out of the figures.
    with servers.ghostfill(GHOSTFILL_LOW_POWER="1") as server:
        async with editor(GHOSTFILL_HOME=str(server.home)) as client:
            await client.until_state("ready")
            await _many_files(client, psutil.Process(server.pid))
            await _replace_all(client)
            await _tables(client)


if __name__ == "__main__":
    asyncio.run(main())
