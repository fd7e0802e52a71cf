"""Reading the published tasks, and cutting new gaps in their functions."""

import ast
import gzip
import json
import random
from dataclasses import dataclass, fields, replace
from pathlib import Path


@dataclass(frozen=True)
class Task:
    """The fields have the names that the published files give them."""

    task_id: str
    entry_point: str
    prompt: str
    canonical_solution: str
    suffix: str
    test: str

    def filled(self, text: str) -> str:
        return self.prompt + text + self.suffix


def read_tasks(path: Path) -> list[Task]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines if line.strip()]
    return [Task(*(row[each.name] for each in fields(Task))) for row in rows]


def recut(task: Task, seed: int) -> Task:
    """A gap between two random characters of the body, whichever other tasks are chosen."""
    source, rng = task.filled(task.canonical_solution), random.Random(f"{seed} {task.task_id}")
    places = range(_body_start(source, task.entry_point), len(source.rstrip()) + 1)
    start = end = 0
    while not source[start:end].strip():
        start, end = sorted(rng.sample(places, 2))
    return replace(
        task, prompt=source[:start], canonical_solution=source[start:end], suffix=source[end:]
    )


def _body_start(source: str, name: str) -> int:
    """Below the description, which in one task follows an import."""
    function = next(each for each in ast.parse(source).body if getattr(each, "name", "") == name)
    description = next(
        each
        for each in function.body
        if isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)
    )
    return sum(len(line) + 1 for line in source.split("\n")[: description.end_lineno])
