"""What a prompt holds, and what may change it."""

import pytest

from tests.support.editor import editor
from tests.support.serving import ask, body, completions_in, serving, until


async def test_enter_inside_braces_only_adds_to_the_prompt(client_and_prompts):
    client, prompts = client_and_prompts
    client.open("javascript", "go();\nif (ready) {█}\nstop();\n")
    await client.items()
    client.insert("\n  ", closer="\n")
    await client.items()
    before, after = await until(lambda: prompts()[1:] and prompts())
    assert after == before + "\n  "


@pytest.fixture
async def client_and_prompts(service, home):
    async with editor() as client:
        yield client, lambda: [each["prompt"] for each in completions_in(home / "events")]


def test_the_last_space_of_an_indentation_may_join_the_next_word():
    wishes = [("return total", 0.9), ("    return 0", 0.1)]
    outcome = ask("python", "def f():\n    █\n", model_says=wishes, trigger="automatic")
    assert outcome.record["generated"] == "return total"


@pytest.mark.parametrize(
    ("path", "heading"),
    [("/home/me/shop/m.py", "m.py"), ("C:\\Users\\me\\m.py", "m.py"), ("src/m.py", "src/m.py")],
)
async def test_no_absolute_path_reaches_the_prompt(model, tmp_path, path, heading):
    wanted = body("python", "a = █", path)
    wanted["segments"]["declarations"] = [{"filepath": "u.py", "body": "def g():"}]
    async with serving(model, tmp_path) as client:
        await client.post("/v1/completions", json=wanted)
    assert f"<|file_sep|>{heading}\n" in completions_in(tmp_path)[0]["prompt"]


@pytest.mark.usefixtures("whole_log")
async def test_one_workspace_in_two_places_gives_the_same_prompt(service, home, tmp_path):
    for root in (tmp_path / "one", tmp_path / "other"):
        (root / "app").mkdir(parents=True)
        (root / "app/shop.py").write_text("def tax(price): ...\n")
        async with editor(root=root) as client:
            client.open(
                "python", "from shop import tax\nx = tax(█)\n", (root / "app/m.py").as_uri()
            )
            path = str(root / "app/m.py")
            while not any(e["segments"]["filepath"] == path and e["context"] for e in logged(home)):
                await client.items(invoked=True)
    prompts = {each["prompt"] for each in logged(home) if each["context"]}
    assert len(prompts) == 1
    assert "<|file_sep|>app/m.py\n" in prompts.pop()


def logged(home):
    return completions_in(home / "events")
