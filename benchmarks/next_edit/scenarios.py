"""Score the scenarios of cursortab.nvim (MIT) by its own measure.

Run as `python -m benchmarks.next_edit.scenarios CLONE`. The score is the mean chrF of the changed
lines, times the harmonic mean of how often something is shown when wanted, and nothing when not.
"""

import argparse
import asyncio
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, harmonic_mean

from benchmarks.author.cases import git
from benchmarks.next_edit.engine import loaded_model, request_for
from ghostfill.engine.core.policy import Trigger, choose_policy
from ghostfill.engine.core.request import ClientAbilities, CompletionRequest
from ghostfill.engine.core.suggestion import Proposal
from ghostfill.engine.documents.document import Document
from ghostfill.engine.documents.identity import FileIdentity
from ghostfill.engine.next_edit.predictor import predict
from ghostfill.engine.pipeline.pipeline import Pipeline
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.lines import Text, lines_of

_COMMIT, _FOLDER = "b9f9b0a", "server/eval/scenarios/"
_HISTORY = re.compile(r"(?s)<\|old\|>\n(.*?)<\|new\|>\n(.*?)(?=<\|file\|>|\Z)")
_ORDERS, _BETA = range(1, 7), 2


@dataclass(frozen=True)
class Scenario:
    path: str
    text: str
    # The old and the new text of each edit, the oldest first.
    history: list[tuple[str, str]]
    cursor: int
    # Where a completion model is asked.
    gap: int
    # None if silence is right.
    expected: str | None

    def document(self) -> Document:
        """An edit that is not to be found in the text was made below it."""
        text, edits = self.text, []
        for old, new in reversed(self.history):
            if not new or new not in text:
                text += f"\n{new}"
            at = text.rindex(new)
            edits.append(Edit(at, old, new))
            text = text[:at] + old + text[at + len(new) :]
        document = Document(text)
        for each in reversed(edits):
            document.apply(each)
        return document


def read_scenarios(archive: str) -> Iterator[Scenario]:
    """One for each cursor position in a txtar file."""
    head, *parts = re.split(r"(?m)^-- (\S+) --\n", archive)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    fields = dict(re.findall(r"(?m)^([\w-]+): (.*)$", head))
    text = sections["buffer.txt"].rstrip("\n") + "\n"
    found = _HISTORY.findall(sections.get("history", ""))
    history = [(old.rstrip("\n"), new.rstrip("\n")) for old, new in found]

    def offset(row: str, column: str) -> int:
        line = text.split("\n")[int(row) - 1]
        return Text(lines_of(text)).offset(int(row) - 1, min(int(column), len(line)))

    others = re.findall(r"(\d+):(\d+)", fields.get("cursor-positions", ""))
    for row, column in [(fields["row"], fields["col"]), *others]:
        gap = offset(fields.get("fim-row", row), fields.get("fim-col", column))
        cursor = offset(row, column)
        yield Scenario(fields["file"], text, history, cursor, gap, sections.get("expected"))


def chrf(candidate: str, reference: str) -> float:
    """From 0 to 1: the F-score of character n-grams, with recall counting double."""
    scores = []
    for n in _ORDERS:
        ours, theirs = (
            Counter(e[at : at + n] for at in range(len(e) - n + 1)) for e in (candidate, reference)
        )
        if ours or theirs:
            shared = (ours & theirs).total()
            scores.append((1 + _BETA**2) * shared / (_BETA**2 * theirs.total() + ours.total()))
    return fmean(scores) if scores else 1.0


def _changed_lines(before: str, after: str) -> str:
    return "\n".join(Edit(0, *(lines_of(e.rstrip("\n")) for e in (before, after))).narrowed().new)


async def _offer(scenario: Scenario, pipeline: Pipeline | None) -> Edit | None:
    """With a pipeline, ghost text comes where there is no next edit."""
    snapshot, text, gap = scenario.document().snapshot(), scenario.text, scenario.gap
    found = await predict(request_for(scenario.path, snapshot, scenario.cursor))
    if isinstance(found, Proposal) and found.edit.end <= len(text):
        return found.edit
    if pipeline is None:
        return None
    request = CompletionRequest(
        str(snapshot.document.id),
        text[:gap],
        text[gap:],
        FileIdentity.of(None, scenario.path),
        choose_policy(Trigger.AUTOMATIC),
        ClientAbilities(may_replace=True, is_whole_file=True),
    )
    ghost = (await pipeline.complete(request)).suggestion
    return Edit(gap, text[gap : gap + ghost.replaces], ghost.text) if ghost.text else None


async def _figures(scenarios: list[Scenario], pipeline: Pipeline | None) -> str:
    qualities, shown, quiet = [], [], []
    for each in scenarios:
        edit = await _offer(each, pipeline)
        if each.expected is None:
            quiet.append(edit is None)
        else:
            texts = edit.apply(each.text) if edit else each.text, each.expected
            qualities.append(chrf(*(_changed_lines(each.text, text) for text in texts)))
            shown.append(edit is not None)
    rates = [fmean(shown), fmean(quiet)]
    score = fmean(qualities) * harmonic_mean(rates)
    return f"{score:.2f} | {rates[0]:.0%} | {rates[1]:.0%}"


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help=f"of cursortab.nvim, with commit {_COMMIT}")
    clone = parser.parse_args().clone
    names = git(clone, "ls-tree", "--name-only", _COMMIT, _FOLDER).decode().split()
    archives = (git(clone, "show", f"{_COMMIT}:{e}") for e in names if e.endswith(".txtar"))
    scenarios = [each for archive in archives for each in read_scenarios(archive.decode())]
    print(f"| {len(scenarios)} cases | Score | Shown | Quiet |\n|---|---|---|---|")
    async with loaded_model() as model:
        for name, pipeline in (("Next edits", None), ("Or else ghost text", Pipeline(model))):
            print(f"| {name} | {await _figures(scenarios, pipeline)} |")


if __name__ == "__main__":
    asyncio.run(main())
