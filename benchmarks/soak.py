"""Eight clients, four editors and four over HTTP, type, cancel and send odd input at one daemon.

Run as `python -m benchmarks.soak [--minutes 20]`. It exits with 1 if anything went wrong.
"""

import argparse
import asyncio
import json
import random
import re
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import aiohttp
import psutil

from benchmarks import servers
from benchmarks.sites import find_sites
from tests.support.editor import editor
from tests.support.process import daemon
from tests.support.serving import records_in

_ODD = [
    "\0",
    "\r",
    "🦊" * 50,
    "<|fim_middle|>",
    ")]}" * 99,
    "'''",
    "A" * 9000,
    "\n" * 9000,
    "\u2028",
]
_BAD_BODIES = [b"", b"{", b"[]", b"\xff", b'{"prompt": 5}', b'{"prompt": "\\ud83e"}', b"[" * 9999]
# The caches fill during this share of the run.
_WARM_UP = 0.3
_ID = re.compile(r"cmpl-[\w-]+")


class Soak:
    def __init__(self, url: str, seconds: float) -> None:
        self.counts = Counter()
        # Each answer's id, with the name of the client that got it.
        self.received: dict[str, str] = {}
        self._url = url
        self._end = time.monotonic() + seconds
        self._sites = find_sites(("python", "javascript", "go", "rust"), 60, random.Random(1))

    def cursors(self, rng: random.Random) -> Iterator[tuple[str, str, str]]:
        while True:
            site = rng.choice(self._sites)
            for prefix, suffix in site.cursors():
                if time.monotonic() > self._end:
                    return
                yield site.path, prefix + rng.choice(_ODD) * (rng.random() < 0.05), suffix

    async def over_http(self, name: str) -> None:
        rng = random.Random(name)
        async with aiohttp.ClientSession(self._url) as http:
            for number, (path, prefix, suffix) in enumerate(self.cursors(rng)):
                route, body = _request(rng, name, path, prefix, suffix)
                is_bad, gives_up = rng.random() < 0.03, rng.random() < 0.15
                content = rng.choice(_BAD_BODIES) if is_bad else json.dumps(body).encode()
                agent = {"User-Agent": f"{name} {number}"}
                self.counts[name] += 1
                try:
                    async with asyncio.timeout(0.3 + rng.random() if gives_up else 300):
                        reply = await http.post(route, data=content, headers=agent)
                        text = await reply.text()
                except TimeoutError:
                    self.counts["cancelled" if gives_up else "fault: no reply"] += 1
                    continue
                self.counts[("fault: " * (reply.status >= 500)) + f"status {reply.status}"] += 1
                self.received |= dict.fromkeys(_ID.findall(text)[:1], name)
                await asyncio.sleep(rng.random() * 0.3)

    async def as_editor(self, name: str, home: str) -> None:
        rng, opened = random.Random(name), None
        async with editor(name=name, GHOSTFILL_HOME=home) as client:
            await client.until_state("ready")
            for path, prefix, suffix in self.cursors(rng):
                typed = client.text[: client.cursor]
                if opened == path and prefix.startswith(typed):
                    client.insert(prefix[len(typed) :])
                else:
                    client.notify("textDocument/didClose", {"textDocument": {"uri": client.uri}})
                    client.open("", f"{prefix}█{suffix}", f"file:///{name}/{(opened := path)}")
                asked = client.ask()
                self.counts[name] += 1
                if rng.random() < 0.15:
                    await asyncio.wait([asked], timeout=rng.random())
                    client.notify("$/cancelRequest", {"id": client.last_id})
                reply = await asked
                self.counts["cancelled" if "error" in reply else "editor reply"] += 1
                self.received |= dict.fromkeys(_ID.findall(json.dumps(reply)), name)
                await asyncio.sleep(rng.random() * 0.3)


def _request(
    rng: random.Random, name: str, path: str, prefix: str, suffix: str
) -> tuple[str, dict]:
    marked = f"<fim_prefix>{prefix[-3000:]}<fim_suffix>{suffix[:1000]}<fim_middle>"
    segments = {"prefix": prefix, "suffix": suffix, "filepath": path}
    stream, short = {"stream": rng.random() < 0.5}, {"max_tokens": 4, "user": name}
    chat = [{"role": "user", "content": prefix[-40:]}]
    requests = [
        ("/v1/completions", {"segments": segments, "trigger": "automatic", "user": name}),
        ("/v1/completions", {"prompt": marked, "user": name} | stream),
        ("/infill", {"input_prefix": prefix, "input_suffix": suffix}),
        ("/api/generate", {"prompt": marked, "raw": True} | stream),
        ("/v1/completions", {"prompt": prefix[-40:], "choices": ["a", "é"]} | short | stream),
        ("/v1/chat/completions", {"messages": chat, "logprobs": True} | short | stream),
    ]
    return rng.choices(requests, (10, 4, 4, 4, 1, 1))[0]


async def _run(soak: Soak, home: str, process: psutil.Process) -> list[int]:
    """Resident bytes, every few seconds."""
    clients = asyncio.gather(
        *(soak.over_http(f"http{n}") for n in range(4)),
        *(soak.as_editor(f"editor{n}", home) for n in range(4)),
    )
    memory = []
    while not clients.done():
        memory.append(process.memory_info().rss)
        await asyncio.wait([clients], timeout=2)
    await clients
    return memory


def main(minutes: float, threads: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        flags = ("--model", servers.model_path(), "--threads", threads)
        with daemon(*flags, GHOSTFILL_HOME=home) as server:
            soak = Soak(server.url, minutes * 60)
            memory = asyncio.run(_run(soak, home, psutil.Process(server.process.pid)))
            server.process.terminate()
            complaints, status = server.process.stderr.read(), server.process.wait()
        events = (each["event"] for each in records_in(Path(home) / "events"))
        logged = [each["completion"] for each in events if "completion" in each]
    askers = {each["completion_id"]: each["user_agent"].split()[0] for each in logged}
    sent = {
        name: count for name, count in soak.counts.items() if name[-1].isdigit() and " " not in name
    }
    repeats = Counter(each["user_agent"] for each in logged if each["protocol"] != "lsp")
    warm = int(len(memory) * _WARM_UP)
    level, peak = median(memory[warm : warm + 5]), max(memory[warm:])
    faults = {
        "exit status": status,
        "complaints": complaints,
        "bad replies": {name: n for name, n in soak.counts.items() if name.startswith("fault")},
        "failed": [each["error"] for each in logged if each["stop"] == "failed"],
        "misdelivered": sum(askers.get(each) != name for each, name in soak.received.items()),
        "not logged": Counter(sent) - Counter(askers.values()),
        "logged twice": (Counter(askers.values()) - Counter(sent)) or max(repeats.values()) > 1,
        "memory grew": peak > 1.05 * level,
    }
    print(f"{sum(sent.values())} requests, {len(logged)} records: {dict(soak.counts)}")
    print(f"Memory: {level / 2**20:.0f} MiB after warm-up, {peak / 2**20:.0f} MiB at most")
    print(f"By tenths: {[each // 2**20 for each in memory[:: max(len(memory) // 10, 1)]]}")
    print(f"Faults: { ({name: value for name, value in faults.items() if value} or 'none') }")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--threads", type=int, default=1)
    main(**vars(parser.parse_args()))
