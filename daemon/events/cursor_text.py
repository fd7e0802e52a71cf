"""The whole text around a cursor, by which the log tells code from literals."""

from dataclasses import dataclass

from ghostfill.engine.core.related import NO_RELATED_TEXT, RelatedText
from ghostfill.engine.core.request import CompletionRequest
from ghostfill.engine.documents.identity import UNKNOWN_FILE, FileIdentity
from ghostfill.engine.documents.windows import Snippet


@dataclass(frozen=True)
class CursorText:
    file: FileIdentity = UNKNOWN_FILE
    prefix: str = ""
    suffix: str = ""
    # The same for all versions of one document.
    document: int | str = ""
    is_whole_file: bool = False
    snippets: tuple[Snippet, ...] = ()
    related: RelatedText = NO_RELATED_TEXT
    # False if its project keeps all code out of the log.
    is_logged: bool = True

    @classmethod
    def of(cls, request: CompletionRequest) -> "CursorText":
        origin = request.document.id, request.client.is_whole_file, request.context.snippets
        return cls(request.file, request.prefix, request.suffix, *origin, request.context.related)

    @property
    def size(self) -> int:
        return len(self.prefix) + len(self.suffix)
