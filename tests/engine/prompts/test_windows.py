"""Each document has prompt windows of its own."""

from tests.support.model import ScriptedModel
from tests.support.serving import body, serving
from tests.support.wire import logged, post


async def test_a_file_that_starts_like_another_gets_its_own_path_and_snippets(tmp_path):
    async with serving(ScriptedModel(), tmp_path) as client:
        for name in ("first", "second"):
            wanted = body("python", "import os\nx = █\n", f"{name}.py", trigger="automatic")
            wanted["segments"]["declarations"] = [{"filepath": "u.py", "body": f"for_{name} = 1"}]
            await post(client, "/v1/completions", **wanted)
        prompt = (await logged(client, 2))[1]["prompt"]
    assert ("for_second" in prompt, "second.py" in prompt, "first" in prompt) == (True, True, False)
