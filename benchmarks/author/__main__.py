"""How useful suggestions are to someone who writes new code.

Run as `python -m benchmarks.author CLONE...`. Each case is a block that a commit added. The rest of
the block does not exist yet, and the other files are as they were before the commit.
"""

import argparse
import os
import shutil
import time
from functools import partial
from pathlib import Path

from benchmarks import servers
from benchmarks.author.cases import Case, draw, names_in, workspace_of
from benchmarks.author.client import editing
from benchmarks.author.keys import Tally, write


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="full git clones")
    parser.add_argument("--cases", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--program", default=servers.GHOSTFILL, help="another `ghostfill` to ask")
    parser.add_argument("--peer", action="store_true", help="ask llama-server instead")
    parser.add_argument("--events", type=Path, help="copy the events log to this folder")
    options = parser.parse_args()
    cases, tally = draw(options.repositories, options.cases, options.seed), Tally()
    started = (
        servers.llama_server()
        if options.peer
        else servers.ghostfill(program=options.program, GHOSTFILL_LOG_CODE="true")
    )
    with started as server:
        for case in cases:
            _write(case, server, options.program, tally)
        if options.events and server.home:
            server.stop()
            shutil.copytree(server.home / "events", options.events, dirs_exist_ok=True)
    print(f"| | {server.name} |\n|---|---|")
    print("\n".join(f"| {name} | {text} |" for name, text in tally.figures().items()))


def _write(case: Case, server: servers.Server, program: str, tally: Tally) -> None:
    names = names_in(case)
    if server.home is None:
        write(case, names, partial(server.suggest, case.path), time.sleep, tally)
        return
    environment = os.environ | {"GHOSTFILL_HOME": str(server.home)}
    with workspace_of(case) as root, editing(program, environment, root, case) as ask:
        write(case, names, ask, time.sleep, tally)


if __name__ == "__main__":
    main()
