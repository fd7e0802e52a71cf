"""Filling a budget with short runs of lines, greedily, by what each adds for its tokens."""

import heapq
from collections.abc import Iterator

import numpy as np

from ghostfill.daemon.workspace.retrieval.candidates import CandidateLines, Indices, Values

# A file's heading, and the mark that makes a line a comment.
_HEADING_TOKENS, _MARK_TOKENS = 9, 0.4
_LONGEST_RUN = 10
_LEAST_DENSITY = 1e-5
_FEWEST_TRIED, _MOST_TRIED = 200, 1600
# Taking a run that is nearly the best, and leaving a little room, halves the time.
_GOOD_ENOUGH, _UNFILLED = 0.8, 0.01


def pack(
    lines: CandidateLines, chances: Values, bonus: Values, shown: slice, room: int, run_lines: int
) -> Iterator[range]:
    """Runs of lines, best first. One is worth its new words' `chances` and its lines' `bonus`."""
    starts = _run_starts(lines, shown, run_lines)
    ends = np.append(starts[1:], len(lines))
    costs = np.add.reduceat((lines.tokens + _MARK_TOKENS) * lines.is_text, starts) + 1e-3
    bonuses = np.add.reduceat(bonus * lines.is_text, starts)
    values = np.add.reduceat(lines.sum_by_line(chances[lines.words]), starts) + bonuses
    densities = values / costs * (costs < room) * ((starts < shown.start) | (starts >= shown.stop))
    # Most runs repeat the same few likely words. Those that have a rarer one are tried too.
    spread = chances / np.bincount(lines.words, minlength=len(chances)).clip(1)
    promise = np.add.reduceat(lines.sum_by_line(spread[lines.words]), starts) + bonuses / 4
    count = min(_FEWEST_TRIED + room, _MOST_TRIED, len(starts) - 1)
    best = np.argpartition(-promise / costs * (densities > 0), count)[: count + 1]
    best = best[densities[best] > _LEAST_DENSITY]
    firsts, lasts = lines.rows.searchsorted(starts[best]), lines.rows.searchsorted(ends[best])
    columns = -densities[best], starts[best], ends[best], firsts, lasts, costs[best], bonuses[best]
    runs = list(
        zip(*(each.tolist() for each in (*columns, lines.files[starts[best]])), strict=True)
    )
    heapq.heapify(runs)
    left, files, missing = room - _HEADING_TOKENS, {0}, chances.tolist()
    while runs and left > max(_HEADING_TOKENS / 2, _UNFILLED * room):
        _, start, end, first, last, cost, extra, file = run = heapq.heappop(runs)
        if (cost := cost + _HEADING_TOKENS * (file not in files)) > left:
            continue
        words = set(lines.words[first:last].tolist())
        density = (sum(map(missing.__getitem__, words)) + extra) / cost
        if runs and density < -runs[0][0] * _GOOD_ENOUGH:
            if density > _LEAST_DENSITY:
                heapq.heappush(runs, (-density, *run[1:]))
            continue
        left -= cost
        files.add(file)
        for word in words:
            missing[word] = 0.0
        yield range(start, end)


def _run_starts(lines: CandidateLines, shown: slice, run_lines: int) -> Indices:
    """A run ends at a blank line, a signature or `run_lines`, but not inside an expression."""
    rows, is_start = np.arange(len(lines)), np.zeros(len(lines) + 1, np.bool_)
    is_open = np.append(False, lines.is_open)
    is_start[1:] = ~lines.is_text
    is_start[lines.defining_rows] = True
    closed = np.append(np.flatnonzero(~is_open), len(lines))
    is_start[closed[closed.searchsorted(lines.defining_rows + 1)]] = True
    is_start[[*lines.starts, shown.start, shown.stop]] = True
    since = rows - np.maximum.accumulate(rows * is_start[:-1])
    # NumPy divides by a constant several times faster than it takes a remainder.
    is_full, is_longest = (since // each * each == since for each in (run_lines, _LONGEST_RUN))
    return np.flatnonzero(is_full & ~is_open[:-1] | is_longest)
