"""A real Ollama as the upstream."""

import ast
import asyncio
import os
import subprocess
import urllib.error
from contextlib import suppress

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.daemon.cli.test_commands import BUBBLE_SORT
from tests.editors.cases import wait_for
from tests.support.ports import unused_port
from tests.support.process import call, daemon, run
from tests.support.serving import completions_in, serving

MEAN = "def mean(values):\n    return sum(█)\n"


@pytest.fixture(scope="module")
def ollama(installed, granite, tmp_path_factory):
    folder, program = tmp_path_factory.mktemp("ollama"), installed("ollama")
    url = f"http://127.0.0.1:{unused_port()}"
    own = {"HOME": str(folder), "OLLAMA_MODELS": str(folder), "OLLAMA_HOST": url}
    quiet = {"env": os.environ | own | {"OLLAMA_NO_CLOUD": "1"}, "stderr": subprocess.DEVNULL}
    (folder / "Modelfile").write_text(f"FROM {granite}\nPARAMETER num_thread 1\n")

    def is_ready():
        with suppress(OSError):
            return bool(call(f"{url}/api/version"))

    with subprocess.Popen([program, "serve"], stdout=subprocess.DEVNULL, **quiet) as process:
        try:
            wait_for(is_ready, True)
            subprocess.run([program, "create", "coder"], cwd=folder, check=True, **quiet)
            yield url
        finally:
            process.terminate()


def test_it_needs_only_its_address_and_gets_the_constraint_healing_and_the_gate(ollama, home):
    with daemon("--upstream", ollama, GHOSTFILL_LOG_CODE="true") as ours:
        assert ours.complete("python", MEAN) == "values) / len(values"
        sort = ours.complete("python", BUBBLE_SORT)
        healed = ours.complete("python", "import pandas as pd\nimport nu█\n", trigger="automatic")
        unsure = ours.complete("python", 'x = "█"\n', trigger="automatic")
        assert ours.complete("python", "days = [1, 2, █, 4, 5]\n", trigger="automatic") == "3"
    module = ast.parse(BUBBLE_SORT.replace("█", sort))
    assert sum(isinstance(each, ast.FunctionDef) for each in module.body) == 2
    assert (healed, unsure) == ("mpy as np", "")
    assert completions_in(home / "events")[3]["stop"] == "unsure"


async def test_it_is_never_asked_to_stream_since_a_dropped_stream_can_hang_it(ollama, tmp_path):
    generations = []

    async def relay(request):
        body = await request.json() if request.can_read_body else None
        if request.path == "/api/generate" and "prompt" in body:
            generations.append(body)
        try:
            return web.json_response(await asyncio.to_thread(call, ollama + request.path, body))
        except urllib.error.HTTPError as error:
            return web.Response(status=error.code)

    asked = {"prompt": "1, 2, 3, 4,", "max_tokens": 15, "temperature": 0}
    async with (
        RawTestServer(relay) as server,
        serving(None, tmp_path, upstream=str(server.make_url("/"))) as client,
    ):
        reply = await (await client.post("/v1/completions", json=asked)).json()
    assert reply["choices"][0]["text"] == " 5, 6, 7, 8, 9,"
    assert (reply["choices"][0]["finish_reason"], reply["usage"]["prompt_tokens"]) == ("length", 11)
    assert {each["stream"] for each in generations} == {False}


def test_text_chat_and_schemas_pass_and_what_it_lacks_is_named(ollama):
    schema = {"type": "json_schema", "json_schema": {"name": "a", "schema": {"const": 7}}}
    chat = {"messages": [{"role": "user", "content": "Hi"}]}
    with daemon("--upstream", ollama, GHOSTFILL_UPSTREAM_MODEL="coder") as ours:
        plain = {"prompt": "import numpy as", "max_tokens": 1, "temperature": 0}
        assert ours.call("/v1/completions", plain)["choices"][0]["text"] == " np"
        (reply,) = ours.call("/v1/chat/completions", chat | {"response_format": schema})["choices"]
        assert reply["message"]["content"].strip() == "7"
        with pytest.raises(urllib.error.HTTPError) as refused:
            ours.call("/v1/chat/completions", chat | {"choices": ["Yes", "No"]})
    assert b"Ollama takes a JSON schema" in refused.value.read()


def test_the_doctor_notices_it(ollama):
    said = run("doctor", OLLAMA_HOST=ollama.removeprefix("http://"), GHOSTFILL_PORT="0").stdout
    assert f'is running. To use its models, set upstream = "{ollama}"' in said


@pytest.mark.parametrize(
    ("version", "models", "told"),
    [
        ("0.12.10", [{"name": "coder:latest"}], "Update it to 0.12.11"),
        ("0.24.0", [{"name": "big:cloud", "remote_host": "https://example.org"}], "no local model"),
    ],
)
async def test_an_old_one_and_its_cloud_models_are_refused(tmp_path, version, models, told):
    listing = [{"id": each["name"], "owned_by": "library"} for each in models]
    replies = {"/v1/models": {"data": listing}, "/api/tags": {"models": models}}
    replies["/api/version"] = {"version": version}

    async def answer(request):
        return web.json_response(replies[request.path])

    async with (
        RawTestServer(answer) as server,
        serving(None, tmp_path, upstream=str(server.make_url("/")), fim_format="qwen") as client,
    ):
        assert told in client.service.status.problem
