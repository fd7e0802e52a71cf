"""Letting a completion model rewrite a suspect line, with the latest changes as examples."""

import math

from ghostfill.engine.core.generator import Generator
from ghostfill.engine.core.request import Marked
from ghostfill.engine.next_edit.asking import rewrite
from ghostfill.engine.next_edit.request import NextEditRequest
from ghostfill.grammars.edits.model import Candidate, EditedFile, LineEdit, Source
from ghostfill.grammars.edits.tokens import indentation, similarity

_MOST_EXAMPLES = 3
# Reading the prompt takes most of the time.
_LONGEST_LINE = 160


async def rewritten_line(
    generator: Generator, request: NextEditRequest, file: EditedFile, at: int
) -> Candidate | None:
    """The candidate may leave the line as it is."""
    line = file.lines[at]
    pairs = [
        (old.strip(), new.strip(), hunk)
        for hunk in file.hunks
        for _, old, new in hunk.pairs
        if max(len(old), len(new)) <= _LONGEST_LINE
    ]
    # The most similar example comes last, where it has the most influence.
    examples = sorted(pairs, key=lambda each: -similarity(each[0], line))[:_MOST_EXAMPLES][::-1]
    if not (examples and line.strip() and len(line) <= _LONGEST_LINE):
        return None
    shown = "".join(f"- {old}\n+ {new}\n\n" for old, new, _ in examples)
    prompt = Marked((f"{shown}- {line.strip()}\n+",))
    found = await rewrite(generator, request, prompt, f" {line.strip()}\n", ("\n", "\r"))
    if found is None or not found.text.strip():
        return None
    new = indentation(line) + found.text.strip() + line[len(line.rstrip()) :]
    evidence = {"model_certainty": math.log(max(found.probability, 0.01))}
    return Candidate(LineEdit(at, at + 1, (new,)), Source.MODEL, evidence, examples[-1][2])


def note_opinion(opinion: Candidate, file: EditedFile, candidates: list[Candidate]) -> None:
    """Adds to the evidence of each candidate for that line what the model made of it."""
    at, doubt = opinion.edit.start, opinion.evidence["model_certainty"]
    is_kept = opinion.edit.lines == (file.lines[at],)
    for each in candidates:
        if each.edit.start <= at < each.edit.end:
            verdict = "agrees" if each.edit == opinion.edit else "keeps" if is_kept else "differs"
            each.evidence |= {f"model_{verdict}": 1.0, f"model_{verdict}_certainty": doubt}
