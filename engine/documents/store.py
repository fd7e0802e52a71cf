"""The budget for syntax trees, and finding a stateless client's document by its path or text."""

from dataclasses import dataclass, field

from cachetools import LRUCache

from ghostfill.engine.documents.document import Document, Snapshot

_PARSED_DOCUMENTS = 16
# About 80 MB.
_TREE_NODES = 500_000
_STATELESS_CALLERS = 128
_DOCUMENTS_OF_ONE_CALLER = 8
_KEPT_CHARACTERS = 20_000
# The lines next to the cursor identify a file that has no path, unless they are too short.
_LONGEST_LANDMARK, _SHORTEST_LANDMARK = 200, 40


@dataclass
class _Stateless:
    path: str | None
    document: Document = field(default_factory=Document)
    landmarks: tuple[str, ...] = ()


class DocumentStore:
    def __init__(self) -> None:
        # Both are in order of use, the latest first.
        self._stateless = LRUCache[str, list[_Stateless]](_STATELESS_CALLERS)
        self._parsed: list[Document] = []

    def forget(self, document: Document) -> None:
        self._parsed = [each for each in self._parsed if each is not document]

    def snapshot(self, document: Document) -> Snapshot:
        """Also marks the document as used. Only the latest documents keep their syntax trees."""
        self._parsed = [document, *(each for each in self._parsed if each is not document)]
        while (
            len(self._parsed) > _PARSED_DOCUMENTS
            or sum(map(_nodes_of, self._parsed[1:])) > _TREE_NODES
        ):
            self._parsed.pop().trees = {}
        return document.snapshot()

    def recognise(self, caller: str, path: str | None, prefix: str, suffix: str) -> Snapshot:
        """The caller's document that this text is a later state of, or else a new one."""
        text = prefix[-_KEPT_CHARACTERS:] + suffix[:_KEPT_CHARACTERS]
        known = self._stateless.get(caller, [])
        named = [each for each in known if each.path == path]
        matches = named if path else [e for e in named if any(m in text for m in e.landmarks)]
        matches = matches or [each for each in named if not each.landmarks]
        found = matches[0] if matches else _Stateless(path)
        others = [each for each in known if each is not found]
        self._stateless[caller] = [found, *others][:_DOCUMENTS_OF_ONE_CALLER]

        above = prefix[-_LONGEST_LANDMARK:].rpartition("\n")[0]
        below = suffix[:_LONGEST_LANDMARK].partition("\n")[2]
        found.landmarks = tuple(each for each in (above, below) if len(each) >= _SHORTEST_LANDMARK)
        return self.snapshot(found.document)


def _nodes_of(document: Document) -> int:
    return sum(each.tree.root_node.descendant_count for each in [*document.trees.values()])
