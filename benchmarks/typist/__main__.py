"""A simulated typist, at Ghostfill and at llama-server, which this builds and starts.

It retypes two lines at each site in real Python, JavaScript, Go and Rust, in an editor that indents
and closes brackets and quotes. It accepts what is right, and asks for nothing while it types along
a suggestion. The servers take turns, and each turn waits until the machine is idle.
"""

import argparse
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import psutil

from benchmarks import servers
from benchmarks.typist import report
from benchmarks.typist.keys import retype
from benchmarks.typist.passages import find_passages


def main() -> None:
    options = _options()
    passages = find_passages(options.sites, random.Random(options.seed))
    with ExitStack() as stack:
        contestants = _start(stack, options)
        tallies = {name: [] for name in contestants}
        for server, *_ in contestants.values():
            # The first site should not pay for reading the model from disk.
            server.suggest("warm_up.py", "import o", "\n")
        for number, passage in enumerate(passages, 1):
            print(f"Site {number} of {len(passages)}: {passage.path}", file=sys.stderr)
            for name, (server, *_) in contestants.items():
                servers.until_idle()
                ask = partial(server.suggest, passage.path)
                with _busy_cores(options.busy):
                    tallies[name].append(retype(passage, ask, time.sleep))
        columns = {
            name: report.figures(tallies[name], _resident_bytes(processes))
            for name, processes in contestants.items()
        }
    print(report.table(columns))
    if options.chart:
        options.chart.write_text(report.chart(columns))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.typist", description=__doc__)
    parser.add_argument("--sites", type=int, default=12, help="how many (default: 12)")
    parser.add_argument("--seed", type=int, default=1, help="chooses the sites (default: 1)")
    parser.add_argument(
        "--busy", type=int, default=0, metavar="N", help="keep N cores busy, as a build would"
    )
    parser.add_argument("--no-peer", action="store_true", help="measure only Ghostfill")
    parser.add_argument(
        "--upstream", action="store_true", help="put Ghostfill in front of a llama-server"
    )
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the waits as SVG")
    options = parser.parse_args()
    if options.sites < 1:
        parser.error("--sites must be at least 1")
    return options


def _start(stack: ExitStack, options: argparse.Namespace) -> dict[str, list[servers.Server]]:
    """For each column, the server to ask and then any that stands behind it."""
    if options.upstream:
        # Not the peer itself, or each would find the other's prompt in its cache.
        behind = stack.enter_context(servers.llama_server())
        front = stack.enter_context(servers.ghostfill(behind))
        started = {"Ghostfill on llama-server": [front, behind]}
    else:
        started = {"Ghostfill": [stack.enter_context(servers.ghostfill())]}
    if not options.no_peer:
        started["llama-server"] = [stack.enter_context(servers.llama_server())]
    return started


@contextmanager
def _busy_cores(count: int) -> Iterator[None]:
    with ExitStack() as stack:
        for _ in range(count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(process.kill)
        yield


def _resident_bytes(processes: list[servers.Server]) -> int:
    return sum(psutil.Process(each.pid).memory_info().rss for each in processes)


if __name__ == "__main__":
    main()
