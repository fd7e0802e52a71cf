"""This module finds the edits that import the names in an accepted suggestion."""

import heapq
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import islice

from ghostfill.daemon.workspace.index import WORD, Index, IndexedFile, name_key
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.grammars.language import Language, all_languages
from ghostfill.grammars.parsing.trees import parse
from ghostfill.grammars.symbols.imports.adding import add_imports
from ghostfill.grammars.symbols.imports.languages import read_source
from ghostfill.grammars.symbols.imports.model import SourceFile, folders_above
from ghostfill.grammars.symbols.imports.origins import may_import
from ghostfill.grammars.text.edit import Edit, shared_start

# For each name, read this many of the nearest files, and parse the first few that have the name.
_FILES_READ, _FILES_PARSED = 40, 12
_MOST_OUTLINES = 200
# The worker answers nothing else meanwhile, and parses about 3 MB/s.
_MOST_PARSED_BYTES = 1_500_000
_ES_PACKAGE = re.compile(rb'"type"\s*:\s*"module"')
_LINE = re.compile(r".*\n")


def import_edits(
    indexer: Indexer | None, path: str, language: str, text: str, start: int, end: int
) -> list[Edit[str]]:
    """Return the edits that import what `text[start:end]` uses. All are above its first line."""
    known = all_languages().get(language)
    if not known or not 0 <= start < end <= len(text):
        return []
    before, through = (len(text[:at].encode()) for at in (start, end))
    head = add_imports(path, known, text.encode(), before, through, _Files(indexer, path, known))
    if head is None:
        return []
    old, new = _LINE.findall(text, 0, text.rfind("\n", 0, start) + 1), _LINE.findall(head.decode())
    # Comparing takes quadratic time, so leave out the unchanged lines below the imports.
    kept = shared_start(old[::-1], new[::-1])
    matcher = SequenceMatcher(None, old[: len(old) - kept], new[: len(new) - kept])
    return [
        Edit(sum(map(len, old[:low])), "".join(old[low:high]), "".join(new[new_low:new_high]))
        for tag, low, high, new_low, new_high in matcher.get_opcodes()
        if tag != "equal"
    ]


class _Files:
    """This is the `Workspace` of one request. It reads only files that the indexer has listed."""

    def __init__(self, indexer: Indexer | None, path: str, language: Language) -> None:
        self._indexer = indexer
        self._index = indexer.index if indexer else Index()
        self._path = path
        self._family = language.family
        self._sources: dict[str, SourceFile | None] = {}
        self._go_modules: dict[str, str | None] = {}
        self._parsed_bytes = 0

    def exists(self, path: str) -> bool:
        return path == self._path or bool(self._indexer and self._indexer.lists(path))

    def read(self, path: str) -> SourceFile | None:
        if path not in self._sources:
            file, text = self._index.file_at(path), self._text(path)
            self._parsed_bytes += len(text)
            parsed = parse(file.language, text) if file else None
            self._sources[path] = read_source(path, parsed) if parsed else None
        return self._sources[path]

    def mentioning(self, name: str) -> Iterator[SourceFile]:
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
            if may_import(self._path, file.path)
            if any(e.name == name and e.owner in ("", "exports") for e in file.definitions())
        )
        return list(islice(paths, _FILES_READ))

    def is_module(self, path: str) -> bool:
        if self._indexer is None or self._family != "javascript":
            return False
        texts = map(self._indexer.source_of, (f"{e}package.json" for e in folders_above(path)))
        return _ES_PACKAGE.search(next(filter(None, texts), b"")) is not None

    def go_module(self, folder: str) -> str | None:
        if folder not in self._go_modules and self._indexer:
            self._go_modules[folder] = self._indexer.go_module(folder)
        return self._go_modules.get(folder)

    def _text(self, path: str) -> bytes:
        text = (
            self._indexer.source_of(path) if self._indexer and self._index.file_at(path) else None
        )
        return text or b""

    def _nearest(self, files: Iterable[IndexedFile], count: int) -> list[IndexedFile]:
        folders = folders_above(self._path)

        def distance(file: IndexedFile) -> tuple[int, int, str]:
            levels = next(i for i, each in enumerate(folders) if file.path.startswith(each))
            return levels, file.path.count("/"), file.path

        others = (e for e in files if e.path != self._path and e.language.family == self._family)
        return heapq.nsmallest(count, others, key=distance)
