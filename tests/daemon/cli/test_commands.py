"""`ghostfill serve` and `ghostfill complete`, with the real model."""

import ast
import os
import socket

import pytest

from tests.grammars.test_brackets import FILES
from tests.support.process import daemon, run
from tests.support.serving import completions_in
from tests.support.systems import IS_WINDOWS

BUBBLE_SORT = """\
def find_max(arr):
    max_value = arr[0]
    for value in arr:
        if value > max_value:
            max_value = value
    return max_value

# sort array by bubble sort
def█

arr = [3, 4, 0, 9]
print(find_max(arr))"""


def test_the_bubble_sort_request_gives_a_second_function(granite):
    with daemon("--model", granite) as server:
        text = server.complete("python", BUBBLE_SORT)
    module = ast.parse(BUBBLE_SORT.replace("█", text))
    _, second = (each for each in module.body if isinstance(each, ast.FunctionDef))
    assert any(isinstance(each, ast.For | ast.While) for each in ast.walk(second))


@pytest.mark.usefixtures("whole_log")
def test_a_renamed_model_serves_every_language_offline(granite, tmp_path, hub, home):
    (os.link if IS_WINDOWS else os.symlink)(granite, tmp_path / "m.gguf")
    proxies = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], hub.url)
    with daemon("--model", tmp_path / "m.gguf", **proxies) as server:
        assert server.url.startswith("http://127.0.0.1:")
        texts = [server.complete(name, file.format("max(1, █)")) for name, file in FILES.items()]
    assert all(texts)
    assert hub.requests == []
    # The daemon was stopped by SIGTERM, straight after the last answer.
    assert server.process.returncode == 0
    records = completions_in(home / "events")
    assert [each["choices"][0]["text"] for each in records] == texts
    assert {each["constraint"] for each in records} == {"full"}
    assert all(each["prompt"].startswith("<|fim_prefix|>") for each in records)


def test_a_busy_port_is_named_before_the_model_is_touched(hub):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        result = run("serve", "--port", port, "--model", "acme/coder")
    assert result.returncode == 1
    assert f"Port {port} on 127.0.0.1 is already in use" in result.stderr
    assert hub.requests == []


def test_listening_beyond_loopback_needs_a_key():
    assert "Set --api-key" in run("serve", "--host", "0.0.0.0", "--model", "none.gguf").stderr


@pytest.mark.parametrize(
    ("size", "cause"),
    [(None, "does not exist"), (0, "not a GGUF file"), (5_000_000, "corrupt or incomplete")],
)
def test_a_bad_model_is_told_its_fault(granite, tmp_path, size, cause):
    model = tmp_path / "bad.gguf"
    if size is not None:
        with granite.open("rb") as whole:
            model.write_bytes(whole.read(size))
    result = run("serve", "--port", "0", "--model", model)
    assert result.returncode == 1
    assert cause in result.stderr
    assert str(model) in result.stderr
    assert "Traceback" not in result.stderr


def test_complete_prints_only_the_insertion(granite, tmp_path, home):
    (tmp_path / "a.py").write_text("import numpy as \nimport pandas as pd\n")
    place = f"{tmp_path}/a.py:1:17"
    assert run("complete", "--model", granite, "--trigger", "automatic", place).stdout == "np"
    assert completions_in(home / "events")[0]["protocol"] == "cli"


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("a.py", "Expected FILE:LINE:COLUMN"),
        ("b.py:1:1", "Cannot read"),
        ("a.py:3:1", "has no line 3"),
        ("a.py:1:7", "columns run from 1 to 6"),
    ],
)
def test_a_bad_place_is_told_its_fault(tmp_path, place, cause):
    (tmp_path / "a.py").write_text("é = 🦊\n")
    assert cause in run("complete", f"{tmp_path}/{place}").stderr


def test_the_help_gives_no_flag_a_value():
    for command in ((), ("stats",), ("models", "list")):
        shown = run(*command, "--help").stdout
        assert "--help" in shown
        assert "<bool>" not in shown
