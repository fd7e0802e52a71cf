"""Fit retrieval's weights, and show what each source adds to its recall.

Run as `python -m benchmarks.recall.fit CLONE...`. It fits on every other repository and scores on
the rest, and the other way round. Retrieval is asked directly, once, at the start of each block.
In half of the cases, the commit's other files have been edited first.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.author.cases import Case, draw, other_changes, workspace_of
from benchmarks.fit_gate import logistic_regression
from benchmarks.recall.words import WINDOWS, words_before, words_of
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.retrieval.candidates import CandidateLines
from ghostfill.daemon.workspace.retrieval.packing import pack
from ghostfill.daemon.workspace.retrieval.related_files import related_files
from ghostfill.daemon.workspace.retrieval.relevance import WEIGHTS, Relevance, WordEvidence
from ghostfill.daemon.workspace.retrieval.retriever import line_bonus, precedent_bonus, run_lines
from ghostfill.daemon.workspace.surroundings import Surroundings
from ghostfill.daemon.workspace.tree import Tree
from ghostfill.engine.documents.windows import WindowSize

SOURCES = {
    "Everything": (),
    "No similar code": ("near_match", "wide_match", "file_match"),
    "No recent edits": ("edited_count", "is_edited"),
    "No unused imports": ("is_unused_import",),
    "No definitions": ("is_defined", "in_definition"),
    "No counts of words": ("own_count", "is_own", "total_count", "code_count", "file_count"),
}
_SIZES = [WindowSize(*WINDOWS[room], room, 0) for room in (96, 1536)]
# Of the words that are not needed, one in so many is fitted on.
_THINNING = 12


@dataclass
class Sample:
    lines: CandidateLines
    relevance: Relevance
    bonus: np.ndarray
    # Whether the block has each word, and how many it has that are in no candidate line.
    needed: np.ndarray
    out_of_reach: int

    def lacking(self, shown: slice) -> np.ndarray:
        return self.needed * (self.relevance.chances(shown) > 0)


def sample_of(case: Case, edited: dict[str, str]) -> Sample:
    with workspace_of(case) as root:
        indexer = Indexer(Tree(root.resolve(), Exclusions()))
        for path, text in (edited | {case.path: case.above + case.below}).items():
            indexer.note_buffer(path, text.encode())
        while indexer.is_busy:
            indexer.step()
        here = Surroundings(case.path, case.language, case.above, case.below)
        lines = CandidateLines(indexer, here, related_files(indexer, here))
    known, relevance = words_before(case, edited), Relevance(lines, here)
    # Once it is written, a word is in the window.
    words = {each[0] for each in words_of(case.block)} & known
    needed = sum((lines.marking([each]) for each in words), np.zeros(lines.word_count))
    bonus = line_bonus(lines, relevance, here)
    return Sample(lines, relevance, bonus, needed, len(words) - int(needed.sum()))


def fit(samples: Sequence[Sample], without: Sequence[str] = ()) -> WordEvidence:
    rows, labels, rng = [], [], np.random.default_rng(1)
    for each in samples:
        for shown in map(each.lines.shown_in, _SIZES):
            is_drawn = (each.needed > 0) | (rng.integers(_THINNING, size=len(each.needed)) == 0)
            drawn = np.flatnonzero(is_drawn & (each.relevance.chances(shown) > 0))
            rows.append(np.stack(np.broadcast_arrays(*each.relevance.evidence(shown)), 1)[drawn])
            labels.append(each.needed[drawn] > 0)
    is_used = np.array([name not in without for name in WordEvidence._fields])
    features = np.concatenate(rows) * is_used
    weights = logistic_regression(features, np.concatenate(labels), np.zeros(len(WEIGHTS)))
    weights[0] -= np.log(_THINNING)
    return WordEvidence(*weights.round(2).tolist())


def tally(samples: Sequence[Sample], weights: WordEvidence, size: WindowSize) -> np.ndarray:
    """How many lacking words are found, and how many there are."""
    counts, room = np.zeros(2), size.snippet_tokens
    for each in samples:
        shown, is_chosen = each.lines.shown_in(size), np.zeros(len(each.lines))
        chances = each.relevance.chances(shown, weights)
        bonus = each.bonus + precedent_bonus(each.lines, each.relevance, room)
        for run in pack(each.lines, chances, bonus, shown, room, run_lines(room)):
            is_chosen[run] = 1
        is_found, lacking = (
            each.lines.sum_by_word(is_chosen[each.lines.rows]) > 0,
            each.lacking(shown),
        )
        counts += lacking @ is_found, lacking.sum() + each.out_of_reach
    return counts


def report(halves: Sequence[Sequence[Sample]]) -> None:
    print("| | " + " | ".join(f"{e.snippet_tokens} tokens" for e in _SIZES) + " |\n|---|---|---|")
    for name, without in SOURCES.items():
        fitted = [fit(each, without) for each in reversed(halves)]
        counts = (sum(map(tally, halves, fitted, [size] * 2)) for size in _SIZES)
        print(f"| {name} | {' | '.join(f'{a / b:.3f}' for a, b in counts)} |", flush=True)
    print(f"\nFitted on all: {fit([*halves[0], *halves[1]])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path, help="full git clones, two or more")
    parser.add_argument("--cases", type=int, default=240, help="in each half")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    halves = []
    for repositories in (options.repositories[::2], options.repositories[1::2]):
        cases = draw(repositories, options.cases, options.seed)
        plain, edited = cases[: len(cases) // 2], cases[len(cases) // 2 :]
        halves.append(
            [sample_of(e, {}) for e in plain] + [sample_of(e, other_changes(e)) for e in edited]
        )
    report(halves)


if __name__ == "__main__":
    main()
