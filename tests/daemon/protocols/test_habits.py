"""Requests that real clients send, although no protocol's document describes them."""

import re
from pathlib import Path

import pytest
from yarl import URL

from ghostfill.daemon.config.settings import Settings
from tests.support.wire import logged, post, text

PASTED = "// Path: {}\n// NAME=swordfish\n"


async def test_an_empty_suffix_means_code_unless_the_prompt_is_a_sentence(client, model):
    model.wishes = ["total = price * count"]
    asked = {"prompt": "total = price * ", "suffix": "", "stream": False}
    assert (await post(client, "/api/generate", **asked))["response"] == "count"
    await post(client, "/api/generate", **asked | {"prompt": "Why is the sky blue?"})
    assert [each["trigger"] for each in await logged(client, 2)] == ["invoked", None]


async def test_options_are_read_from_parameters_too(client):
    parameters = {"max_new_tokens": 7, "temperature": 0.5, "do_sample": True}
    await text(client, prompt="Hello", parameters=parameters, temperature=0.25)
    (record,) = await logged(client)
    assert (record["max_tokens"], record["temperature"]) == (7, 0.25)


async def test_the_base_address_may_lack_v1(client, model):
    model.wishes = ["a = 1"]
    reply = await post(client, "/completions", prompt="a = ", suffix="\n")
    assert reply["choices"][0]["text"] == "1"
    assert (await (await client.get("/models")).json())["data"][0]["id"] == "scripted"


async def test_the_documented_endpoint_of_llama_vscode_answers(client):
    docs = (Path(__file__).parents[3] / "docs/clients.md").read_text()
    url = URL(re.search(r"`llama-vscode.endpoint` to `(.+?)`", docs)[1] + "/infill")
    assert url.port == Settings().port
    await post(client, url.path, input_prefix="", input_suffix="", prompt="a = ")


@pytest.mark.parametrize("path", [".env", "my app/.env.local", "id_rsa", "~/.aws/credentials"])
async def test_a_secret_file_that_is_pasted_into_a_prompt_is_dropped(client, model, path):
    own = "// Path: a.js\nlet a = "
    for prefix in (PASTED.format(path) + own, PASTED.format(path)):
        await text(client, prompt=f"<fim_prefix>{prefix}<fim_suffix>\n<fim_middle>")
    beside, alone = await logged(client, 2)
    assert (beside["segments"]["prefix"], alone["silence"]) == ("let a = ", "secret_file")
    assert "swordfish" not in f"{model.answered} {beside} {alone}"
