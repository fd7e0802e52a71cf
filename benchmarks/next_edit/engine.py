"""Asking the engine for next edits in this process, as the daemon does outside a workspace."""

import argparse
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.next_edit.cases import Moment, Order, draw, moments
from benchmarks.servers import MODEL
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.models.loaders import make_loader
from ghostfill.daemon.workspace.imports import import_edits
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.next_edit import NextEditRequest
from ghostfill.engine.documents.document import Snapshot
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.grammars.text.edit import Edit


def parse_options(description: str | None, cases: int) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("repositories", nargs="+", type=Path, help="full git clones")
    parser.add_argument("--cases", type=int, default=cases, help="for each repository")
    parser.add_argument("--seed", type=int, default=1)
    return parser.parse_args()


def all_moments(options: argparse.Namespace) -> Iterator[Moment]:
    """Half of the cases are made in each order."""
    for repository in options.repositories:
        for number, case in enumerate(draw(repository, options.cases, options.seed)):
            yield from moments(case, list(Order)[number % len(Order)])


def request_for(path: str, snapshot: Snapshot, cursor: int | None = None) -> NextEditRequest:
    file = FileIdentity.of(None, path)

    async def find_imports(start: int, end: int) -> list[Edit[str]]:
        return import_edits(None, Path(path).name, file.language.name, snapshot.text, start, end)

    if cursor is None:
        cursor = snapshot.edits[-1].new_end if snapshot.edits else 0
    return NextEditRequest("", file, snapshot, cursor, find_imports=find_imports)


@asynccontextmanager
async def loaded_model() -> AsyncIterator[Generator]:
    load = make_loader(find_folders())
    generator = (await load(Settings(model=MODEL), lambda *_: None)).generator
    try:
        yield generator
    finally:
        await generator.close()
