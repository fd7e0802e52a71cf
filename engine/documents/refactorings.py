"""A rename or a changed signature that is under way, with each place that it reaches.

It outlasts the edit log's entries, since it may take many more edits than are kept there.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from ghostfill.engine.documents.places import Places
from ghostfill.grammars.symbols.bindings.references import NameQuery, Reference, References, Start


class Signature(NamedTuple):
    name: str
    parameters: tuple[str, ...]
    optional: frozenset[str]

    def takes(self, positional: int, keywords: set[str]) -> bool:
        required = set(self.parameters[positional:]) - self.optional
        is_known = keywords <= set(self.parameters[positional:])
        return positional <= len(self.parameters) and required <= keywords and is_known


class Argument(NamedTuple):
    text: str
    # The names in it that must be declared wherever it is repeated.
    needs: frozenset[str] = frozenset()


@dataclass
class FileReferences:
    places: Places
    references: list[Reference]
    # For a changed signature: each call's arguments as they were at first, by reference.
    arguments: dict[int, str] = field(default_factory=dict)


@dataclass(eq=False)
class Refactoring:
    # Its path is the key of the document in which the user began.
    query: NameQuery
    # Where the user's own edit is.
    origin: Places
    # The edit log's clock when it last made progress.
    touched_at: int
    # Before and after. None for a rename.
    signatures: tuple[Signature, Signature] | None = None
    # Whether the user changed more on that line.
    has_companions: bool = False
    search: References = field(default_factory=References)
    # By each document's key.
    files: dict[str, FileReferences] = field(default_factory=dict)
    # What the user last passed for a new parameter.
    argument: Argument | None = None

    @property
    def is_real(self) -> bool:
        """A use that changed along with other things was replaced, and not renamed."""
        start = self.search.start
        return start is Start.DECLARATION or not (start is None or self.has_companions)

    def note(self, search: References) -> None:
        self.search = search
        for key, (text, references) in search.files.items():
            places = Places(text, tuple(each.offset for each in references))
            self.files.setdefault(key, FileReferences(places, references))

    def follow(self, key: str, text: str) -> None:
        """Moves one document's places to its present text."""
        if key == self.query.path:
            self.origin = self.origin.moved_to(text)
        if file := self.files.get(key):
            file.places = file.places.moved_to(text)

    def offsets_in(self, key: str) -> list[int]:
        """Of the user's own edit and of the references, whether they have been changed or not."""
        own = self.origin.offsets if key == self.query.path else ()
        others = self.files[key].places.offsets if key in self.files else ()
        return [each for each in (*own, *others) if each is not None]
