"""This module finds the edits that import the names in an accepted suggestion."""

import heapq
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate, islice

from ghostfill.daemon.workspace.index import WORD, File, Index, name_key
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.grammars.imports.adding import add_imports
from ghostfill.grammars.imports.languages import read_source
from ghostfill.grammars.imports.model import Source, folders_above
from ghostfill.grammars.imports.tables import family
from ghostfill.grammars.language import Language, all_languages
from ghostfill.grammars.parsing.trees import parse
from ghostfill.grammars.text import shared_start

# For each name, read this many of the nearest files, and parse the first few that have the name.
_FILES_READ, _FILES_PARSED = 40, 12
_MOST_OUTLINES = 200
# The worker answers nothing else meanwhile, and parses about 3 MB/s.
_MOST_PARSED_BYTES = 1_500_000
_BOM = "\ufeff"
_LINE = re.compile(r".*\n")
_GO_MODULE = re.compile(rb'(?m)^module\s+"?([\w./~-]+)')


def import_edits(
    indexer: Indexer | None, path: str, language: str, text: str, start: int, end: int
) -> list[tuple[int, int, str]]:
    """Return the edits that import what `text[start:end]` uses. All are above its first line."""
    known = all_languages().get(language)
    # A lone CR would hide a line break from the parser, and a surrogate cannot be encoded.
    if (
        not known
        or not 0 <= start < end <= len(text)
        or re.search("\r(?!\n)|[\ud800-\udfff]", text)
    ):
        return []
    first = int(text.startswith(_BOM))
    source, before, through = (
        text[first:at].replace("\r\n", "\n").encode() for at in (None, start, end)
    )
    files = _Files(indexer, path, known)
    head = add_imports(path, known, source, len(before), len(through), files)
    return [] if head is None else _line_edits(text, first, start, head.decode())


def _line_edits(text: str, first: int, start: int, head: str) -> list[tuple[int, int, str]]:
    """Return the edits that turn the whole lines in `text[first:start]` into `head`."""
    lines = _LINE.findall(text, first, text.rfind("\n", 0, start) + 1)
    offsets = list(accumulate(map(len, lines), initial=first))
    newline = "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"
    old, new = [each.replace("\r\n", "\n") for each in lines], _LINE.findall(head)
    # Comparing takes quadratic time, so leave out the unchanged lines below the imports.
    kept = shared_start(old[::-1], new[::-1])
    matcher = SequenceMatcher(None, old[: len(old) - kept], new[: len(new) - kept])
    return [
        (offsets[low], offsets[high], "".join(new[new_low:new_high]).replace("\n", newline))
        for tag, low, high, new_low, new_high in matcher.get_opcodes()
        if tag != "equal"
    ]


class _Files:
    """This is the `Workspace` of one request. It reads only files that the indexer has listed."""

    def __init__(self, indexer: Indexer | None, path: str, language: Language) -> None:
        self._indexer = indexer
        self._index = indexer.index if indexer else Index()
        self._path = path
        self._family = family(language)
        self._sources: dict[str, Source | None] = {}
        self._go_modules: dict[str, str | None] = {}
        self._parsed_bytes = 0

    def exists(self, path: str) -> bool:
        # The index leaves out empty files, such as most `__init__.py`.
        listing = self._indexer.listings.get(folders_above(path)[0]) if self._indexer else None
        return path == self._path or (listing is not None and path in listing.files)

    def read(self, path: str) -> Source | None:
        if path not in self._sources:
            file, text = self._index.file_at(path), self._text(path)
            self._parsed_bytes += len(text)
            parsed = parse(file.language, text) if file else None
            self._sources[path] = read_source(path, parsed) if parsed else None
        return self._sources[path]

    def mentioning(self, name: str) -> Iterator[Source]:
        key = name.encode()
        # The index has no short words, such as `np`.
        files = (
            self._index.containing(key) if WORD.fullmatch(key) else filter(None, self._index.files)
        )
        word = re.compile(rb"(?<![\w$.])%b(?![\w$])" % re.escape(key))
        paths = (each.path for each in self._nearest(files, _FILES_READ))
        for path in islice((e for e in paths if word.search(self._text(e))), _FILES_PARSED):
            is_affordable = path in self._sources or self._parsed_bytes < _MOST_PARSED_BYTES
            if is_affordable and (source := self.read(path)):
                yield source

    def defining(self, name: str) -> list[str]:
        files = self._nearest(self._index.containing(name_key(name)), _MOST_OUTLINES)
        paths = (
            file.path
            for file in files
            if any(e.name == name and e.owner in ("", "exports") for e in file.definitions())
        )
        return list(islice(paths, _FILES_READ))

    def go_module(self, folder: str) -> str | None:
        if folder not in self._go_modules and self._indexer and folder in self._indexer.listings:
            found = _GO_MODULE.search(self._indexer.source_of(f"{folder}go.mod") or b"")
            self._go_modules[folder] = found[1].decode() if found else None
        return self._go_modules.get(folder)

    def _text(self, path: str) -> bytes:
        text = (
            self._indexer.source_of(path) if self._indexer and self._index.file_at(path) else None
        )
        return text or b""

    def _nearest(self, files: Iterable[File], count: int) -> list[File]:
        folders = folders_above(self._path)

        def distance(file: File) -> tuple[int, int, str]:
            levels = next(i for i, each in enumerate(folders) if file.path.startswith(each))
            return levels, file.path.count("/"), file.path

        others = (e for e in files if e.path != self._path and family(e.language) == self._family)
        return heapq.nsmallest(count, others, key=distance)
