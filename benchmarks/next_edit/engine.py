"""Asking the engine for next edits in this process, with or without a workspace."""

import argparse
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from benchmarks.next_edit.cases import Moment, Order, draw, moments
from benchmarks.servers import MODEL
from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.models.loaders import make_loader
from ghostfill.daemon.workspace.imports import import_edits
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.references import ReferenceSearches
from ghostfill.daemon.workspace.repeats import find_repeats
from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.next_edit import Examples, NextEditRequest, OtherFiles, Repeat
from ghostfill.engine.documents.document import Snapshot
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.grammars.symbols.bindings.references import NameQuery, References
from ghostfill.grammars.text.edit import Edit


class Workspace(OtherFiles):
    """As the daemon's index gives it, but with paths for keys."""

    def __init__(self, path: str, text: str, indexer: Indexer | None) -> None:
        self._file, self._indexer = (path, FileIdentity.of(None, path).language.name, text), indexer

    def identity(self, key: str) -> FileIdentity:
        return FileIdentity.of(None, key)

    async def read(self, key: str) -> str | None:
        return (
            source.decode() if self._indexer and (source := self._indexer.source_of(key)) else None
        )

    async def imports(self, start: int, end: int) -> list[Edit[str]]:
        return import_edits(self._indexer, *self._file, start, end)

    async def references(self, query: NameQuery, seconds: float) -> References:
        if self._indexer is None:
            return await super().references(query, seconds)
        return ReferenceSearches(self._indexer).advance(query, float("inf"))

    async def repeats(self, examples: Sequence[Examples]) -> list[Repeat]:
        return find_repeats(self._indexer, examples, float("inf")) if self._indexer else []


def parser_for(description: str | None, cases: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("repositories", nargs="+", type=Path, help="full git clones")
    parser.add_argument("--cases", type=int, default=cases, help="for each repository")
    parser.add_argument("--seed", type=int, default=1)
    return parser


def all_moments(options: argparse.Namespace) -> Iterator[Moment]:
    """Half of the cases are made in each order."""
    for repository in options.repositories:
        for number, case in enumerate(draw(repository, options.cases, options.seed)):
            yield from moments(case, list(Order)[number % len(Order)])


def request_for(
    path: str, snapshot: Snapshot, cursor: int | None = None, indexer: Indexer | None = None
) -> NextEditRequest:
    if cursor is None:
        cursor = snapshot.edits[-1].new_end if snapshot.edits else 0
    file, around = FileIdentity.of(None, path), Workspace(path, snapshot.text, indexer)
    return NextEditRequest("", file, snapshot, cursor, others=around, may_leave_file=bool(indexer))


@asynccontextmanager
async def loaded_model() -> AsyncIterator[Generator]:
    load = make_loader(find_folders())
    generator = (await load(Settings(model=MODEL), lambda *_: None)).generator
    try:
        yield generator
    finally:
        await generator.close()
