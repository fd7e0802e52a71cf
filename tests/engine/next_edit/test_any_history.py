"""For any history and any logits, a proposal leaves the file no worse, and is never stale."""

import random
import re

import pytest

from ghostfill.engine.core.next_edit import Diagnostic
from ghostfill.engine.core.suggestion import Proposal
from ghostfill.engine.documents.document import Document
from ghostfill.engine.next_edit import predictor, ranking
from ghostfill.engine.next_edit.sources.formats import FORMATS
from ghostfill.engine.next_edit.sources.trained_model import TrainedModel
from ghostfill.grammars.text.edit import Edit
from ghostfill.grammars.text.remainders import remainder_in
from tests.engine.next_edit.test_rules import CASES
from tests.grammars.test_properties import WildModel, errors
from tests.support.model import Replier
from tests.support.next_edits import edited, request_for

PIECES = ["", "", "x", "count", "f(a)", ", 1", "(", ")", '"', "{", "}", "\n", "  ", "#", "é", ":"]
LANGUAGES = sorted({title.partition(":")[0].split()[1] for title in CASES} - {"swift"})


def random_edit(rng, text):
    token = rng.choice([*re.finditer(r"(?s)\w+|.|\Z", text)])
    end = rng.choice([token.start(), token.end(), token.end(), text.find("\n", token.end()) + 1])
    return Edit(token.start(), text[token.start() : end], rng.choice(PIECES))


def random_document(rng, language):
    titles = [each for each in CASES if each.partition(":")[0].endswith(f" {language}")]
    document = edited(CASES[rng.choice(titles)])
    if rng.random() < 0.3:
        document = Document(document.text)
    for _ in range(rng.randrange(4)):
        document.apply(random_edit(rng, document.text))
    return document


@pytest.mark.filterwarnings("ignore:invalid")
@pytest.mark.parametrize("language", LANGUAGES)
async def test_an_applied_proposal_leaves_the_file_no_worse(language, monkeypatch):
    # With no gate, every candidate is put to the test.
    monkeypatch.setattr(ranking, "LEAST_PROBABILITY", 0)
    rng, shown = random.Random(language), 0
    wild = await WildModel(rng.getrandbits(32)).generator()
    for _ in range(120 if language == "python" else 60):
        text = (document := random_document(rng, language)).text
        sloppy = await Replier(random_edit(rng, text).apply(text)).generator()
        models = (TrainedModel(each, FORMATS["sweep"]) for each in (wild, sloppy))
        model = (*predictor.USUAL_SOURCES, *rng.choice([(), *zip(models)]))
        problems = (Diagnostic(at := rng.randrange(len(text) + 1), at, "not defined"),)
        found = await predictor.predict(
            request_for(language, document, diagnostics=problems), model
        )
        await sloppy.close()
        if isinstance(found, Proposal):
            shown += 1
            after = found.edit.apply(text)
            assert after != text
            assert errors(language, after) <= errors(language, text), (text, after)
    await wild.close()
    assert shown >= 5


@pytest.mark.parametrize("seed", range(4))
async def test_a_proposal_that_still_stands_leads_to_the_text_that_was_checked(seed):
    rng, survived = random.Random(seed), 0
    for _ in range(60):
        document = random_document(rng, "python")
        found = await predictor.predict(request_for("python", document))
        if not isinstance(found, Proposal):
            continue
        text, rest = document.text, found.edit
        while rest and rest.old != rest.new:
            assert rest.apply(text) == found.edit.apply(document.text)
            agreeing = Edit(rest.start, rest.old, rest.new[:1])
            text = rng.choice([agreeing, agreeing, random_edit(rng, text)]).apply(text)
            rest = remainder_in(text, document.text, found.edit)
            survived += rest is not None
    assert survived >= 5
