"""The wait at each key, beside llama-server, which this builds and starts.

Run as `python -m benchmarks.keystrokes [--chart FILE.svg]`. It retypes lines of real files, and
asks at every key that the last suggestion did not foresee.
"""

import argparse
import random
import re
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks import corpus, servers

_LANGUAGES = ("python", "javascript", "go", "rust")
_PLAIN_LINE = re.compile(r"\s+[\w.&* ,:=]+\([\w.&* ,:=]+\);?")
_PAUSE_S = 0.15


@dataclass(frozen=True)
class Site:
    path: str
    above: str
    line: str
    below: str

    def cursors(self) -> Iterator[tuple[str, str]]:
        """The text on each side of the cursor before each key, with brackets auto-closed."""
        for size in range(len(self.line) - len(self.line.lstrip()), len(self.line)):
            typed = self.line[:size]
            yield self.above + typed, ")" * (typed.count("(") - typed.count(")")) + self.below


def find_sites(languages: tuple[str, ...], count: int, rng: random.Random) -> list[Site]:
    files = {name: corpus.files_of(name)[0] for name in languages}
    sites: list[Site] = []
    while len(sites) < count:
        path = rng.choice(files[languages[len(sites) % len(languages)]])
        lines = (corpus.read(path) or b"").decode().split("\n")
        plain = [
            number
            for number, line in enumerate(lines[:-20])
            if number > 60 and 25 <= len(line.strip()) <= 60 and _PLAIN_LINE.fullmatch(line)
        ]
        if plain:
            at = rng.choice(plain)
            above, below = "\n".join(lines[:at]) + "\n", "\n" + "\n".join(lines[at + 1 :])
            sites.append(Site(path.name, above, lines[at], below))
    return sites


def retype(server: servers.Server, site: Site, pause_s: float, user: str = "") -> Iterator[float]:
    """The wait at each request, in milliseconds. The first is the cold one."""
    foreseen = ""
    for prefix, suffix in site.cursors():
        if len(foreseen) <= len(prefix) or not foreseen.startswith(prefix):
            text, waited_ms = server.suggest(site.path, prefix, suffix, user)
            foreseen = prefix + text
            yield waited_ms
        time.sleep(pause_s)


def until_idle() -> None:
    while psutil.cpu_percent(interval=0.3) > 20:
        pass


def chart(figures: dict[str, dict[str, float]]) -> str:
    rows = [(measure, name) for measure in next(iter(figures.values())) for name in figures]
    longest = max(figures[name][measure] for measure, name in rows)
    parts = []
    for number, (measure, name) in enumerate(rows):
        top, value = 10 + 22 * number + 12 * (number // 2), figures[name][measure]
        width, colour = 380 * value / longest, "#2a9d8f" if name == "ghostfill" else "#999"
        parts += [
            f'<text x="8" y="{top + 14}">{measure * (number % 2 == 0)}</text>',
            f'<rect x="130" y="{top}" width="{width:.1f}" height="18" fill="{colour}"/>',
            f'<text x="{136 + width:.1f}" y="{top + 14}">{value:.0f} ms, {name}</text>',
        ]
    size = f'width="680" height="{28 * len(rows) + 10}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
        f'<rect {size} fill="white"/>{"".join(parts)}</svg>\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    sites = find_sites(_LANGUAGES, options.sites, random.Random(options.seed))
    with servers.ghostfill() as ours, servers.llama_server() as peer:
        waits: dict[servers.Server, list[list[float]]] = {ours: [], peer: []}
        for site in sites:
            for server, found in waits.items():
                until_idle()
                found.append(list(retype(server, site, _PAUSE_S)))
        figures = {}
        for server, found in waits.items():
            warm = [each for site in found for each in site[1:]]
            figures[server.name] = {
                "First request, p50": statistics.median(site[0] for site in found),
                "Later keys, p50": statistics.median(warm),
                "Later keys, p95": statistics.quantiles(warm, n=20)[-1],
            }
            memory = psutil.Process(server.pid).memory_info().rss / 2**20
            shown = ", ".join(f"{name} {ms:.1f} ms" for name, ms in figures[server.name].items())
            print(f"{server.name}: {shown}, {len(warm)} requests, resident {memory:.0f} MiB")
    if options.chart:
        options.chart.write_text(chart(figures))


if __name__ == "__main__":
    main()
