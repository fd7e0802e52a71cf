"""A file with its latest edits, and the candidates for the next."""

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property, lru_cache

from ghostfill.engine.core.next_edit import Diagnostic
from ghostfill.engine.core.suggestion import Progress
from ghostfill.engine.documents.refactorings import Refactoring
from ghostfill.grammars.language import Language
from ghostfill.grammars.parsing.trees import Parsed
from ghostfill.grammars.symbols.scopes import Scopes
from ghostfill.grammars.symbols.source import ParsedText
from ghostfill.grammars.text.edit import Edit, Hunk, Lines
from ghostfill.grammars.text.lines import hunk_of
from ghostfill.grammars.text.tokens import similarity, words_in

# Named measurements of a candidate, from which its probability is estimated.
Evidence = dict[str, float]

_LEAST_PAIR_SIMILARITY = 0.5


class EditSource(StrEnum):
    """Where a candidate comes from. The events log records it."""

    REPEAT = "repeat"
    RENAME = "rename"
    REMOVED_NAME = "removed_name"
    UNUSED_IMPORT = "unused_import"
    MISSING_IMPORT = "missing_import"
    SIGNATURE = "signature"
    ENUM = "enum"
    BRACKET = "bracket"
    DIAGNOSTIC = "diagnostic"
    NEXT_EDIT_MODEL = "next_edit_model"


@dataclass
class Candidate:
    edit: Hunk
    source: EditSource
    evidence: Evidence = field(default_factory=dict)
    # The user's edit that it follows from.
    cause: Hunk | None = None
    probability: float = 0.0
    # The file that it is for, which may be another than the one that was asked about.
    file: "EditedFile | None" = None
    progress: Progress | None = None
    # A word of the edit that is there only for the syntax check. The user writes what goes there.
    stand_in: str = ""


class EditedFile(ParsedText):
    def __init__(
        self,
        language: Language,
        lines: Lines,
        earlier: Parsed | None,
        hunks: tuple[Hunk, ...] = (),
        diagnostics: tuple[Diagnostic, ...] = (),
        key: str = "",
    ) -> None:
        """`hunks` has the latest first, each at its line in the present text."""
        super().__init__(language, lines, earlier, hunks[0].start if hunks else 0)
        self.hunks = hunks
        self.diagnostics = diagnostics
        self.key = key
        # Those under way in any file, once they have been looked for.
        self.refactorings: list[Refactoring] = []
        self.is_searching = False

    @cached_property
    def scopes(self) -> Scopes:
        return Scopes(self)

    @cached_property
    def added_words(self) -> set[str]:
        """The words that the latest edits have put in, and that were not on those lines before."""
        return {
            word for each in self.hunks for word in set(words_in(each.new)) - {*words_in(each.old)}
        }

    def is_edited(self, line: int) -> bool:
        return any(each.start <= line < each.new_end for each in self.hunks)

    def before(self, hunk: Hunk) -> "EditedFile | None":
        """The file without that one edit. None if a later edit has changed its lines again."""
        if self.lines[hunk.start : hunk.new_end] != hunk.new:
            return None
        return EditedFile(self.language, hunk.inverse().apply(self.lines), self.parsed)

    def replacing(self, start: int, end: int, text: str) -> Hunk:
        """The edit that puts `text` in place of a range of bytes."""
        low, high = (self.offset(*self.place_of_byte(each)) for each in (start, end))
        return hunk_of(self.string, Edit(low, self.string[low:high], text))


@lru_cache(maxsize=64)
def changed_lines(hunk: Hunk) -> list[tuple[int, str, str]]:
    """Each changed line's number, with its old text and its new."""
    if len(hunk.old) == len(hunk.new):
        found = list(zip(range(hunk.start, hunk.end), hunk.old, hunk.new, strict=True))
    else:
        found = []
        for old in hunk.old if hunk.new else ():
            score, at = max((similarity(old, new), -at) for at, new in enumerate(hunk.new))
            if score >= _LEAST_PAIR_SIMILARITY:
                found.append((hunk.start - at, old, hunk.new[-at]))
    return [(at, old, new) for at, old, new in found if old.strip() != new.strip()]
