"""OpenAI's HumanEval-Infilling (MIT; github.com/openai/human-eval-infilling), asked as `invoked`.

THIS RUNS CODE THAT A MODEL WROTE, with your rights. Each run has a limit of time and of memory, but
no sandbox, so use a container or a machine that you can throw away.
"""

import argparse
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

from benchmarks import servers
from benchmarks.infill.tasks import Task, read_tasks, recut
from benchmarks.infill.verdicts import Verdict, judge


def main() -> None:
    options = _options()
    try:
        tasks = read_tasks(options.tasks)[:: options.every]
    except (OSError, EOFError, ValueError, KeyError) as error:
        sys.exit(f"Cannot read tasks from {options.tasks}: {error!r}")
    if options.recut is not None:
        tasks = [recut(each, options.recut) for each in tasks]
    # Where the limits cannot be set, every answer would look wrong.
    if not tasks or judge(tasks[0], tasks[0].canonical_solution) is not Verdict.PASSED:
        sys.exit("There is no first task whose own solution passes here, so nothing can be judged.")
    if options.port:
        ours = nullcontext(servers.Server("ghostfill", options.port, pid=0))
    else:
        ours = servers.ghostfill(GHOSTFILL_LOW_POWER="1")
    with ours as server:
        rows = [_row("Ghostfill", server, tasks)]
    if options.peer:
        with servers.llama_server() as server:
            rows.append(_row("llama-server", server, tasks))
    print(
        f"| | Tasks | {' | '.join(Verdict)} |", "|---" * (len(Verdict) + 2) + "|", *rows, sep="\n"
    )


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.infill", description=__doc__)
    parser.add_argument("tasks", type=Path, metavar="TASKS.jsonl.gz", help="a published file")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth task")
    parser.add_argument("--recut", type=int, metavar="SEED", help="cut new random spans")
    parser.add_argument("--peer", action="store_true", help="also ask llama-server, greedily")
    parser.add_argument("--port", type=int, help="ask the Ghostfill that is running there")
    options = parser.parse_args()
    if options.every < 1:
        parser.error("--every must be at least 1")
    return options


def _row(name: str, server: servers.Server, tasks: list[Task]) -> str:
    counts: Counter[Verdict] = Counter()
    for task in tasks:
        try:
            text = server.fill("python", task.prompt, task.suffix)
        except ConnectionError as error:
            sys.exit(f"{name} does not answer on port {server.port}: {error}")
        verdict = judge(task, text)
        counts[verdict] += 1
        print(f"{name}, {task.task_id}: {verdict}", file=sys.stderr)
    return f"| {name} | {len(tasks)} | {' | '.join(str(counts[each]) for each in Verdict)} |"


if __name__ == "__main__":
    main()
