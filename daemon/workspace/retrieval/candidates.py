"""The lines that snippets are chosen from: the edited file's, and then those of related files."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ghostfill.daemon.workspace.index import IndexedFile
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.lines import HASHES, REPEAT_LINES, LineKind, Lines, hashes
from ghostfill.daemon.workspace.surroundings import Surroundings
from ghostfill.engine.documents.windows import WindowSize

Values = NDArray[np.floating[Any]]
Indices = NDArray[np.intp]
Marks = NDArray[np.bool_]

# These bound the time that a search takes.
_MOST_WORDS, _MOST_FILES = 32_000, 80
_OWN_ABOVE_BYTES, _OWN_BELOW_BYTES = 40_000, 20_000


class CandidateLines:
    """Lines are numbered through all the files. Words are numbered from 0, without gaps."""

    def __init__(self, indexer: Indexer, here: Surroundings, files: Iterable[IndexedFile]) -> None:
        self._indexer = indexer
        above = here.prefix[-_OWN_ABOVE_BYTES:]
        self._own_text = above + here.suffix[:_OWN_BELOW_BYTES]
        self.cursor = above.count(b"\n")
        self.paths, parts = [here.path], [Lines.of(self._own_text)]
        room = _MOST_WORDS
        for file in files:
            self.paths.append(file.path)
            parts.append(indexer.index.lines_of(file, indexer.source_of))
            if (room := room - len(parts[-1].words)) < 0 or len(parts) > _MOST_FILES:
                break
        lengths = [len(each.sizes) for each in parts]
        # The first line of each file, and the end of the last.
        self.starts: Indices = np.cumsum([0, *lengths])
        self.files: Indices = np.repeat(np.arange(len(parts)), lengths)
        self.tokens = np.concatenate([each.tokens for each in parts]).astype(np.float64)
        kinds = np.concatenate([each.kinds for each in parts])
        self.is_text: Marks = kinds & LineKind.BLANK.value == 0
        self.is_comment: Marks = kinds & LineKind.COMMENT.value > 0
        self.is_open: Marks = kinds & LineKind.OPEN.value > 0
        hashed = np.concatenate([each.words for each in parts])
        is_used = np.zeros(HASHES, np.bool_)
        is_used[hashed] = True
        # Any hash that no line has gets the number 0.
        self._numbers: Indices = np.zeros(HASHES, np.intp)
        used = np.flatnonzero(is_used)
        self._numbers[used] = np.arange(1, len(used) + 1)
        self.word_count = len(used) + 1
        # For each occurrence of a word: its number, its line, and how little it repeats.
        self.words: Indices = self._numbers.take(hashed)
        sizes = np.concatenate([each.sizes for each in parts])
        self.rows: Indices = np.repeat(np.arange(len(sizes)), sizes)
        self.novelty: Values = np.concatenate([each.gaps for each in parts]) / REPEAT_LINES
        defined = np.concatenate([each.definitions for each in parts]).astype(np.intp)
        offsets = np.repeat(self.starts[:-1], [len(each.definitions) for each in parts])
        # For each definition: its line, its name, and its type's name or 0.
        self.defining_rows: Indices = np.minimum(defined[:, 0] + offsets, len(sizes) - 1)
        self.defined: Indices = self._numbers[defined[:, 1]]
        self.owners: Indices = self._numbers[defined[:, 2]] * (defined[:, 2] > 0)
        self.is_edited = self._edited_lines()

    def __len__(self) -> int:
        return len(self.tokens)

    def text_of(self, file: int) -> bytes:
        return (self._indexer.source_of(self.paths[file]) or b"") if file else self._own_text

    def words_in(self, rows: slice) -> Indices:
        first, last = self.rows.searchsorted([rows.start, rows.stop])
        return self.words[first:last]

    def without_shown(self, of_words: Values, shown: slice) -> Values:
        """A copy, with 0 for each word in these lines."""
        left = of_words.copy()
        left[self.words_in(shown)] = 0
        return left

    def marking(self, words: Iterable[str]) -> Values:
        """For each word, 1 if it is among these."""
        marks = np.zeros(self.word_count)
        marks[self._numbers[hashes(words)]] = 1
        marks[0] = 0
        return marks

    def sum_by_word(self, of_occurrences: Values) -> Values:
        return np.asarray(np.bincount(self.words, of_occurrences, self.word_count), np.float64)

    def sum_by_line(self, of_occurrences: Values) -> Values:
        return np.asarray(np.bincount(self.rows, of_occurrences, len(self)), np.float64)

    def shown_in(self, window: WindowSize) -> slice:
        """About the lines that such a prompt shows."""
        own = slice(self.starts[1])
        ends = np.cumsum(self.tokens[own] * self.is_text[own])
        limits = ends[self.cursor] - window.prefix_tokens, ends[self.cursor] + window.suffix_tokens
        top, bottom = ends.searchsorted(limits).tolist()
        return slice(min(top + (top > 0), self.cursor), max(bottom, self.cursor + 1))

    def _edited_lines(self) -> Marks:
        edits, is_new = self._indexer.edits, np.zeros(len(self), np.bool_)
        edited = set(edits.paths)
        for file, path in enumerate(self.paths):
            if path in edited:
                own = is_new[self.starts[file] : self.starts[file + 1]]
                found = edits.new_lines(path, self.text_of(file))[: len(own)]
                own[: len(found)] = found
        return is_new
