"""Plain lines of real files, as a steady load of keys for the benchmarks of cost and scale."""

import random
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks import corpus, servers

_PLAIN_LINE = re.compile(r"\s+[\w.&* ,:=]+\([\w.&* ,:=]+\);?")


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
