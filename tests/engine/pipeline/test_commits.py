from ghostfill.engine.pipeline.pipeline import Pipeline
from tests.support.model import ScriptedModel
from tests.support.requests import gap_request


async def test_each_verified_line_is_committed_and_never_taken_back():
    model = ScriptedModel("def f(a):\n    b = 1\n    if a:\n        g()\n    h(")
    generator, commits = await model.generator(), []
    request = gap_request("", "def f(a):\n    ", "\n", "python", commits_lines=True)
    completion = await Pipeline(generator).complete(request, on_commit=commits.append)
    await generator.close()
    assert commits == ["b = 1", "\n    if a:\n        g()"]
    assert completion.text.startswith("".join(commits))
