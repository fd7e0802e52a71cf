"""A change to a setting of the policy applies to the next request, on the same loaded model."""

import pytest

from tests.support.model import ScriptedModel
from tests.support.serving import complete, serving


@pytest.mark.parametrize(
    ("change", "wishes", "before", "after"),
    [
        ({"min_confidence": 0.9}, [("a = 1000", 3), ("a = 2000", 2)], "1000", ""),
        ({"constraint": False}, ["a = 1]", "a = 1"], "1", "1]"),
        ({"low_power": True}, ["a = 1"], "1", "1"),
    ],
)
async def test_a_new_policy_needs_no_reload(tmp_path, change, wishes, before, after):
    async with serving(ScriptedModel(*wishes), tmp_path) as client:
        service, loaded = client.service, client.service.host.model
        assert await complete(client, "python", "a = █\n", trigger="automatic") == before
        service.reconfigure(service.settings.model_copy(update=change))
        await service.host.until_loaded()
        assert service.host.model is loaded
        assert await complete(client, "python", "a = █\n", trigger="automatic") == after
