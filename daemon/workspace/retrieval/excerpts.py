"""From chosen runs of lines to one snippet for each file."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby

from ghostfill.daemon.privacy.redaction import redact_together
from ghostfill.daemon.workspace.retrieval.candidates import CandidateLines
from ghostfill.engine.documents.windows import Snippet
from ghostfill.grammars.text.newlines import normalised

_LONGEST_LINE = 200


def snippets_of(lines: CandidateLines, runs: Iterable[range], room: int) -> Iterator[Snippet]:
    """The edited file comes first, and the others in the order of their first runs."""
    by_file: dict[int, list[int]] = {0: []}
    for run in runs:
        file = int(lines.files[run.start])
        first = int(lines.starts[file])
        by_file.setdefault(file, []).extend(range(run.start - first, run.stop - first))
    for file, rows in by_file.items():
        if rows and (text := _excerpt(lines.text_of(file).split(b"\n"), rows)):
            yield Snippet(normalised(lines.paths[file]), text, room)


def _excerpt(lines: list[bytes], rows: Iterable[int]) -> str:
    """Secrets in ordinary source are redacted, or the model could repeat them in a suggestion."""
    parts = []
    for _, group in groupby(enumerate(sorted(rows)), lambda each: each[1] - each[0]):
        run = [row for _, row in group]
        # The line above may be what shows that a value is secret.
        above = b"".join(lines[max(run[0] - 1, 0) : run[0]])[-_LONGEST_LINE:]
        parts += [above, b"\n".join(lines[run[0] : run[-1] + 1])]
    texts = [each.decode(errors="ignore") + "\n" for each in parts]
    cleaned = redact_together(texts, at_cursors=False)[0]
    runs = (textwrap.dedent(each).split("\n") for each in cleaned[1::2])
    return "\n".join(line[:_LONGEST_LINE] for run in runs for line in run if line)
