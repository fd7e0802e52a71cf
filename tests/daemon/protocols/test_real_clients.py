"""The clients' own packages, against the real daemon and model."""

import asyncio
import configparser
import json
from pathlib import Path
from statistics import median

import ollama
import openai
import pytest

from tests.support.editor import editor
from tests.support.process import daemon
from tests.support.serving import completions_in, until

PREFIX, SUFFIX = "import pandas as pd\nimport numpy as ", "\n"
CLOTHES = ["skirt", "dress", "pen", "jacket"]


@pytest.fixture(scope="module")
def server(granite, tmp_path_factory):
    home = tmp_path_factory.mktemp("clients")
    with daemon("--model", granite, GHOSTFILL_HOME=str(home)) as running:
        running.events = home / "events"
        yield running


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_openais_package(server):
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key="any", max_retries=0)
    (model,) = (each.id for each in client.models.list())

    def complete(**fields):
        return client.completions.create(model=model, temperature=0, **fields)

    assert complete(prompt=PREFIX, suffix=SUFFIX).choices[0].text.split()[0] == "np"
    counting = {"prompt": "One, two, three,", "max_tokens": 4}
    whole = complete(**counting, logprobs=1).choices[0]
    assert whole.text.startswith(" four")
    assert "".join(whole.logprobs.tokens) == whole.text
    assert "".join(each.choices[0].text for each in complete(**counting, stream=True)) == whole.text
    biased = complete(**counting, logit_bias={"0": 100}, stream=True)
    assert "".join(each.choices[0].text for each in biased) == "!!!!"
    assert (
        complete(prompt="I write with a ", extra_body={"choices": CLOTHES}).choices[0].text
        in CLOTHES
    )
    with pytest.raises(openai.BadRequestError, match="token ids"):
        complete(**counting, logit_bias={"999999": 1})

    messages = [{"role": "user", "content": "What is the capital of France?"}]
    chat = {"model": model, "messages": messages, "temperature": 0}
    reply = client.chat.completions.create(**chat).choices[0]
    assert ("Paris" in reply.message.content, reply.finish_reason) == (True, "stop")
    parts = client.chat.completions.create(**chat, stream=True)
    assert "".join(each.choices[0].delta.content or "" for each in parts) == reply.message.content
    city = {"properties": {"city": {"type": "string"}}, "required": ["city"], "type": "object"}
    wanted = {"type": "json_schema", "json_schema": {"name": "city", "schema": city}}
    shaped = client.chat.completions.create(**chat, response_format=wanted, max_tokens=40)
    assert json.loads(shaped.choices[0].message.content)["city"] == "Paris"


def test_ollamas_package(server):
    client = ollama.Client(server.url)
    (listed,) = client.list().models
    assert "insert" in client.show(listed.model).capabilities
    whole = client.generate(listed.model, PREFIX, SUFFIX)
    assert whole.response.split()[0] == "np"
    parts = client.generate(listed.model, PREFIX, SUFFIX, stream=True)
    assert "".join(each.response for each in parts) == whole.response
    with pytest.raises(ollama.ResponseError, match="temperature"):
        client.generate(listed.model, PREFIX, options={"temperature": 9})


async def test_tabby_agent(server, tmp_path, installed):
    config = tmp_path / ".tabby-client/agent/config.toml"
    config.parent.mkdir(parents=True)
    config.write_text(
        f'[server]\nendpoint = "{server.url}"\n[anonymousUsageTracking]\ndisable = true\n'
        f"[completion]\ntimeout = 60000\n"
    )
    command = (installed("node"), installed("tabby-agent"), "--lsp", "--stdio")
    # It leaves a file of its logger in the folder that it runs in.
    async with editor({}, command=command, cwd=tmp_path, HOME=str(tmp_path)) as client:
        client.open("python", "import pandas as pd\nimport matplotlib.█\n")
        for _ in range(100):
            # It answers with nothing until its first health check is back.
            reply = await client.request("textDocument/completion", client.place())
            if items := (reply.get("result") or {}).get("items"):
                break
            await asyncio.sleep(0.1)
    assert "pyplot as plt" in items[0]["textEdit"]["newText"]
    await until(lambda: "tabby" in [each["protocol"] for each in completions_in(server.events)])


def as_llama_vim(above, typed, below):
    window = {"input_prefix": "".join(above[-256:]), "input_suffix": "".join(below[:65])}
    return "/infill", window | {"prompt": typed if typed.strip() else "", "n_predict": 128}


def as_continue(above, typed, below):
    prefix, suffix = "".join(above[-30:]) + typed, "".join(below[:20])
    prompt = f"<fim_prefix># main.py\n{prefix}<fim_suffix>{suffix}<fim_middle>"
    return "/v1/completions", {"prompt": prompt, "temperature": 0.01, "max_tokens": 4096}


@pytest.mark.parametrize(
    ("shape", "module"), [(as_llama_vim, json.decoder), (as_continue, configparser)]
)
async def test_a_key_evaluates_a_few_prompt_tokens(server, shape, module):
    lines = Path(module.__file__).read_text().splitlines(keepends=True)
    at = next(n for n in range(300, len(lines)) if "self." in lines[n] and " = " in lines[n])
    line, before = lines[at].rstrip(), len(completions_in(server.events))
    keys = range(len(line) - len(line.lstrip()), len(line))
    for size in keys:
        server.call(*shape(lines[:at], line[:size], ["\n", *lines[at + 1 :]]))
    await until(lambda: len(completions_in(server.events)) == before + len(keys))
    tokens = [each["tokens"] for each in completions_in(server.events)[before:]]
    assert tokens[0]["prompt"] - tokens[0]["reused"] > 40
    assert median(each["prompt"] - each["reused"] for each in tokens) <= 6
    assert median(each["evaluated"] for each in tokens) <= 6
