"""The snippets for a cursor. They stay the same while the user works in one function."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from ghostfill.daemon.privacy.redaction import REDACTED
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.members import Member, MemberSearch
from ghostfill.daemon.workspace.retrieval.candidates import CandidateLines, Values
from ghostfill.daemon.workspace.retrieval.excerpts import snippets_of
from ghostfill.daemon.workspace.retrieval.packing import pack
from ghostfill.daemon.workspace.retrieval.precedents import precedents
from ghostfill.daemon.workspace.retrieval.related_files import related_files
from ghostfill.daemon.workspace.retrieval.related_text import related_text
from ghostfill.daemon.workspace.retrieval.relevance import Relevance
from ghostfill.daemon.workspace.surroundings import Surroundings
from ghostfill.engine.core.related import RelatedText
from ghostfill.engine.documents.windows import Snippet, WindowSize

REMEMBERED_FILES = 8
# After a move of more lines, the prompt's window is another one anyway.
_SAME_PLACE_LINES = 60
# A window with more room than this makes do with the start of the largest one's snippets.
_TIGHT_TOKENS = 200
# What a line is worth besides its words, in words that are sure to be needed.
_SIMILAR, _DEFINITION, _HEADER, _SIGNATURE = 0.003, 0.01, 0.06, 0.5
_PRECEDENT, _TOKENS_PER_PRECEDENT = 0.4, 700
# Single lines show the most names. In a larger room, longer runs help the model more.
_TOKENS_PER_RUN_LINE = 800


class _Circumstances(NamedTuple):
    windows: tuple[WindowSize, ...]
    function: bytes
    # How often other files have changed.
    changes: int


@dataclass
class _Retrieval:
    circumstances: _Circumstances
    row: int
    snippets: tuple[Snippet, ...]
    # Its argument is the paths to leave out. It is dropped once it has been called.
    related_text: Callable[[Collection[str]], RelatedText] | None
    paths: list[str]

    def suits(self, here: Surroundings) -> bool:
        """Whether the cursor is still near, and its file still has the lines that came from it."""
        own = (each.text for each in self.snippets if each.path == here.path)
        lines = (e.strip().encode() for text in own for e in text.split("\n") if REDACTED not in e)
        is_near = abs(self.row - here.row) <= _SAME_PLACE_LINES
        return is_near and all(each in here.prefix or each in here.suffix for each in lines)


class Retriever:
    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._held = LRUCache[tuple[str, str], _Retrieval](REMEMBERED_FILES)

    def snippets(
        self, here: Surroundings, windows: Sequence[WindowSize], *, is_fresh: bool = False
    ) -> tuple[Snippet, ...]:
        """For the largest of the `windows`, and any tight one. The most useful come first."""
        self._indexer.reread_rules()
        tight = (each for each in windows[:-1] if 0 < each.snippet_tokens < _TIGHT_TOKENS)
        wanted = windows[-1], *tight
        held, changes = self._held.get(here.key), self._indexer.index.changes_besides(here.path)
        # While files are being indexed, each lookup would find another change.
        changes = held.circumstances.changes if held and self._indexer.is_busy else changes
        circumstances = _Circumstances(wanted, here.function, changes)
        # New snippets make the model read its whole prompt again.
        if is_fresh or not held or held.circumstances != circumstances or not held.suits(here):
            held = self._held[here.key] = self._choose(here, circumstances)
        ignored = self._indexer.newly_ignored({each.path for each in held.snippets})
        return tuple(each for each in held.snippets if each.path not in ignored)

    def new_related_text(self, here: Surroundings) -> RelatedText | None:
        """It goes with the file's latest snippets. None if the last one that was given holds."""
        if not (held := self._held.get(here.key)):
            return None
        make, held.related_text = held.related_text, None
        ignored = self._indexer.newly_ignored(held.paths)
        return make(ignored) if make else RelatedText() if ignored else None

    def _choose(self, here: Surroundings, circumstances: _Circumstances) -> _Retrieval:
        indexer, windows = self._indexer, circumstances.windows
        indexer.edits.follow(here.path, here.prefix + here.suffix)
        members = _members_at_cursor(indexer, here)
        lines = CandidateLines(indexer, here, related_files(indexer, here, (e for e, _ in members)))
        relevance = Relevance(lines, here)
        bonus = line_bonus(lines, relevance, here)
        chances = relevance.chances(lines.shown_in(windows[-1]))
        # One of the members that may follow the cursor's dot is about to be written.
        odds = lines.marking(each.name for _, each in members) * np.sqrt(chances)
        odds /= odds.sum() + 1e-9
        chances = chances + odds
        bonus += np.bincount(lines.defining_rows, odds[lines.defined], len(lines)) * _SIGNATURE
        snippets: list[Snippet] = []
        for window in windows:
            shown, room = lines.shown_in(window), window.snippet_tokens
            missing = lines.without_shown(chances, shown)
            worth = bonus + precedent_bonus(lines, relevance, room)
            runs = pack(lines, missing, worth, shown, room, run_lines(room))
            snippets += snippets_of(lines, runs, room)
        later = partial(related_text, lines, relevance.wide_match)
        return _Retrieval(circumstances, here.row, tuple(snippets), later, lines.paths)


def _members_at_cursor(indexer: Indexer, here: Surroundings) -> list[Member]:
    members = MemberSearch(indexer.index, here).of(here.receiver) if here.receiver else []
    typed = re.split(rb"\W", here.line)[-1].decode()
    return [each for each in members if each[1].name.startswith(typed)]


def run_lines(room: int) -> int:
    return room // _TOKENS_PER_RUN_LINE + 1


def precedent_bonus(lines: CandidateLines, relevance: Relevance, room: int) -> Values:
    """In a tight room, one would leave no space for names."""
    if room < _TIGHT_TOKENS:
        return np.zeros(len(lines))
    return _PRECEDENT * precedents(lines, relevance.rarity, room // _TOKENS_PER_PRECEDENT + 1)


def line_bonus(lines: CandidateLines, relevance: Relevance, here: Surroundings) -> Values:
    match = relevance.near_match
    others = match[lines.starts[1] :].max(initial=0) + 1e-9
    bonus: Values = _SIMILAR * np.minimum(match / others, 1) ** 4
    bonus += _DEFINITION * relevance.definitions_of(relevance.wanted)
    rows = (row - here.row + lines.cursor for row in here.headers)
    bonus[[each for each in rows if each >= 0]] += _HEADER
    return bonus
