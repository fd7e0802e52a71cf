"""Choosing the one edit to propose: the rules first, and a model where they leave doubt."""

import asyncio

from ghostfill.engine.core.generator import Generator
from ghostfill.engine.next_edit.ranking import LEAST_PROBABILITY
from ghostfill.engine.next_edit.request import NextEditRequest, Proposal, Silence
from ghostfill.engine.next_edit.survey import SURE, Ranked, Survey
from ghostfill.engine.next_edit.trained import TrainedModel
from ghostfill.grammars.edits.checks import is_no_worse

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
    likely = [each for each in ranked if each[0] >= LEAST_PROBABILITY][:_MOST_CHECKS]
    for chance, each in likely:
        if request.cancellation.reason:
            return Silence.SUPERSEDED
        if await asyncio.to_thread(is_no_worse, survey.file, each.edit):
            edit = survey.layout.text_edit(each.edit)
            return Proposal(edit, each.source, chance, survey.identity(each))
    return Silence.BREAKS_SYNTAX if likely else Silence.UNSURE if ranked else Silence.NO_CANDIDATE
