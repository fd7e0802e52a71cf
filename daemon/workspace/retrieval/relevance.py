"""The chance that the user is about to write each word. It is a logistic regression."""

from typing import NamedTuple

import numpy as np

from ghostfill.daemon.workspace.lines import REPEAT_LINES
from ghostfill.daemon.workspace.retrieval.candidates import CandidateLines, Values
from ghostfill.daemon.workspace.surroundings import Surroundings

# The cursor's words count less with each line of distance, and half as much below it.
_NEAR_LINES, _WIDE_LINES, _BELOW = 5, 30, 0.5
# A line is compared by the lines from so many above it to so many below.
_NEAR_SPAN, _WIDE_SPAN = (8, 3), (20, 15)
_SHARPNESS = 6.0
_OWN_LINES = 150


class WordEvidence(NamedTuple):
    """For all words, or the weight of each."""

    bias: Values | float = 0.0
    # How much the lines that have it resemble the cursor's, and its files the edited one.
    near_match: Values | float = 0.0
    wide_match: Values | float = 0.0
    file_match: Values | float = 0.0
    # In the edited file: how often, whether, and how close to the cursor.
    own_count: Values | float = 0.0
    is_own: Values | float = 0.0
    own_nearness: Values | float = 0.0
    own_size: Values | float = 0.0
    # Anywhere: how often, how often outside comments, and in how many files.
    total_count: Values | float = 0.0
    code_count: Values | float = 0.0
    file_count: Values | float = 0.0
    edited_count: Values | float = 0.0
    is_edited: Values | float = 0.0
    is_unused_import: Values | float = 0.0
    is_defined: Values | float = 0.0
    # It stands in the definition of a name near the cursor, of a type that this names, or of a
    # member of either.
    in_definition: Values | float = 0.0


# `python -m benchmarks.recall.fit` fits them.
WEIGHTS = WordEvidence(
    bias=2.02,
    near_match=0.33,
    wide_match=0.46,
    file_match=0.2,
    own_count=0.24,
    is_own=0.85,
    own_nearness=-0.39,
    own_size=-0.23,
    total_count=-1.0,
    code_count=0.68,
    file_count=0.12,
    edited_count=4.01,
    is_edited=0.63,
    is_unused_import=2.89,
    is_defined=-0.34,
    in_definition=0.57,
)


