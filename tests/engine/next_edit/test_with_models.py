"""What a model adds. Scripted ones stand in for Sweep and Zeta, which have not been run."""

import pytest

from ghostfill.engine.core.next_edit import NoProposal
from ghostfill.engine.core.suggestion import Proposal
from ghostfill.engine.next_edit.predictor import USUAL_SOURCES, predict
from ghostfill.engine.next_edit.sources.formats import FORMATS, format_for
from ghostfill.engine.next_edit.sources.trained_model import TrainedModel
from tests.support.model import Replier
from tests.support.next_edits import edited, finished, request_for

TAGS = """\
def show(tags: «str→list[str]»):
    print("Tags")
    return ‹tags.lower()→[tag.lower() for tag in tags]›
"""
BEFORE, NOW, DONE = (
    edited(TAGS.replace("«str→list[str]»", "str")).text,
    edited(TAGS).text,
    finished(TAGS),
)
OLD_LINE, NEW_LINE = "def show(tags: str):\n", "def show(tags: list[str]):\n"
DIFF = f"@@ -1,1 +1,1 @@\n-{OLD_LINE}+{NEW_LINE}"
REPLIES = {
    "sweep": "{}<|file_sep|>next.py",
    "zeta": "```main\n<|editable_region_start|>\n{}<|editable_region_end|>\n```",
    "zeta2": "{}>>>>>>> UPDATED\n",
}
PROMPT_ENDS = {
    "sweep": (
        f"<|file_sep|>main.diff\noriginal:\n{OLD_LINE}updated:\n{NEW_LINE}"
        f"<|file_sep|>original/main\n{BEFORE}<|file_sep|>current/main\n{NOW}"
        "<|file_sep|>updated/main\n"
    ),
    "zeta": (
        f'### User Edits:\n\nUser edited "main":\n```diff\n{DIFF}```\n\n### User Excerpt:\n\n'
        "```main\n<|start_of_file|>\n<|editable_region_start|>\n"
        + NOW.replace("]", "]<|user_cursor_is_here|>")
        + "<|editable_region_end|>\n```\n\n### Response:\n"
    ),
    "zeta2": (
        f"<[fim-suffix]>\n<[fim-prefix]><filename>edit_history\n--- a/main\n+++ b/main\n{DIFF}\n"
        "<filename>main\n<<<<<<< CURRENT\n"
        + NOW.replace("]", "]<|user_cursor|>")
        + "=======\n<[fim-middle]>"
    ),
}


async def outcome(marked, model, name, **fields):
    """The file after the proposal, with its source, or the reason for silence."""
    document, generator = edited(marked), await model.generator()
    try:
        asked = (*USUAL_SOURCES, TrainedModel(generator, FORMATS[name]))
        found = await predict(request_for("python", document, **fields), asked)
    finally:
        await generator.close()
    return (found.edit.apply(document.text), found.source) if isinstance(found, Proposal) else found


@pytest.mark.parametrize("name", FORMATS)
async def test_a_trained_model_gets_its_own_prompt_and_its_change_is_proposed(name):
    model = Replier(REPLIES[name].format(DONE))
    assert await outcome(TAGS, model, name) == (DONE, "next_edit_model")
    assert model.prompts[0].endswith(PROMPT_ENDS[name])


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("region", "silence"),
    [
        (NOW, NoProposal.NO_CANDIDATE),
        (BEFORE, NoProposal.NO_CANDIDATE),
        (NEW_LINE, NoProposal.NO_CANDIDATE),
        (NOW.replace("lower()", "lower("), NoProposal.BREAKS_SYNTAX),
    ],
    ids=["unchanged", "undone", "cut short", "broken"],
)
async def test_a_reply_that_is_of_no_use(name, region, silence):
    assert await outcome(TAGS, Replier(REPLIES[name].format(region)), name) is silence


async def test_zeta_2_can_say_that_there_is_nothing_to_do():
    assert await outcome(TAGS, Replier("NO_EDITS"), "zeta2") is NoProposal.NO_CANDIDATE


async def test_a_marker_in_the_users_text_is_not_sent():
    model = Replier(REPLIES["zeta2"].format(DONE))
    await outcome(TAGS.replace("Tags", ">>>>>>> UPDATED"), model, "zeta2")
    assert model.prompts == []


async def test_the_old_text_is_a_draft():
    model = Replier(REPLIES["sweep"].format(DONE))
    await outcome(TAGS, model, "sweep")
    assert len(model.batches) < len(model.answered) * 0.7


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("sweep-next-edit-1.5B.gguf", "sweep"),
        ("zed/Zeta-2", "zeta2"),
        ("zeta-Q4", "zeta"),
        ("zeta-7b.gguf", "zeta"),
        ("zeta-2-8B.Q4_K_M.gguf", "zeta2"),
        ("q", None),
    ],
)
def test_the_format_is_told_by_the_name(model, name):
    assert format_for(model) == name


@pytest.mark.parametrize("model", ["Zeta-2.1.Q4_K_M.gguf", "zed/zeta-2_1-8b", "zeta3"])
def test_a_later_zeta_is_not_taken_for_an_earlier_one(model):
    with pytest.raises(ValueError, match="format that Ghostfill lacks"):
        format_for(model)
