import re
from pathlib import Path

from ghostfill.daemon.config.settings import Settings
from ghostfill.daemon.link.reasons import EXPLANATIONS
from ghostfill.daemon.service.switches import Declined
from ghostfill.engine.core.completion import FinishReason
from ghostfill.engine.core.next_edit import NoProposal
from ghostfill.engine.pipeline.recent_changes import JUST_DELETED
from ghostfill.grammars.endings.ending import Refusal
from ghostfill.grammars.endings.stops import Boundary
from tests.support.editor import editor

ROOT = Path(__file__).parents[3]


def test_every_reason_has_a_sentence():
    sources = (each for folder in ("lsp", "daemon") for each in (ROOT / folder).rglob("*.py"))
    spelt = {name for e in sources for name in re.findall(r'silence="(\w+)"', e.read_text())}
    reasons = {*Declined, *FinishReason, *NoProposal, *Refusal, *Boundary, JUST_DELETED, *spelt}
    assert reasons | {"unknown"} == EXPLANATIONS.keys()


def test_the_settings_that_they_name_exist():
    named = set(re.findall(r"`(\w+)`", " ".join(EXPLANATIONS.values())))
    assert named - Settings.model_fields.keys() == {"stop", "max_tokens"}


async def test_an_editor_is_told_which_setting_to_change(service):
    async with editor(options={"disabledLanguages": ["python"]}) as client:
        client.open("python", "a = █")
        assert await client.suggestions() == []
        assert "`disabled_languages`" in client.heard("ghostfill/status")[-1]["explanation"]