class Relevance:
    def __init__(self, lines: CandidateLines, here: Surroundings) -> None:
        self._lines = lines
        self._counts = lines.sum_by_word(lines.novelty)
        self.rarity = np.maximum(
            np.log((len(lines) / REPEAT_LINES + 1) / (self._counts + 0.5)), 0.1
        )
        self._weights = self.rarity[lines.words] * lines.novelty
        self._line_weights = lines.sum_by_line(self._weights)
        self._unused = lines.marking(here.unused_imports)
        self.near, wide = self._nearness(_NEAR_LINES), self._nearness(_WIDE_LINES)
        # For each line, how much the code around it resembles the cursor's.
        self.near_match = self._match(self.near, _NEAR_SPAN)
        self.wide_match = self._match(wide, _WIDE_SPAN)
        self._by_file = self._evidence_of_files(wide)
        self._in_definition = self._greatest(self.definitions_of(wide))
        self.wanted = np.maximum(self.near, self._unused)

    def chances(self, shown: slice, weights: WordEvidence = WEIGHTS) -> Values:
        """They are 0 for the words in the `shown` lines."""
        log_odds = sum(a * b for a, b in zip(self.evidence(shown), weights, strict=True))
        return self._lines.without_shown(1 / (1 + np.exp(-log_odds)), shown)

    def evidence(self, shown: slice) -> WordEvidence:
        lines, is_hidden = self._lines, np.ones(len(self._lines))
        is_hidden[shown] = 0

        def count(of_lines: Values) -> Values:
            return lines.sum_by_word((of_lines * is_hidden)[lines.rows] * lines.novelty)

        def share(match: Values) -> Values:
            match = match * is_hidden
            votes = np.exp(_SHARPNESS * match / (match.max() + 1e-9)) * is_hidden
            return np.asarray(np.log(count(votes / (votes.sum() + 1e-9)) + 1e-5))

        is_own, edited = 1.0 * (lines.files == 0), count(1.0 * lines.is_edited)
        own_count, own_rows = count(is_own), np.arange(lines.starts[1])
        nearness = np.zeros(len(lines))
        nearness[own_rows] = np.exp(-np.abs(own_rows - lines.cursor) / _OWN_LINES)
        return WordEvidence(
            bias=1.0,
            near_match=share(self.near_match),
            wide_match=share(self.wide_match),
            own_count=np.log1p(own_count),
            is_own=1.0 * (own_count > 0),
            own_nearness=self._greatest(nearness),
            own_size=float(np.log(len(own_rows) + 5)),
            total_count=np.log(self._counts + 0.5),
            code_count=np.log1p(count(1.0 * ~lines.is_comment)),
            edited_count=np.log1p(edited) / (1 + np.log1p(lines.is_edited.sum() / 20)),
            is_edited=1.0 * (edited > 0),
            is_unused_import=self._unused,
            is_defined=1.0 * (np.bincount(lines.defined, minlength=lines.word_count) > 0),
            in_definition=self._in_definition,
            **self._by_file,
        )

    def definitions_of(self, wanted: Values) -> Values:
        """For each line: how far it defines a wanted name, a type that one names, or a member."""
        lines = self._lines
        rivals = np.bincount(lines.defined)[lines.defined]

        def of_lines(of_words: Values, members: float) -> Values:
            of_words[0] = 0
            each = of_words[lines.defined] / rivals + members * of_words[lines.owners]
            return np.minimum(np.bincount(lines.defining_rows, each, len(lines)), 1.0)

        direct = of_lines(wanted.copy(), 0)
        further = of_lines(np.maximum(wanted, self._greatest(direct)), 1)
        return np.asarray(np.maximum(direct, further / 2))

    def _nearness(self, scale: int) -> Values:
        lines = self._lines
        own = slice(lines.rows.searchsorted(lines.starts[1]))
        distances, nearness = lines.rows[own] - lines.cursor, np.zeros(lines.word_count)
        each = np.exp(-np.abs(distances) / scale) * np.where(distances > 0, _BELOW, 1)
        np.maximum.at(nearness, lines.words[own], each)
        return nearness

    def _match(self, query: Values, span: tuple[int, int]) -> Values:
        shared = self._lines.sum_by_line(query[self._lines.words] * self._weights)
        norms = _moving_sum(self._line_weights, *span) + 3 * sum(span)
        return np.asarray(_moving_sum(shared, *span) / np.sqrt(norms))

    def _greatest(self, of_lines: Values) -> Values:
        """For each word, the greatest value of a line that has it."""
        found, each = np.zeros(self._lines.word_count), of_lines[self._lines.rows]
        some = np.flatnonzero(each)
        np.maximum.at(found, self._lines.words[some], each[some])
        return found

    def _evidence_of_files(self, query: Values) -> dict[str, Values]:
        lines = self._lines
        has = np.zeros((len(lines.paths), lines.word_count), np.bool_)
        # One flat index is quicker than a row and a column.
        has.ravel()[(lines.files * lines.word_count)[lines.rows] + lines.words] = True
        files, words = np.divmod(np.flatnonzero(has), lines.word_count)
        counts = np.bincount(words, minlength=lines.word_count) + 0.5
        rarity = np.log((len(has) + 1) / counts)
        shared = np.bincount(files, ((query + 0.3 * has[0]) * rarity)[words], len(has))
        match = shared / np.sqrt(np.bincount(files, rarity[words], len(has)) + 50)
        match[0] = 0
        votes = match**4 / ((match**4).sum() + 1e-9)
        return {
            "file_match": np.log(np.bincount(words, votes[files], lines.word_count) + 0.003),
            "file_count": np.log(counts / len(has)),
        }


def _moving_sum(values: Values, above: int, below: int) -> Values:
    sums = np.cumsum(np.concatenate((np.zeros(above + 1), values, np.zeros(below))))
    return sums[above + below + 1 :] - sums[: len(values)]
