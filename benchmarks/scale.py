"""How time and memory grow with a workspace, a log and a request.

Run as `python -m benchmarks.scale [PART ...]`.
"""

import asyncio
import itertools
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean, median, quantiles

import psutil

from benchmarks import corpus, servers
from benchmarks.context import cursors, root_of
from benchmarks.overheads import padded, passages
from benchmarks.parts import run_parts
from benchmarks.sites import Site, find_sites
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.core.policy import Trigger, choose_policy
from ghostfill.engine.core.request import CompletionRequest, RepositoryContext
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.engine.model.profile import profile_of, usual_windows
from tests.editors.vscode import browser_page
from tests.support.editor import editor

_LOG = (Path(__file__).parents[1] / "tests/fixtures/v1/events/2026-12-01.json").read_bytes()
_PAUSE_S = 0.15
_CURSORS = 200
# These make a record about as long as a real one.
_CODE_LINES = 450


def _copy_real_files(root: Path, count: int) -> int:
    """Spread evenly over the corpus. Returns their size."""
    languages = ("python", "go", "java", "rust", "c", "javascript", "typescript", "ruby", "php")
    paths = [path for each in languages for package in corpus.files_of(each) for path in package]
    chosen = [paths[at * len(paths) // count] for at in range(count)]
    for path in chosen:
        target = root / path.relative_to(corpus.CACHE)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)
    return sum(each.stat().st_size for each in chosen)


async def _type(client, site: Site, uri: str) -> list[float]:
    """The wait at each key but the first."""
    client.open("", f"{site.above}█{site.below}", uri)
    waits = []
    for key in site.line:
        client.insert(key)
        started = time.perf_counter()
        await client.items()
        waits.append((time.perf_counter() - started) * 1000)
        await asyncio.sleep(_PAUSE_S)
    return waits[1:]


def _workers(server: servers.Server) -> list[psutil.Process]:
    children = psutil.Process(server.pid).children()
    return [each for each in children if "ghostfill.daemon.workers" in each.cmdline()]


def _peak_megabytes(process: psutil.Process) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


async def _until_indexed(server: servers.Server, keys: Iterator[tuple[str, str]]) -> str:
    """A new completion is asked for each second, until the worker falls idle."""
    waits, used, started = [], -1.0, time.perf_counter()
    earlier = sum(sum(each.cpu_times()[:2]) for each in _workers(server))
    while True:
        begun = time.perf_counter()
        waits.append((await asyncio.to_thread(server.suggest, "a.py", *next(keys)))[1])
        await asyncio.sleep(1)
        if workers := _workers(server):
            last, used = used, sum(workers[0].cpu_times()[:2])
            if used - last < 0.03:
                return (
                    f"{begun - started:.0f} s ({used - earlier:.1f} s of CPU) and "
                    f"{_peak_megabytes(workers[0]):.0f} MB, beside {len(waits)} completions "
                    f"with a median of {median(waits):.0f} ms and at most {max(waits[1:]):.0f} ms"
                )


async def _time_a_save(root: Path, server: servers.Server, client, name: str) -> None:
    saved = time.perf_counter()
    (root / "shop.py").write_text(f"def tax({name}_amount): ...\n")
    while f"{name}_amount" not in server.records()[-1]["prompt"]:
        await client.items(invoked=True)
    print(f"  a file {name}: in a suggestion after {time.perf_counter() - saved:.1f} s")


async def _index(root: Path, server: servers.Server) -> None:
    sites = find_sites(("python",), 12, random.Random(1))
    keys = (each for site in itertools.cycle(sites) for each in site.cursors())
    async with editor(root=root, GHOSTFILL_HOME=str(server.home)) as client:
        print(f"  indexed in {await _until_indexed(server, keys)}")
        client.open("python", "from shop import tax\n\ntotal = tax(█)\n", (root / "a.py").as_uri())
        for name in ("created", "saved"):
            await _time_a_save(root, server, client, name)
        _git(root, "switch", "other")
        await _time_a_save(root, server, client, "saved_after_a_switch")
        print(f"  the switch indexed in {await _until_indexed(server, keys)}")


def _git(root: Path, *arguments: str) -> None:
    identity = ("-c", "user.name=benchmark", "-c", "user.email=", "-c", "gc.auto=0")
    subprocess.run(["git", *identity, *arguments], cwd=root, check=True, capture_output=True)


def _make_two_branches(root: Path) -> None:
    """On the other one, three files in ten differ and one in ten is moved."""
    files = sorted(each for each in root.rglob("*") if each.is_file())
    _git(root, "init", "--initial-branch", "main")
    for branch in ("main", "other"):
        _git(root, "checkout", "-B", branch)
        for at, file in enumerate(files if branch == "other" else ()):
            if at % 10 < 3:
                file.write_bytes(b"\n" + file.read_bytes())
            elif at % 10 == 3:
                os.renames(file, file.parent / "moved" / file.name)
        _git(root, "add", "--all", "--force")
        _git(root, "commit", "--message", branch)
    _git(root, "switch", "main")


def workspace() -> None:
    for count in (1_000, 10_000):
        with (
            tempfile.TemporaryDirectory() as folder,
            servers.ghostfill(GHOSTFILL_LOG_CODE="true") as server,
        ):
            size = _copy_real_files(Path(folder), count)
            _make_two_branches(Path(folder))
            print(f"{count} files of {size / 1e6:.0f} MB in all:", flush=True)
            asyncio.run(_index(Path(folder), server))


async def _time_retrieval(root: Path) -> None:
    """Each cursor is in another file, so nothing is left of an earlier search."""
    files = sorted(
        each for each in root.rglob("*.*") if ".git" not in each.parts and each.is_file()
    )
    workspace, rng, gpu = Workspace(root, Exclusions()), random.Random(1), profile_of("cuda")
    await workspace.until_indexed()
    # A second after the watcher has started, every folder is listed once more.
    await asyncio.sleep(3)
    await workspace.until_indexed()
    devices = {"CPU": usual_windows(), "A fast GPU": gpu.windows[3:6]}
    policy = choose_policy(Trigger.AUTOMATIC)
    for device, windows in devices.items():
        waits = {"at a new place": [], "steering": [], "a key later": []}
        for file in rng.sample(files, _CURSORS):
            path, text = workspace.path_of(file), file.read_text(errors="replace")
            cursor = max(text.rfind("\n", 0, rng.randrange(len(text))), 0)
            sides, identity = (text[:cursor], text[cursor:]), FileIdentity.of(None, path)
            request = CompletionRequest("", *sides, identity, policy)
            later = replace(request, prefix=f"{request.prefix} ")
            for name, work in {
                "at a new place": workspace.context(path, request, windows),
                "steering": workspace.with_steering(path, request, RepositoryContext()),
                "a key later": workspace.context(path, later, windows),
            }.items():
                started = time.perf_counter()
                await work
                waits[name].append((time.perf_counter() - started) * 1000)
        for name, each in waits.items():
            figures = f"p50 {median(each):.1f} ms, p95 {quantiles(each, n=20)[-1]:.1f} ms"
            print(f"{device}, {windows[-1].snippet_tokens} tokens, {name}: {figures}", flush=True)
    print(
        f"The index's peak: {_peak_megabytes(psutil.Process(workspace.worker.process.pid)):.0f} MB"
    )
    await workspace.close()


def retrieval() -> None:
    with tempfile.TemporaryDirectory() as folder:
        _copy_real_files(root := Path(folder).resolve(), 10_000)
        _git(root, "init")
        asyncio.run(_time_retrieval(root))


def typing() -> None:
    """Keys in an editor, with and without a workspace. The two take turns, place by place."""
    root, waits = root_of("django"), {"without": [], "with": []}
    chosen = list(itertools.islice(cursors("django", "ordinary", random.Random(1)), 16))

    async def run(plain: servers.Server, informed: servers.Server) -> None:
        async with (
            editor(GHOSTFILL_HOME=str(plain.home)) as without,
            editor(root=root, GHOSTFILL_HOME=str(informed.home)) as within,
        ):
            await asyncio.sleep(2)
            for each in chosen:
                above, _, start = each.prefix.rpartition("\n")
                line = start + each.wanted
                indent = line[: len(line) - len(line.lstrip())]
                site = Site(each.path.name, f"{above}\n{indent}", line.lstrip(), each.suffix)
                for name, client in (("without", without), ("with", within)):
                    await asyncio.to_thread(servers.until_idle)
                    waits[name] += await _type(client, site, each.path.as_uri())

    with servers.ghostfill() as plain, servers.ghostfill() as informed:
        asyncio.run(run(plain, informed))
    for name, each in waits.items():
        print(f"{name} a workspace: p50 {median(each):.1f} ms, mean {mean(each):.1f} ms")


def _write_log(folder: Path, megabytes: int, code_lines: int) -> int:
    """Copies of the fixture's records over the last six days. Returns how many completions."""
    padded_log = _LOG.replace(
        b'"prefix":"', b'"prefix":"' + b"a = b(c, 1) + [d, e]\\n" * code_lines
    )
    copies, now = megabytes * 10**6 // len(padded_log), time.time()
    for day in range(6):
        moment = now - day * 86_400
        dated = re.sub(rb'"ts":\d+', b'"ts":%d' % (moment * 1000), padded_log)
        with (folder / time.strftime("%F.json", time.gmtime(moment))).open("wb") as file:
            for number in range(day, copies, 6):
                file.write(dated.replace(b"cmpl-", b"%d-" % number))
    return copies * _LOG.count(b'"completion":')


def log() -> None:
    for megabytes in (100, 1000):
        with tempfile.TemporaryDirectory() as folder:
            _write_log(Path(folder), megabytes, _CODE_LINES)
            command, started = [servers.GHOSTFILL, "stats", "--events", folder], time.perf_counter()
            child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
            peak = os.wait4(child.pid, 0)[2].ru_maxrss
            seconds = time.perf_counter() - started
        print(f"stats on {megabytes} MB: {seconds:.1f} s, {peak / 1000:.0f} MB")


def dashboard() -> None:
    """From asking for the page to its totals and rows, in Chromium, with nothing read before."""
    for name, code_lines in (("with code", _CODE_LINES), ("with log_code = false", 0)):
        with servers.ghostfill() as server, browser_page(shutil.which("chromium")) as page:
            (folder := server.home / "events").mkdir(exist_ok=True)
            completions = _write_log(folder, 1000, code_lines)
            variables = os.environ | {"GHOSTFILL_HOME": str(server.home)}
            command = [servers.GHOSTFILL, "dashboard", "--no-browser"]
            url = subprocess.check_output(command, env=variables, text=True).strip()
            os.sync()
            servers.until_idle()
            started = time.perf_counter()
            page.goto(url)
            page.wait_for_function("() => !!document.querySelector('summary')")
            seconds = time.perf_counter() - started
            assert f"{completions:,}" in page.locator("#figures").inner_text()
            print(f"Dashboard on 1,000 MB {name}, {completions:,} completions: {seconds:.1f} s")


def requests() -> None:
    """A usual request, and one ten times its size."""
    passage, sized = passages(1, random.Random(1))[0], {}
    for times in (1, 10):
        big, word = padded(passage, 2000 * times)[0], f"w{times}"
        segments = {"prefix": big.above, "suffix": big.below, "filepath": f"{word}.py"}
        names = [f"{word}_{n}" for n in range(100 * times)]
        schema = {"properties": {each: {"type": "integer"} for each in names}}
        sized[times] = {
            "file": {"segments": segments, "max_tokens": 1},
            "prompt": {"prompt": " ".join(names[: 50 * times]), "max_tokens": 1},
            "tokens": {
                "prompt": f"{times}, {times + 1},",
                "max_tokens": 16 * times,
                "temperature": 0,
            },
            "n": {"prompt": f"Say {word}:", "n": times, "max_tokens": 8, "seed": 1},
            "choices": {"prompt": word, "choices": names, "max_tokens": 1},
            "schema": {"prompt": word, "json_schema": schema, "max_tokens": 1},
        }
    with servers.ghostfill(GHOSTFILL_LOW_POWER="1") as server:
        server.post("/v1/completions", {"prompt": "a", "choices": ["b"]})
        process = psutil.Process(server.pid)
        for name in sized[1]:
            figures = []
            for times, bodies in sized.items():
                before = process.memory_info().rss
                reply, ms = server.post(
                    "/v1/completions", bodies[name] | {"user": f"{name}{times}"}
                )
                assert "choices" in reply, reply
                figures.append(f"{ms:.0f} ms, {(process.memory_info().rss - before) / 1e6:+.0f} MB")
            print(f"{name}: {' against '.join(figures)}")


if __name__ == "__main__":
    run_parts(__doc__, workspace, retrieval, typing, log, dashboard, requests)
