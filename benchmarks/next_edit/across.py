"""Next edits in commits that change several files, one file after another in a random order.

Run as `python -m benchmarks.next_edit.across CLONE...`.
"""

import asyncio
import random
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from benchmarks.author.cases import git
from benchmarks.next_edit.cases import Case, Moment, Order, changed_files, moments, shuffled_commits
from benchmarks.next_edit.engine import parser_for, request_for
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace.indexer import Indexer
from ghostfill.daemon.workspace.tree import Tree
from ghostfill.engine.core.next_edit import NextEditRequest
from ghostfill.engine.core.suggestion import Proposal
from ghostfill.engine.documents.document import Document
from ghostfill.engine.documents.edit_log import EditLog
from ghostfill.engine.next_edit.predictor import predict
from ghostfill.grammars.text.edit import Hunk
from ghostfill.grammars.text.lines import hunk_of

_FILES, _MOST_HUNKS = range(2, 7), 6


@dataclass(frozen=True)
class Step:
    # `arriving` in a file, `within` it, `leaving` it, or `finished` with the commit.
    kind: str
    request: NextEditRequest
    # Each file of the commit, as it is now.
    files: dict[str, Moment]

    def is_right(self, path: str, edit: Hunk) -> bool:
        return path in self.files and self.files[path].is_right(edit)


def steps(repository: Path, count: int, seed: int) -> Iterator[Step]:
    commits = (
        (e, _small_files(repository, e)) for e in shuffled_commits(repository, random.Random(seed))
    )
    chosen = dict(islice(((commit, cases) for commit, cases in commits if cases), count))
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        subprocess.run(
            ["git", "clone", "--quiet", "--shared", "--no-checkout", repository, root], check=True
        )
        indexer = Indexer(Tree(root, Exclusions(frozenset())))
        # In the order of history, few files need indexing again.
        for commit in filter(chosen.get, git(root, "rev-list", "HEAD").decode().split()):
            git(root, "checkout", "--quiet", "--force", f"{commit}^")
            for each in list(indexer.listings):
                indexer.note_folder(each)
            random.Random(commit).shuffle(chosen[commit])
            yield from _replayed(chosen[commit], indexer)


def _small_files(repository: Path, commit: str) -> list[Case]:
    found = changed_files(repository, commit)
    cases = [read() for read in found] if len(found) in _FILES and all(found) else []
    return cases if all(each and len(each.hunks) <= _MOST_HUNKS for each in cases) else []


def _replayed(cases: list[Case], indexer: Indexer) -> Iterator[Step]:
    log = EditLog()
    documents = {e.path: Document("\n".join(e.before), log, key=e.path) for e in cases}
    files = {e.path: Moment(e.path, documents[e.path].snapshot(), e.before, e.after) for e in cases}

    def step(kind: str, path: str) -> Step:
        indexer.note_buffer(path, documents[path].text.encode())
        while indexer.is_busy:
            indexer.step()
        return Step(kind, request_for(path, documents[path].snapshot(), indexer=indexer), files)

    for case in cases:
        if case is not cases[0]:
            yield step("arriving", case.path)
        for moment in moments(case, Order.DOWNWARDS, documents[case.path]):
            files[case.path] = moment
            done = "finished" if case is cases[-1] else "leaving"
            yield step(done if moment.is_finished else "within", case.path)
    for case in cases:
        indexer.note_buffer(case.path, None)


async def main() -> None:
    options, tally = parser_for(__doc__, cases=50).parse_args(), defaultdict(Counter)
    for repository in options.repositories:
        for each in steps(repository, options.cases, options.seed):
            found, verdict = await predict(each.request), "silent"
            if isinstance(found, Proposal):
                is_right = each.is_right(found.key, hunk_of(found.text, found.edit))
                verdict = "right" if is_right else "wrong"
            tally[each.kind][verdict] += 1
    print("| Moment | Right | Wrong | Silent |\n|---|---|---|---|")
    for kind, counts in sorted(tally.items()):
        print(f"| {kind} | {counts['right']} | {counts['wrong']} | {counts['silent']} |")


if __name__ == "__main__":
    asyncio.run(main())
