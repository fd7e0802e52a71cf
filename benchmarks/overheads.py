"""Where the time goes outside the model, and how it grows with file size and with users.

Run as `python -m benchmarks.overheads [PART ...]`.
"""

import asyncio
import random
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median

import psutil

from benchmarks import corpus, servers
from benchmarks.parts import run_parts
from benchmarks.sites import Site, retype
from tests.support.editor import editor

_PAUSE_S = 0.15
_NO_PAUSES = {"GHOSTFILL_LOW_POWER": "1"}
# Eight lines of plain statements, with no brackets but round ones that close on their line.
_PASSAGE = re.compile(r"(?m)(?:^ +\w[\w.,:=+* -]{5,40}(?:\([\w.,=* ]*\):?)?\n){8}")


def padded(passage: list[Site], lines: int) -> list[Site]:
    """The passage in the middle of a file of that many lines, made up with other real modules."""
    filler, own = "", (passage[0].above + passage[0].below).count("\n")
    for path in corpus.files_of("python")[0]:
        if filler.count("\n") >= (lines - own) / 2:
            break
        text = corpus.read(path) or b""
        filler += text.decode() if text.count(b"\n") < 300 else ""
    return [
        replace(site, above=filler + site.above, below=f"{site.below}\n{filler}")
        for site in passage
    ]


def passages(count: int, rng: random.Random) -> list[list[Site]]:
    """Each is a run of lines of one real Python file, to be typed one after another."""
    paths, found = corpus.files_of("python")[0], []
    for path in rng.sample(paths, len(paths)):
        text = (corpus.read(path) or b"").decode()
        if text.count("\n") < 1800 and (run := _PASSAGE.search(text, 2000)):
            above, below = text[: run.start()], text[run.end() - 1 :]
            lines = run.group().splitlines(keepends=True)
            sites = (
                Site(path.name, above + "".join(lines[:at]), line.rstrip(), below)
                for at, line in enumerate(lines)
            )
            found.append(list(sites))
        if len(found) == count:
            break
    return found


def file_size() -> None:
    """With the default settings, and then with no work in the pauses. The sizes take turns."""
    for name, variables in (("Default", {}), ("low_power", _NO_PAUSES)):
        print(name)
        _compare_sizes(variables)


def _compare_sizes(variables: dict[str, str]) -> None:
    chosen = passages(3, random.Random(1))
    with servers.ghostfill(**variables) as small, servers.ghostfill(**variables) as large:
        waits = {(small, 2_000): [], (large, 20_000): []}
        for passage in chosen:
            for (server, lines), found in waits.items():
                servers.until_idle()
                for site in padded(passage, lines)[:4]:
                    found += retype(server, site, _PAUSE_S)
        for (server, lines), found in waits.items():
            print(f"{lines} lines: {_describe(found, server.records())}", end="")
            site = padded(chosen[0], lines)[0]
            hit = median(server.suggest(site.path, *next(site.cursors()))[1] for _ in range(50))
            print(f"; cache hit {hit:.1f} ms")


def _describe(waits: list[float], records: list[dict]) -> str:
    warm = [
        (wait, record["timings_ms"], record["tokens"]["evaluated"])
        for wait, record in zip(waits, records, strict=True)
        if record["tokens"]["evaluated"] < 50 and not record["cached"]
    ]
    steps = [ms["model"] for _, ms, tokens in warm if tokens == 1]
    # With drafts, a run may have no batch of one token.
    step = f"one step {median(steps):.1f} ms, " if steps else ""
    return (
        f"{len(warm)} warm requests, p50 {median(wait for wait, _, _ in warm):.1f} ms, "
        f"{step}outside the model {median(wait - ms['model'] for wait, ms, _ in warm):.1f} ms, "
        f"in the daemon {median(ms['total'] - ms['model'] for _, ms, _ in warm):.1f} ms, "
        f"of which syntax {median(ms['syntax'] for _, ms, _ in warm):.2f} ms "
        f"and constrained sampling {median(ms['sampling'] for _, ms, _ in warm):.2f} ms"
    )


def typists() -> None:
    """Four type at once until one is done. Then each types the very same keys alone."""
    counts, together_s, alone_s = [], 0.0, 0.0
    everything = passages(12, random.Random(1))
    for four in (everything[at : at + 4] for at in range(0, len(everything), 4)):
        with _warm_typists(four) as typists, ThreadPoolExecutor() as pool:
            started = time.perf_counter()
            asked = list(pool.map(partial(_until_one_is_done, done=threading.Event()), typists))
            together_s += time.perf_counter() - started
        with _warm_typists(four) as typists:
            started = time.perf_counter()
            counts += [len(list(islice(*each))) for each in zip(typists, asked, strict=True)]
            alone_s += time.perf_counter() - started
    print(
        f"{sum(counts)} suggestions, of which a second brings {sum(counts) / alone_s:.1f} alone "
        f"and {sum(counts) / together_s:.1f} for four: {alone_s / together_s:.2f}x"
    )


@contextmanager
def _warm_typists(four: list[list[Site]]) -> Iterator[list[Iterator[float]]]:
    """Each has had its first answer, and makes one more request at each step."""

    def typist(passage: list[Site]) -> Iterator[float]:
        for site in passage:
            yield from retype(server, site, 0, site.path)

    with servers.ghostfill(**_NO_PAUSES) as server:
        typists = [typist(each) for each in four]
        for each in typists:
            next(each)
        yield typists


def _until_one_is_done(typist: Iterator[float], done: threading.Event) -> int:
    count = 0
    while not done.is_set() and next(typist, None) is not None:
        count += 1
    done.set()
    return count


def idle() -> None:
    with servers.ghostfill() as server:
        list(retype(server, passages(1, random.Random(1))[0][0], 0))
        servers.until_idle()
        process = psutil.Process(server.pid)
        print(f"Idle daemon: {process.cpu_percent(interval=10):.1f}% of a core")


def language_server() -> None:
    asyncio.run(_language_server())


async def _language_server() -> None:
    site, model = padded(passages(1, random.Random(1))[0], 5_000)[0], servers.model_path()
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
