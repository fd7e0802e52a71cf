"""Requests shaped as each editor plug-in shapes its own."""

import json
from statistics import median

import pytest

from tests.support.serving import body
from tests.support.wire import events, logged, post, refusal

P, S = "import os\n\ndef mean(xs):\n    return sum(", ")\n"
QWEN = f"<|fim_prefix|>{P}<|fim_suffix|>{S}<|fim_middle|>"
STOPS = ["<|endoftext|>", "<|fim_pad|>", "/src/", "#- coding: utf-8", "```", *"!?@$%^&"]
LLAMA_VIM = {
    "id_slot": 0,
    "model": "",
    "n_predict": 128,
    "stop": [],
    "top_k": 40,
    "top_p": 0.9,
    "samplers": ["top_k", "top_p", "infill"],
    "stream": False,
    "cache_prompt": True,
    "t_max_prompt_ms": 500,
    "t_max_predict_ms": 250,
    "input_extra": [{"text": "def other(): ...\n", "filename": "o.py", "time": [1, 2]}],
    "response_fields": ["content", "timings/prompt_n", "truncated", "tokens_cached"],
}
OPTIONS = {"temperature": 0.2, "num_predict": 512}


def choice(event):
    return event["choices"][0]["text"]


def field(name):
    return lambda event: event[name]


@pytest.fixture(autouse=True)
def _wants_a_doubled_bracket(model):
    model.wishes = [P + "xs]))", (P + "xs)", 0.9)]


@pytest.mark.parametrize(
    ("route", "fields", "read"),
    [
        ("/v1/completions", {"prompt": QWEN, "temperature": 0.01, "max_tokens": 4096, "stop": STOPS}, choice),
        ("/completion", {"prompt": QWEN, "n_predict": 4096, "stop": STOPS}, field("content")),
        ("/api/generate", {"prompt": QWEN, "raw": True, "keep_alive": 1800}, field("response")),
        ("/api/generate", {"prompt": P, "suffix": S, "options": {"num_ctx": 8192}}, field("response")),
        ("/v1/completions", {"prompt": f"# language: python\n{P}", "suffix": S}, choice),
        ("/v1/completions", {"prompt": f"<PRE> {P} <SUF> {S} <MID>", "max_tokens": 512}, choice),
        ("/api/generate", {"prompt": QWEN, "keep_alive": "5m", "options": OPTIONS}, field("response")),
    ],
    ids=["continue", "continue-llama", "continue-raw", "continue-ollama", "minuet", "twinny", "twinny-ollama"],
)  # fmt: skip
async def test_a_streaming_plugin_gets_a_balanced_insertion(client, route, fields, read):
    assert "".join(map(read, await events(client, route, model="x", **fields))) == "xs"
    assert (await logged(client))[0]["constraint"] == "full"


async def test_zed_gets_one_body_from_either_provider(client):
    assert choice(await post(client, "/v1/completions", model="x", prompt=QWEN, stop=STOPS)) == "xs"
    fields = {"prompt": QWEN, "raw": True, "stream": False, "options": OPTIONS | {"stop": STOPS}}
    reply = await post(client, "/api/generate", model="x", **fields)
    assert (reply["response"], reply["done"], reply["created_at"][-1]) == ("xs", True, "Z")


async def test_twinny_finds_one_data_mark_on_a_line(client, model):
    model.wishes = ["a = {data: 1}"]
    fields = {"prompt": "a = ", "suffix": "\n", "stream": True}
    first = await (await client.post("/v1/completions", json=fields)).content.readline()
    _, event = first.split(b"data:")
    assert choice(json.loads(event)) == "{data: 1}"


async def test_llama_vim_gets_compact_json_with_flat_timings(client, model):
    model.wishes = [f"o.py\ndef other(): ...\n\n{P}xs)"]
    above, _, line = P.rpartition("\n")
    fields = LLAMA_VIM | {"input_prefix": above + "\n", "prompt": line, "input_suffix": S}
    reply = await client.post("/infill", json=fields, headers={"Authorization": "Bearer"})
    assert (await reply.text()).startswith('{"content":"xs","timings/prompt_n":')
    assert (await logged(client))[0]["trigger"] == "automatic"


async def test_llama_vscode_gets_its_settings_and_a_warm_up_costs_nothing(client, model):
    warm_up = {"input_prefix": "", "input_suffix": "", "n_predict": 0, "response_fields": [""]}
    assert await post(client, "/infill", **warm_up) == {}
    assert model.batches == []
    reply = await post(client, "/infill", input_prefix=P, input_suffix=S, n_cmpl=3, lora=[])
    assert (reply["content"], reply["generation_settings"]) == ("xs", {})
    assert await (await client.get("/health")).json() == {"status": "ok"}


async def test_ollamas_routes_say_that_the_model_takes_a_suffix(client):
    shown = await post(client, "/api/show", name="any")
    assert ".Suffix" in shown["template"]
    assert "insert" in shown["capabilities"]
    assert (await (await client.get("/api/tags")).json())["models"][0]["name"] == "scripted"
    assert (await post(client, "/api/generate", model="any"))["done_reason"] == "load"


async def test_each_protocol_has_its_own_shape_of_error(client):
    assert (await post(client, "/infill", 400))["error"].keys() == {"code", "message", "type"}
    openai = await post(client, "/v1/completions", 400, prompt=5)
    assert openai["error"].keys() == {"message", "type", "param", "code"}
    assert isinstance((await post(client, "/api/generate", 400, prompt=5))["error"], str)
    assert "images" in await refusal(client, "/api/generate", prompt="a", images=["AA=="])


@pytest.mark.parametrize(
    ("says", "marked", "expected"),
    [
        (["a, b);"], "g(█\n", "a, b);"),
        (["a, b);"], "g(█);\n", "a, b"),
        # Unsure after `a, `: with that much the agent would overwrite `);` for good.
        ([(f"a, {digit});", 1) for digit in range(10)], "g(█\n", ""),
    ],
)
async def test_tabby_agent_gets_the_closers_that_it_will_overwrite(
    client, model, says, marked, expected
):
    model.wishes = [("g(" + e[0], e[1]) if isinstance(e, tuple) else "g(" + e for e in says]
    agent = {"User-Agent": "Node.js/v20 tabby-agent/1.8.0"}
    reply = await client.post("/v1/completions", json=body("javascript", marked), headers=agent)
    assert choice(await reply.json()) == expected


@pytest.mark.parametrize("lines", [12, 256])
async def test_keys_stay_warm_while_the_clients_window_slides(no_idle_work, client, model, lines):
    model.wishes = []
    above = [f"value_{number} = g({number})\n" for number in range(300)]
    for line in ("total = 1", "print(a)", "b = 2"):
        for size in range(1, len(line)):
            window = {"input_prefix": "".join(above[-lines:]), "input_suffix": "\nc = 3\n"}
            await post(client, "/infill", **LLAMA_VIM, **window, prompt=line[:size])
        above.append(line + "\n")
    first, *later = (each["tokens"]["evaluated"] for each in await logged(client, 19))
    assert first > 100
    assert max(later) <= 6
    assert median(later) <= 2
