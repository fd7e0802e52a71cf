"""Past a limit the refusal is clear, and the next request works."""

import asyncio
import gzip
import json
import urllib.error
import urllib.request

import psutil
import pytest

from ghostfill.daemon.config import limits
from ghostfill.daemon.link.runtime import RuntimeFiles
from tests.support.model import Gate, ScriptedModel
from tests.support.process import DIRECT, daemon
from tests.support.serving import body, complete, completions_in, serving, until
from tests.support.wire import refusal

MIB = 2**20
NESTED = {"type": "array"}
for _ in range(90):
    NESTED = {"type": "array", "items": NESTED, "minItems": 1000}
TOO_MUCH = {
    "body": (b" " * (17 * MIB), 413, "16 MiB"),
    "depth": (b'{"prompt": ' + b"[" * 100_000, 400, "recursion limit"),
    "values": (b'{"prompt": [' + b"[]," * 5_000_000 + b"[]]}", 413, "JSON values"),
    "prompt": ({"prompt": "A" * 10**7}, 400, "context of 4096"),
    "run": ({"prompt": " " * 130_000 + "A" * 1000, "max_tokens": 0}, 200, ""),
    "n": ({"prompt": "a", "n": 10**9}, 400, "n: "),
    "tokens": ({"prompt": "a", "max_tokens": 10**30}, 400, "max_tokens"),
    "stops": ({"prompt": "a", "stop": ["b"] * 10_000}, 400, "stop"),
    "grammar": ({"prompt": "a", "grammar": "a" * 10**6}, 400, "grammar"),
    "grammar depth": ({"prompt": "a", "grammar": "root ::= " + "(" * 60_000}, 400, "cannot be"),
    "grammar count": ({"prompt": "a", "grammar": 'root ::= ("a"{999999}){999999}', "max_tokens": 1}, 400, "cannot be"),
    "schema": ({"prompt": "a", "json_schema": NESTED, "max_tokens": 1}, 200, ""),
    # Huge text in a gap.
    "long line": (body("javascript", "const b='" + "A" * 200_000 + "█'"), 200, ""),
    "bundle": (body("javascript", "f(a,[b]);" * 600_000 + "█"), 200, ""),
    "blank lines": (body("python", "\n" * 50_000 + "█" + "\n" * 50_000, max_tokens=2), 200, ""),
    "brackets": (body("python", "([{\n" * 200_000 + "█", max_tokens=2), 200, ""),
}  # fmt: skip


@pytest.fixture(scope="module")
def capped(granite, tmp_path_factory):
    """The real daemon, which dies if it takes much more memory or processor time."""
    home = str(tmp_path_factory.mktemp("capped"))
    with daemon("--model", granite, GHOSTFILL_HOME=home, GHOSTFILL_SELF_CHECK="0") as server:
        server.call("/v1/completions", {"prompt": "a", "choices": ["b"]})
        process = psutil.Process(server.process.pid)
        if psutil.LINUX:
            process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + 700 * MIB,) * 2)
            process.rlimit(psutil.RLIMIT_CPU, (300, 300))
        yield server


def send(server, content, **headers):
    request = urllib.request.Request(f"{server.url}/v1/completions", content, headers)
    try:
        with DIRECT.open(request, timeout=120) as reply:
            return reply.status, reply.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_answered_within_a_cap_on_memory_and_time(capped, name):
    content, status, cause = TOO_MUCH[name]
    found, reply = send(
        capped, content if isinstance(content, bytes) else json.dumps(content).encode()
    )
    assert (found, cause in reply) == (status, True), reply
    assert (
        capped.complete("python", "import pandas as pd\nimport numpy as █\n", max_tokens=1) == "np"
    )


def test_a_body_that_only_unpacks_to_too_much_is_refused(capped):
    assert (
        send(capped, gzip.compress(b" " * 400 * MIB, 1), **{"Content-Encoding": "gzip"})[0] == 413
    )


async def test_overload_drops_superseded_requests_and_then_answers_429_or_503(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(limits, "REQUESTS_OF_ONE_CALLER", 3)
    monkeypatch.setattr(limits, "REQUESTS", 4)
    model, waiting = ScriptedModel(), []
    gate = Gate(model)

    async def start(number, path=None, user="a"):
        waiting.append(asyncio.create_task(complete(client, "go", f"{number}█", path, user=user)))
        await until(lambda: len(client.service._running) == len(waiting) and gate.reached.is_set())

    async with serving(model, tmp_path) as client:
        for number in range(6):
            await start(number, "typed.go")
        await start(6)
        await start(7)
        assert "3 of your" in await refusal(
            client, "/v1/completions", 429, **body("go", "█", user="a")
        )
        await start(8, user="b")
        assert "4 requests" in await refusal(
            client, "/infill", 503, input_prefix="", input_suffix=""
        )
        gate.open()
        await asyncio.gather(*waiting)
        await complete(client, "go", "█", user="a")
    silences = [each["silence"] for each in completions_in(tmp_path)]
    assert (silences[:2], silences.count("superseded")) == (["too_many_requests", "overloaded"], 5)


async def test_a_completion_that_takes_too_long_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "COMPLETION_S", 0)
    model = ScriptedModel("Say: " + "0123456789" * 100)
    async with serving(model, tmp_path) as client:
        assert "took over" in await refusal(
            client, "/v1/completions", 504, prompt="Say: ", max_tokens=900
        )


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(limits, "STALL_S", 1.0)


async def connect(start=b""):
    host, port = RuntimeFiles().read().url.removeprefix("http://").split(":")
    reader, writer = await asyncio.open_connection(host, port)
    writer.write(start)
    return reader, writer


async def test_a_client_that_stalls_is_let_go(impatient, service, caplog):
    head = b"POST /v1/completions HTTP/1.1\r\nHost: localhost\r\n"
    in_head, in_body = await connect(head), await connect(head + b"Content-Length: 9\r\n\r\n{")
    async with asyncio.timeout(60):
        assert await in_head[0].read() == b""
        assert b" 408 " in await in_body[0].readline()


async def test_connections_past_the_limit_get_503(service, monkeypatch):
    monkeypatch.setattr(limits, "CONNECTIONS", 2)
    ask, held = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n", []
    for status in (b" 200 ", b" 200 ", b" 503 "):
        held.append(await connect(ask))
        assert status in await held[-1][0].readline()
