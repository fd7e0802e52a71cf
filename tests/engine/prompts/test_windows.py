"""Each document has prompt windows of its own."""

from tests.support.model import ScriptedModel
from tests.support.serving import body, serving
from tests.support.wire import logged, post


async def test_a_file_that_starts_like_another_gets_its_own_path_and_snippets(
    no_idle_work, tmp_path
):
    async with serving(ScriptedModel(), tmp_path) as client:
        for name in ("first", "second"):
            wanted = body("python", "import os\nx = █\n", f"{name}.py", trigger="automatic")
            wanted["segments"]["declarations"] = [{"filepath": "u.py", "body": f"for_{name} = 1"}]
            await post(client, "/v1/completions", **wanted)
        prompt = (await logged(client, 2))[1]["prompt"]
    assert ("for_second" in prompt, "second.py" in prompt, "first" in prompt) == (True, True, False)


async def test_a_snippet_that_the_window_shows_is_left_out(tmp_path):
    marked = "def f():\n    above = 1\n\n    g(above)\n    x = █\n    below = 2\n    g(below)\n"
    texts = ("above = 1\ng(above)", "below = 2\ng(below)", "elsewhere = 3")
    wanted = body("python", marked, "m.py")
    wanted["segments"]["declarations"] = [{"filepath": "m.py", "body": each} for each in texts]
    async with serving(ScriptedModel(), tmp_path) as client:
        await post(client, "/v1/completions", **wanted)
        prompt = (await logged(client))[0]["prompt"]
    assert [prompt.count(each) for each in ("above = 1", "below = 2", "elsewhere")] == [1, 1, 1]
