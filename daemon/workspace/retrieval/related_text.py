"""The text that the n-gram cache searches: far more of the candidate lines than a prompt holds."""

import re
from collections.abc import Collection

import numpy as np

from ghostfill.daemon.privacy.redaction import REDACTED, redact
from ghostfill.daemon.workspace.retrieval.candidates import CandidateLines, Indices, Values
from ghostfill.engine.core.related import RelatedText

# Every step of decoding searches all of it.
_EDITED_BYTES, _SIMILAR_BYTES, _OTHER_BYTES = 20_000, 40_000, 160_000
_NAME = re.compile(rb"[A-Za-z_]\w*")


def related_text(lines: CandidateLines, match: Values, left_out: Collection[str]) -> RelatedText:
    """`match` tells how much each line resembles the cursor's. `left_out` are paths."""
    rows: list[bytes] = []
    for file, count in enumerate(np.diff(lines.starts).tolist()):
        text = b"" if lines.paths[file] in left_out else lines.text_of(file)
        # The file may have changed since it was indexed.
        rows += (text.split(b"\n") + [b""] * count)[:count]

    def text_of(chosen: Indices, most_bytes: int) -> bytes:
        """The best run of lines comes first, since a search stops after a few matches."""
        chosen = np.sort(chosen)
        runs = filter(len, np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1))
        ordered = sorted(runs, key=lambda run: -float(match[run].max()))
        text = b"\n".join(rows[row] for run in ordered for row in run.tolist())
        # The model could otherwise be steered to repeat a secret, or the mark that replaces one.
        whole_lines = text[: text.find(b"\n", most_bytes) + 1 or None].decode(errors="ignore")
        return redact(whole_lines).replace(REDACTED, "").encode()

    first = int(lines.starts[1])
    ranked = first + np.argsort(-match[first:])
    ends = np.cumsum(np.fromiter(map(len, rows), np.intp)[ranked] + 1)
    similar, other = ends.searchsorted([_SIMILAR_BYTES, _SIMILAR_BYTES + _OTHER_BYTES]).tolist()
    beside_edits = np.convolve(lines.is_edited, np.ones(3))[1:-1]
    texts = (
        text_of(np.flatnonzero(beside_edits), _EDITED_BYTES),
        text_of(ranked[:similar], _SIMILAR_BYTES),
        text_of(ranked[similar:other], _OTHER_BYTES),
    )
    names = set(_NAME.findall(b"\n".join((*texts, lines.text_of(0)))))
    return RelatedText(*texts, tuple(sorted(names)))
