"""Ghost text knows what the user has just changed."""

import pytest

CALLS = "a = fetch(first)\nb = fetch(second)\nc = fetch(third)\n"


async def test_what_was_just_deleted_is_not_offered_back(client, model):
    model.wishes = ["x = total\n", "x = count\n"]
    client.open("python", "x = █\n")
    assert await client.suggestions() == ["total"]
    client.open("python", "x = total\n█", "file:///other")
    client.replace("total", "")
    assert await client.suggestions() == []
    assert (await client.suggestions(invoked=True))[0] == "count"


async def test_text_that_is_deleted_again_gets_what_replaced_it_before(client, model):
    model.wishes = ["a = load(first)\nb = fetch(second)\n"]
    client.open("python", CALLS + "█")
    client.replace("fetch", "load")
    client.replace("fetch", "")
    assert await client.suggestions() == ["load"]
    client.insert("l")
    assert await client.suggestions() == ["oad"]


@pytest.mark.parametrize(
    ("language", "above", "old", "new", "typed", "model_says"),
    [
        ("python", "a = True\nb = True\n", "True", "False", "while ", "True: pass"),
        ("python", "a = name\nb = name\n", "name", "label", "c = ", "os.name, 'your name'"),
        ("javascript", "let a = 1;\nlet b = 2;\n", "let", "const", "", "let c;"),
    ],
)
@pytest.mark.parametrize("invoked", [False, True])
async def test_the_models_text_is_not_rewritten_after_a_repeated_change(
    client, model, language, above, old, new, typed, model_says, invoked
):
    client.open(language, f"{above}{typed}█\n")
    for _ in range(2):
        client.replace(old, new)
    client.cursor = len(client.text) - 1
    model.wishes = [f"{client.text[:-1]}{model_says}\n"]
    assert (await client.suggestions(invoked=invoked))[0] == model_says
