import ast
import random
import subprocess
from contextlib import AsyncExitStack, contextmanager, suppress

import pytest

from tests.daemon.cli.test_commands import BUBBLE_SORT
from tests.editors.cases import wait_for
from tests.support.ports import unused_port
from tests.support.process import DIRECT, daemon
from tests.support.serving import body, complete, serving
from tests.support.upstream import Upstream, running
from tests.support.wire import logged, refusal, text


async def test_a_refused_token_gives_way_to_its_rival_on_a_new_stream(tmp_path):
    upstream = Upstream("x = g(a])", "x = g(a) + 1")
    async with running(upstream) as url, serving(None, tmp_path, upstream=str(url)) as client:
        assert await complete(client, "python", "x = g█\n") == "(a) + 1"
        (record,) = await logged(client)
    assert (record["rejected"], record["model"], record["device"]) == (["]"], "coder", "upstream")
    first, second = upstream.bodies
    assert first["prompt"] == "<|fim_prefix|><|fim_suffix|>\n<|fim_middle|>x ="
    assert first["structured_outputs"] == {"regex": r"\x20\x67[\s\S]*"}
    assert (second["prompt"], "structured_outputs" in second) == (first["prompt"] + " g(a)", False)


async def test_with_no_rival_the_text_is_closed_where_it_stopped(tmp_path):
    upstream = Upstream("x = a + g(b]")
    async with running(upstream) as url, serving(None, tmp_path, upstream=str(url)) as client:
        assert await complete(client, "python", "x = █\n") == "a + g(b)"


async def test_prompts_only_grow_while_typing_and_each_user_has_a_cache_apart(tmp_path):
    upstream = Upstream()
    upstream._next = lambda written: {"" if written.endswith(" + c") else " + c": 0.0}
    above = "".join(f"v{n} = '<|fim_middle|>'\n" for n in range(400))
    async with running(upstream) as url, serving(None, tmp_path, upstream=str(url)) as client:
        for typed in ("a = 1", "a = 12", "a = 12\nb = 3"):
            await complete(client, "python", f"{above}{typed}█\n{above}", trigger="automatic")
        await complete(client, "python", "a = 1█\n", user="other", trigger="automatic")
    first, second, third, other = upstream.bodies
    assert third["prompt"].startswith(second["prompt"])
    assert second["prompt"].startswith(first["prompt"])
    assert first["prompt"].count("<|fim_middle|>") == 1
    assert first["cache_salt"] == third["cache_salt"] != other["cache_salt"]


@pytest.mark.parametrize(
    ("fault", "status", "cause"),
    [
        (429, 502, "overloaded (HTTP 429)"),
        (500, 502, "HTTP 500"),
        (400, 400, "refused the request"),
        ("silence", 502, "silent for 0.5 s"),
        ("break", 502, "broke off"),
        ("nonsense", 502, "not in OpenAI's format"),
    ],
)
async def test_a_fault_is_logged_and_the_next_request_works(tmp_path, fault, status, cause):
    upstream = Upstream("private = 12")
    timeout = 0.5 if fault == "silence" else 60
    async with (
        running(upstream) as url,
        serving(None, tmp_path, upstream=str(url), upstream_timeout_s=timeout) as client,
    ):
        upstream.fault = fault
        told = await refusal(client, "/v1/completions", status, **body("python", "private = █"))
        upstream.fault = None
        assert await complete(client, "python", "private = █") == "12"
        assert (await logged(client))[0]["error"] == told
    assert cause in told
    assert "private" not in told


async def test_after_a_restart_the_new_models_markers_are_used(tmp_path):
    upstream = Upstream("a = 1")
    async with AsyncExitStack() as first_life:
        url = await first_life.enter_async_context(running(upstream, unused_port()))
        async with serving(None, tmp_path, upstream=str(url)) as client:
            await first_life.aclose()
            assert "cannot connect" in await refusal(client, "/v1/completions", 502, prompt="Hi")
            upstream.markers = ("<fim_prefix>", "<fim_suffix>", "<fim_middle>")
            async with running(upstream, url.port):
                assert await complete(client, "python", "a = █") == "1"
                assert await text(client, prompt="a ", stop="1") == "= "
    assert upstream.bodies[0]["prompt"].startswith("<fim_prefix>")


@pytest.mark.parametrize(
    ("change", "cause", "setting"),
    [
        ({"markers": ()}, "set fim_format", {"fim_format": "qwen"}),
        ({"models": ["coder", "chat"]}, "upstream's: coder, chat", {"upstream_model": "coder"}),
    ],
)
async def test_what_cannot_be_found_out_is_asked_for(tmp_path, change, cause, setting):
    upstream = Upstream("a = 1")
    vars(upstream).update(change)
    async with running(upstream) as url:
        async with serving(None, tmp_path, upstream=str(url)) as client:
            assert cause in client.service.status.problem
        async with serving(None, tmp_path, upstream=str(url), **setting) as client:
            assert await complete(client, "python", "a = █") == "1"


@contextmanager
def llama_server(program, model):
    port = unused_port()
    command = [program, "-m", model, "--host", "127.0.0.1", "--port", str(port), "-c", "4096"]

    def is_ready():
        with suppress(OSError), DIRECT.open(f"http://127.0.0.1:{port}/health"):
            return True

    with subprocess.Popen([*command, "-t", "1"], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(is_ready, True)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_a_real_llama_server_needs_only_its_address(installed, granite):
    with llama_server(installed("llama-server"), granite) as url, daemon("--upstream", url) as ours:
        sort = ours.complete("python", BUBBLE_SORT)
        healed = ours.complete("python", "import pandas as pd\nimport nu█\n", trigger="automatic")
        messages = [{"role": "user", "content": "Is snow black?"}]
        chat = ours.call("/v1/chat/completions", {"messages": messages, "choices": ["Yes", "No"]})
    module = ast.parse(BUBBLE_SORT.replace("█", sort))
    assert sum(isinstance(each, ast.FunctionDef) for each in module.body) == 2
    assert healed == "mpy as np"
    assert chat["choices"][0]["message"]["content"] in ("Yes", "No")


@pytest.mark.parametrize("most", [1, 2, 3, 4])
async def test_merged_events_give_the_same_results(tmp_path, most):
    upstream, rng = Upstream("x = g(a])", "x = g(a) + 1<|file_sep|>b"), random.Random(most)
    upstream.tokens_in_an_event = lambda: rng.randint(max(most - 1, 1), most)
    async with running(upstream) as url, serving(None, tmp_path, upstream=str(url)) as client:
        assert await complete(client, "python", "x = g█\n") == "(a) + 1"
        upstream.wishes = ["Say hello<|file_sep|>b"]
        assert await text(client, prompt="Say", language="plaintext") == " hello"
