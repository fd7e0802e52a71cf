"""Places where the lines around the cursor have been written before, line for line.

Words alone would take the shortest line that has a name. The model copies better from a whole use.
"""

import numpy as np

from ghostfill.daemon.workspace.retrieval.candidates import CandidateLines, Indices, Values

# How much each line counts, by its distance from the cursor's. Blank lines are skipped.
_WEIGHTS = {-4: 0.4, -3: 0.6, -2: 0.8, -1: 1.0, 0: 1.5, 1: 0.7, 2: 0.4}
_ABOVE, _BELOW = 2, 2
# A few common words match anywhere, so they count as if this much more were missing.
_DOUBT = 6.0
_LEAST_MATCH = 0.2


def precedents(lines: CandidateLines, rarity: Values, count: int) -> Values:
    """For each line of the best `count` places, how well that place matches, up to 1."""
    is_text = lines.is_text.copy()
    is_text[lines.cursor] = True
    rows = np.flatnonzero(is_text)
    cursor, sizes = int(rows.searchsorted(lines.cursor)), lines.sum_by_line(rarity[lines.words])
    places = rows.searchsorted(lines.starts[1])
    near = {each: rows[cursor + each] for each in _WEIGHTS if 0 <= cursor + each < places}
    # Few words stand in those lines, so only their occurrences are searched.
    is_near = np.zeros(lines.word_count, np.bool_)
    is_near[lines.words_in(slice(min(near.values()), max(near.values()) + 1))] = True
    some = np.flatnonzero(is_near[lines.words])
    words, at = lines.words[some], rows.searchsorted(lines.rows[some])
    shared, whole, text_sizes = np.zeros(len(rows)), np.full(len(rows), _DOUBT), sizes[rows]
    for distance, own in near.items():
        query, asked = np.zeros(lines.word_count), lines.words_in(slice(own, own + 1))
        query[asked], weight = rarity[asked], _WEIGHTS[distance]
        shared += weight * np.bincount((at - distance) % len(rows), query[words], len(rows))
        # The cursor's own line is unfinished, so a longer one is no worse.
        other = np.roll(text_sizes, -distance) if distance else 0
        whole += weight * np.maximum(sizes[own], other)
    match, found = shared / whole, np.zeros(len(lines))
    best, files = cursor, lines.files[rows]

    def around(above: int, below: int) -> Indices:
        near = np.arange(max(best - above, 0), min(best + below + 1, len(rows)))
        return np.compress(files[near] == files[best], near)

    for _ in range(count):
        match[around(_ABOVE + _BELOW, _ABOVE + _BELOW)] = 0
        if match[best := int(match.argmax())] < _LEAST_MATCH:
            break
        found[rows[around(_ABOVE, _BELOW)]] = match[best]
    return found
