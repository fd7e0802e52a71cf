"""A change to a setting of the policy applies to the next request, on the same loaded model."""

import pytest

from ghostfill.engine.core.completion import Completion
from tests.support.model import ScriptedModel
from tests.support.serving import complete, serving


@pytest.mark.parametrize(
    ("change", "wishes", "before", "after"),
    [
        ({"min_confidence": 0.9}, [("a = 1000", 3), ("a = 2000", 2)], "1000", ""),
        ({"constraint": False}, ["a = 1]", "a = 1"], "1", "1]"),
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


async def test_low_power_needs_no_reload_and_ends_the_work_in_pauses(tmp_path):
    model = ScriptedModel("a = 1\nb = 2\nc = 3")
    async with serving(model, tmp_path) as client:
        service, loaded, prefetched = client.service, client.service.host.model, []

        async def prefetch(request, _gap):
            prefetched.append(request.prefix)
            return Completion()

        loaded.generator.prefetch = prefetch
        await complete(client, "python", "a = █\n", trigger="automatic")
        service.reconfigure(service.settings.model_copy(update={"low_power": True}))
        await complete(client, "python", "a = 1\nb = █\n", trigger="automatic")
        assert (service.host.model, prefetched) == (loaded, ["a = "])
