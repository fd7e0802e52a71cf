"""What a request for a next edit may learn of the editor's other files, and of its workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ghostfill.daemon.editors.context import EditorContext
from ghostfill.daemon.editors.editor import Editor
from ghostfill.engine.core.next_edit import Examples, OtherFiles, Repeat
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.grammars.symbols.bindings.references import NameQuery, References
from ghostfill.grammars.text.edit import Edit


class KnownReferences(NamedTuple):
    """What the editor's own language server last found, for a name declared on that line."""

    key: str = ""
    line: int = 0
    name: str = ""
    # Each as a document's key, a line and a column.
    places: frozenset[tuple[str, int, int]] = frozenset()


@dataclass
class EditorFiles(OtherFiles):
    editor: Editor
    context: EditorContext
    uri: str
    text: str
    known: KnownReferences

    def identity(self, key: str) -> FileIdentity | None:
        documents = self.editor.documents
        uri = documents.uri_of(key)
        file = documents.identity(uri) if uri else FileIdentity.of(None, key)
        return None if self.editor.is_private(file) else file

    def open_text(self, key: str) -> str | None:
        document = self.editor.documents.by_key.get(key)
        return document.text if document else None

    async def read(self, key: str) -> str | None:
        if (text := self.open_text(key)) is None and (place := self.context.place_of_key(key)):
            return await place.workspace.read(place.path)
        return text

    async def imports(self, start: int, end: int) -> Sequence[Edit[str]]:
        return await self.context.imports_for(self.uri, self.text, start, end)

    def hints(self, line: int, name: str) -> frozenset[tuple[str, int, int]]:
        is_there = (self.editor.documents[self.uri].key, line, name.strip("$#")) == self.known[:3]
        return self.known.places if is_there else frozenset()

    async def references(self, query: NameQuery, seconds: float) -> References:
        if place := self.context.shared_place(query.path):
            paths = ((place.path_of(key), line, column) for key, line, column in query.hints)
            hints = frozenset((path, line, column) for path, line, column in paths if path)
            asked = query._replace(path=place.path, hints=hints)
            if found := await place.workspace.references(asked, seconds):
                keys = {path: place.key_of(path) for path in found.files} | {place.path: query.path}
                return replace(
                    found, files={keys[path]: each for path, each in found.files.items()}
                )
        alone = await super().references(query, seconds)
        return replace(alone, is_partial=alone.is_partial or place is not None)

    async def repeats(self, examples: Sequence[Examples]) -> Sequence[Repeat]:
        if not (place := self.context.shared_place(examples[0].key)):
            return ()
        inside = [each._replace(key=path) for each in examples if (path := place.path_of(each.key))]
        found = await place.workspace.repeats(inside)
        return [each._replace(key=place.key_of(each.key)) for each in found]
