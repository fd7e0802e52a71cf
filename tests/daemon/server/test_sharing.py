"""One real daemon, started by editors and shared among them."""

import asyncio
import json
import os
import socket
import urllib.error
import urllib.request
from contextlib import AsyncExitStack
from dataclasses import replace

import psutil
import pytest

from ghostfill.daemon.link.runtime import RuntimeFiles
from tests.support.editor import editor
from tests.support.process import daemon, has_ended, run
from tests.support.serving import completions_in, until
from tests.support.systems import KILL, is_for_its_owner

pytestmark = pytest.mark.usefixtures("editors_start_the_daemon")
OBVIOUS = "import pandas as pd\nimport numpy as █\n"


async def completes(client):
    client.open("python", OBVIOUS)
    return await client.suggestions() == ["np"]


def status():
    return json.loads(run("status", "--json").stdout)


def daemons_of(home):
    parents = {
        each.pid: each.info["ppid"]
        for each in psutil.process_iter(["cmdline", "cwd", "ppid"])
        if each.info["cwd"] == str(home) and "--for-editors" in (each.info["cmdline"] or ())
    }
    # On Windows, a virtual environment's Python runs the real one as its child.
    return parents.keys() - parents.values()


async def test_three_editors_share_one_daemon_which_leaves_after_the_last(home):
    async with AsyncExitStack() as stack:
        starts = (stack.enter_async_context(editor(GHOSTFILL_EXIT_AFTER_S="3")) for _ in range(3))
        clients = await asyncio.gather(*starts)
        assert all(await asyncio.gather(*map(completes, clients)))
        (pid,) = daemons_of(home)
        clients[0].process.kill()
        await until(lambda: status()["editors"] == 2)
        assert await completes(clients[1])
    await until(lambda: has_ended(pid))
    assert RuntimeFiles().read() is None


async def test_the_load_shows_as_progress_and_the_protocol_stays_clean():
    async with editor() as client:
        assert await completes(client)
        await until(lambda: client.heard("$/progress")[-1]["value"]["kind"] == "end")
        assert client.heard("$/progress")[0]["value"]["kind"] == "begin"
        assert client.heard("window/showMessage") == []


async def test_a_killed_daemon_is_replaced_at_the_next_key():
    async with editor() as client:
        assert await completes(client)
        killed = RuntimeFiles().read().pid
        os.kill(killed, KILL)
        await client.until_state("unloaded")
        client.insert("n")
        assert await client.suggestions() == ["p"]
        assert RuntimeFiles().read().pid != killed


async def test_a_stale_address_that_another_program_now_holds_gets_no_code(hub):
    async with editor() as client:
        assert await completes(client)
        address = RuntimeFiles().read()
    assert run("stop").stdout == "Stopped.\n"
    RuntimeFiles().publish(replace(address, url=hub.url))
    async with editor() as client:
        assert await completes(client)
    assert {method for method, _, _ in hub.requests} == {"HEAD"}


async def test_an_older_daemon_is_replaced_and_a_newer_one_is_left_alone():
    files = RuntimeFiles()
    async with editor() as client:
        assert await completes(client)
    older = replace(files.read(), version="0.0.1")
    files.publish(older)
    async with editor() as client:
        assert await completes(client)
    await until(lambda: has_ended(older.pid))

    newer = replace(files.read(), version="99", link_version=99)
    files.publish(newer)
    async with editor() as client:
        assert not await completes(client)
        (told,) = client.heard("window/showMessage")
    assert "The running daemon is version 99" in told["message"]
    assert not has_ended(newer.pid)


async def test_a_busy_port_and_a_proxy_are_no_obstacle(hub, monkeypatch):
    monkeypatch.delenv("NO_PROXY")
    monkeypatch.delenv("no_proxy", raising=False)
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = str(holder.getsockname()[1])
        async with editor(GHOSTFILL_PORT=port, HTTP_PROXY=hub.url, http_proxy=hub.url) as client:
            assert await completes(client)
    assert RuntimeFiles().read().url.startswith("http://127.0.0.1:")
    assert hub.requests == []


async def test_a_missing_model_is_told_once_and_a_new_config_mends_it(home, granite):
    (home / "config.toml").write_text('model = "/no/such.gguf"')
    async with editor() as client:
        client.open("python", OBVIOUS)
        for _ in range(3):
            assert await client.suggestions() == []
        (told,) = client.heard("window/showMessage")
        assert f"{os.path.abspath('/no/such.gguf')} does not exist" in told["message"]
        assert told["message"] in run("status").stdout
        assert completions_in(home / "events")[0]["error"] == told["message"]

        (home / "config.toml").write_text(f"model = '{granite}'")
        await client.until_state("ready")
        (home / "config.toml").write_text('model = "/no/such.gguf"')
        await until(lambda: len(client.heard("window/showMessage")) == 2)
        assert await completes(client)


async def test_a_config_that_stops_the_start_is_told(home):
    (home / "config.toml").write_text("port = ")
    async with editor() as client:
        assert not await completes(client)
        (told,) = client.heard("window/showMessage")
    assert "config.toml is not valid TOML" in told["message"]


async def test_an_idle_model_is_unloaded_despite_health_polls_and_comes_back(granite):
    with daemon(GHOSTFILL_UNLOAD_AFTER_S="0.5") as server:
        await until(lambda: server.call("/v1/health")["state"] == "unloaded")
        mapped = psutil.Process(server.process.pid).memory_maps
        await until(lambda: all(each.path != str(granite) for each in mapped()))
        assert server.complete("python", OBVIOUS, trigger="automatic") == "np"


async def test_status_runs_a_completion_and_stop_waits_for_the_log(home):
    assert run("status").returncode == 1
    with daemon() as server:
        async with editor() as client:
            assert await completes(client)
            report = status()
        # On Windows, the command is a launcher whose child serves.
        family = [server.process, *psutil.Process(server.process.pid).children(recursive=True)]
        assert (report["pid"] in [each.pid for each in family], report["editors"]) == (True, 1)
        assert report["probe"]["text"].startswith(" a")
        assert run("stop").returncode == 0
        assert len(completions_in(home / "events")) == 2
        assert server.process.wait(60) == 0


def test_only_the_holder_of_the_token_may_link_or_stop(home):
    with daemon() as server:
        (address,) = home.glob("daemon-*.json")
        assert is_for_its_owner(address)
        for route, payload in (("link", None), ("status", {}), ("stop", {})):
            with pytest.raises(urllib.error.HTTPError, match="403"):
                server.call(f"/ghostfill/{route}", payload)
