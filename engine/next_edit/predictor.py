"""Choosing the one edit to propose: the rules first, and a model where they leave doubt."""

import asyncio

from ghostfill.engine.core.generator import Generator
from ghostfill.engine.next_edit.ranking import LEAST_PROBABILITY
from ghostfill.engine.next_edit.request import NextEditRequest, Proposal, Silence
from ghostfill.engine.next_edit.survey import SURE, Ranked, Survey
from ghostfill.engine.next_edit.trained import TrainedModel
from ghostfill.grammars.edits.checks import is_no_worse
from ghostfill.grammars.edits.model import EditedFile
from ghostfill.grammars.edits.search import alike

# The parser holds the GIL, so a larger file would hold up ghost text.
LARGEST_FILE = 400_000
_MOST_CHECKS = 6


async def predict(
    request: NextEditRequest, model: Generator | TrainedModel | None
) -> Proposal | Silence:
    if len(request.snapshot.text) > LARGEST_FILE:
        return Silence.TOO_LARGE
    survey = await asyncio.to_thread(Survey, request)
    if not any(chance >= SURE for chance, _ in survey.ranked()):
        await survey.add_imports()
    if isinstance(model, Generator) and survey.file.hunks:
        await survey.add_opinion(model)
    found = await _choose(request, survey, survey.ranked())
    is_sure = isinstance(found, Proposal) and found.probability >= SURE
    if isinstance(model, TrainedModel) and not (is_sure or request.cancellation.reason):
        own = await model.candidates(request, survey.file, survey.layout.place(request.cursor))
        better = await _choose(request, survey, survey.ranked(own))
        found = better if isinstance(better, Proposal) or found is Silence.NO_CANDIDATE else found
    return Silence.SUPERSEDED if request.cancellation.reason else found


async def _choose(request: NextEditRequest, survey: Survey, ranked: Ranked) -> Proposal | Silence:
    likely = [each for each in ranked if each[0] >= LEAST_PROBABILITY]
    for chance, each in _in_order(survey.file, likely)[:_MOST_CHECKS]:
        if request.cancellation.reason:
            return Silence.SUPERSEDED
        if await asyncio.to_thread(is_no_worse, survey.file, each.edit):
            edit = survey.layout.text_edit(each.edit)
            return Proposal(edit, each.source, chance, survey.identity(each))
    return Silence.BREAKS_SYNTAX if likely else Silence.UNSURE if ranked else Silence.NO_CANDIDATE


def _in_order(file: EditedFile, ranked: Ranked) -> Ranked:
    """The likeliest change first, at its next place: Tab should not jump about in a rename."""
    rivals = {id(each): (chance, each) for chance, each in ranked if chance >= ranked[0][0] / 2}
    for group in alike(file, [each for _, each in rivals.values()]):
        if any(each is ranked[0][1] for each in group):
            return [rivals[id(group[0])], *(e for e in ranked if e[1] is not group[0])]
    return ranked
