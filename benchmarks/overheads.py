"""Where the time goes outside the model, and how it grows with file size and with users.

Run as `python -m benchmarks.overheads [PART ...]`.
"""

import asyncio
import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import median

import psutil

from benchmarks import corpus, servers
from benchmarks.keystrokes import Site, find_sites, retype, until_idle
from benchmarks.parts import run_parts
from tests.support.editor import editor


def padded(site: Site, lines: int) -> Site:
    """The site in the middle of a file of that many lines, made up with other real modules."""
    filler = ""
    for path in corpus.files_of("python")[0]:
        if filler.count("\n") >= (lines - (site.above + site.below).count("\n")) / 2:
            break
        text = corpus.read(path) or b""
        filler += text.decode() if text.count(b"\n") < 300 else ""
    return replace(site, above=filler + site.above, below=site.below + "\n" + filler)


def python_sites(count: int) -> list[Site]:
    sites = find_sites(("python",), 8 * count, random.Random(1))
    return [each for each in sites if (each.above + each.below).count("\n") < 1800][:count]


def file_size() -> None:
    """Without work in the pauses, so that both sizes ask the same of the model."""
    for lines in (2_000, 20_000):
        with servers.ghostfill(GHOSTFILL_LOW_POWER="1") as server:
            sites = [padded(each, lines) for each in python_sites(4)]
            waits = [each for site in sites for each in retype(server, site, 0.02)]
            records = server.records()
            prefix, suffix = next(sites[0].cursors())
            hit = median(server.suggest(sites[0].path, prefix, suffix)[1] for _ in range(50))
        warm = [
            each for each in zip(waits, records, strict=True) if each[1]["tokens"]["evaluated"] < 50
        ]
        times = [(wait, record["timings_ms"]) for wait, record in warm]
        step = median(r["timings_ms"]["model"] for _, r in warm if r["tokens"]["evaluated"] == 1)
        print(
            f"{lines} lines: warm p50 {median(wait for wait, _ in times):.1f} ms, "
            f"one step {step:.1f} ms, "
            f"outside the model {median(wait - ms['model'] for wait, ms in times):.1f} ms, "
            f"of which syntax {median(ms['syntax'] for _, ms in times):.2f} ms "
            f"and constrained sampling {median(ms['sampling'] for _, ms in times):.2f} ms; "
            f"cache hit {hit:.1f} ms"
        )


def typists() -> None:
    """Each types its own file without a pause, once all their prompts have been read."""
    sites = python_sites(4)

    def rate(groups: list[list[Site]]) -> float:
        with servers.ghostfill(GHOSTFILL_LOW_POWER="1") as server, ThreadPoolExecutor() as pool:
            for site in sites:
                server.suggest(site.path, *next(site.cursors()), site.path)
            started = time.perf_counter()
            count = sum(
                sum(pool.map(lambda site: len(retype(server, site, 0, site.path)) - 1, group))
                for group in groups
            )
            return count / (time.perf_counter() - started)

    alone, together = rate([[each] for each in sites]), rate([sites])
    print(
        f"Suggestions a second: {alone:.1f} alone, {together:.1f} for four: {together / alone:.2f}x"
    )


def idle() -> None:
    with servers.ghostfill() as server:
        retype(server, python_sites(1)[0], 0)
        until_idle()
        process = psutil.Process(server.pid)
        print(f"Idle daemon: {process.cpu_percent(interval=10):.1f}% of a core")


def language_server() -> None:
    asyncio.run(_language_server())


async def _language_server() -> None:
    site, model = padded(python_sites(1)[0], 5_000), servers.model_path()
    with tempfile.TemporaryDirectory() as home:
        variables = {"GHOSTFILL_HOME": home, "GHOSTFILL_MODEL": model, "GHOSTFILL_PORT": "0"}
        # Without a head start, the daemon's own time for each request is all in its record.
        variables |= {"GHOSTFILL_LOW_POWER": "1", "GHOSTFILL_EXIT_AFTER_S": "1"}
        started = time.perf_counter()
        async with editor(**variables) as client:
            print(
                f"initialize, with no daemon yet: {(time.perf_counter() - started) * 1000:.0f} ms"
            )
            client.open("python", f"{site.above}█{site.below}")
            waits = []
            for key in site.line:
                client.insert(key)
                await asyncio.sleep(0.02)
                place = client.place() | {"context": {"triggerKind": 2}}
                started = time.perf_counter()
                await client.request("textDocument/inlineCompletion", place)
                waits.append((time.perf_counter() - started) * 1000)
            records = servers.Server("", 0, 0, Path(home)).records()
        added = [wait - r["timings_ms"]["total"] for wait, r in zip(waits, records, strict=True)]
        print(f"The language server and the link add {median(added):.1f} ms at p50, on 5,000 lines")
        while any(Path(home).glob("daemon-*.json")):
            await asyncio.sleep(0.1)


if __name__ == "__main__":
    run_parts(__doc__, file_size, typists, idle, language_server)
