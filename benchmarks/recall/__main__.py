"""Retrieval's recall, from the prompts that a daemon really sends.

Run as `python -m benchmarks.recall CLONE...`. An editor types blocks that commits added. At each
word that the prompt's window lacks and the workspace has, the snippets either hold it or do not.
"""

import argparse
import os
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks import servers
from benchmarks.accepts import daemon
from benchmarks.author.cases import Case, draw, other_changes, workspace_of
from benchmarks.author.client import editing
from benchmarks.author.keys import PAUSE_S
from benchmarks.recall.words import WINDOWS, WORD, split_prompt, words_before, words_of
from tests.support.serving import completions_in

_LINE_PAUSE_S, _FIRST_PAUSE_S, _LOGGING_S = 0.8, 1.5, 0.5
_KEY = re.compile(r"\n[ \t]*|.")


def measure(cases: list[Case], edits: bool, room: int, checkout: Path) -> Counter[str]:
    window = " ".join(map(str, (*WINDOWS[room], room))) if room else ""
    variables = {
        "LARGEST_WINDOW": window,
        "VOCABULARY": servers.model_path(),
        "GHOSTFILL_LOG_CODE": "true",
    }
    script, counts = Path(__file__).with_name("silent.py"), Counter[str]()
    with daemon.running(checkout, is_real=False, script=script, **variables) as setup:
        for case in cases:
            edited = other_changes(case) if edits else {}
            asked = _type(setup, case, edited, counts, by_key=not room)
            time.sleep(_LOGGING_S)
            prompts = [each["prompt"] for each in completions_in(setup.home / "events")]
            at_word = dict(zip(asked, prompts[-len(asked) :], strict=True))
            known = words_before(case, edited)
            for file in (setup.home / "events").glob("*.json"):
                os.truncate(file, 0)
            for word in words_of(case.block):
                parts = split_prompt(at_word[word.start()], case)
                snippets, shown = (set(WORD.findall(each)) for each in parts)
                if word[0] in known and word[0] not in shown:
                    counts.update(words=1, found=word[0] in snippets)
    return counts


def _type(
    setup: daemon.Setup, case: Case, edited: dict[str, str], counts: Counter[str], *, by_key: bool
) -> list[int]:
    """Returns the offsets in the block at which it asked, after asking once at its start."""
    block, start = case.block, len(case.block) - len(case.block.lstrip())
    steps = _KEY.finditer(block, start) if by_key else words_of(block)
    offsets, row = [each.start() for each in steps], 0
    with (
        workspace_of(case) as root,
        editing(str(setup.program), os.environ | setup.variables, root, case, edited) as ask,
    ):
        ask(case.above + block[:start], case.below)
        time.sleep(_FIRST_PAUSE_S)
        before = _tokens_read(setup)
        for at in offsets:
            ask(case.above + block[:at], case.auto_closed(at) + case.below)
            row, last = block.count("\n", 0, at), row
            time.sleep(PAUSE_S if row == last else _LINE_PAUSE_S)
    counts.update(keys=len(offsets), read=_tokens_read(setup) - before)
    return offsets


def _tokens_read(setup: daemon.Setup) -> int:
    return sum(map(int, (setup.home / "tokens").read_text().split()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="full git clones")
    parser.add_argument("--cases", type=int, default=48)
    parser.add_argument("--seed", type=int, default=1)
    rooms = "tokens of snippets; 0 types key by key in a GPU's own windows"
    parser.add_argument(
        "--rooms", type=int, nargs="+", choices=WINDOWS, default=WINDOWS, help=rooms
    )
    parser.add_argument("--edits", action="store_true", help="edit the commit's other files first")
    parser.add_argument("--checkout", type=Path, help="another, set up, to measure beside this")
    parser.add_argument("--editors", type=int, default=6, help="at once; too many starve the index")
    options = parser.parse_args()
    cases = draw(options.repositories, options.cases, options.seed)
    servers.model_path()
    checkouts = [daemon.HERE, *([options.checkout.resolve()] if options.checkout else [])]
    shares = max(options.editors // len(checkouts), 1)
    print(
        "| Snippet tokens | Checkout | Words | Recall | Tokens read at a step |\n"
        + "|---" * 5
        + "|"
    )
    for room in options.rooms:
        with ThreadPoolExecutor(options.editors) as pool:
            runs = {
                checkout: pool.map(
                    partial(measure, edits=options.edits, room=room, checkout=checkout),
                    [cases[at::shares] for at in range(shares)],
                )
                for checkout in checkouts
            }
        for checkout, parts in runs.items():
            counts = sum(parts, Counter[str]())
            recall = counts["found"] / max(counts["words"], 1)
            read = counts["read"] / counts["keys"]
            row = (
                room or "A GPU's",
                checkout.name,
                counts["words"],
                f"{recall:.2f}",
                f"{read:.1f}",
            )
            print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    main()
