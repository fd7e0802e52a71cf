"""Named keys on one daemon."""

import asyncio
import json
import re

import aiohttp
import pytest
from pydantic import SecretStr

from ghostfill.daemon.config.folders import find_folders
from ghostfill.daemon.http.keys import KeyStore
from ghostfill.daemon.link import messages
from ghostfill.daemon.link.runtime import RuntimeFiles
from tests.support.editor import editor
from tests.support.process import run
from tests.support.serving import body, completions_in, records_in, until
from tests.support.systems import is_for_its_owner


@pytest.fixture
def keys(service):
    store = KeyStore(find_folders().keys_file)
    return {name: store.add(name) for name in ("first", "second")}


async def call(key, route, payload=None):
    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {key}"}) as http:
        url = RuntimeFiles().read().url + route
        async with http.request("POST" if payload else "GET", url, json=payload) as reply:
            return reply.status, await reply.text()


@pytest.mark.usefixtures("whole_log")
async def test_no_text_passes_from_one_user_to_another(keys, model, home):
    model.wishes = ["plan = 'first-only'"]
    asked = body("python", "plan = █\n", "a.py", trigger="automatic")
    _, reply = await call(keys["first"], "/v1/completions", asked)
    assert "first-only" in reply
    model.wishes = []
    for marked in ("plan = █\n", "plan = 'fi█\n"):
        posing = body("python", marked, "a.py", trigger="automatic", user="first")
        assert "only" not in (await call(keys["second"], "/v1/completions", posing))[1]
    await until(lambda: len(completions_in(home / "events")) == 3)
    assert [each["user"] for each in records_in(home / "events")][:3] == [
        "first",
        "second",
        "second",
    ]
    assert completions_in(home / "events")[1]["tokens"]["reused"] == 0

    for route in ("log", f"log?id={json.loads(reply)['id']}"):
        assert "first-only" in (await call(keys["first"], f"/dashboard/data/{route}"))[1]
        status, shown = await call(keys["second"], f"/dashboard/data/{route}")
        assert (status, "first" in shown) == (200, False)
    assert "first" not in (await call(keys["second"], "/metrics"))[1]
    assert (await call(keys["first"], "/ghostfill/stop", {"now": True}))[0] == 403
    report = json.loads((await asyncio.to_thread(run, "stats", "--json")).stdout)
    assert {name: each["completions"] for name, each in report["by_user"].items()} == {
        "first": 1,
        "second": 2,
    }


async def test_a_revoked_key_stops_working_and_the_last_does_not_open_the_door(service, home):
    key = (await asyncio.to_thread(run, "keys", "add", "first")).stdout.strip()
    assert key not in (home / "keys.json").read_text()
    assert is_for_its_owner(home / "keys.json")
    assert [(await call(each, "/v1/models"))[0] for each in (key, "wrong")] == [200, 401]
    assert (await asyncio.to_thread(run, "keys", "revoke", "first")).returncode == 0
    assert (await call(key, "/v1/models"))[0] == 401
    (home / "keys.json").unlink()
    assert [(await call("", each))[0] for each in ("/v1/models", "/health")] == [401, 200]


async def test_a_remote_editor_gets_no_workspace_no_say_and_nothing_once_revoked(
    keys, model, home, tmp_path
):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/owners.py").write_text("def owners_function(): ...\n")
    model.wishes = ["from owners import owners_function\na = 1"]
    remote = {"GHOSTFILL_REMOTE": RuntimeFiles().read().url, "GHOSTFILL_REMOTE_KEY": keys["first"]}
    elsewhere = str(tmp_path / "laptop")
    async with editor(root=tmp_path / "work", GHOSTFILL_HOME=elsewhere, **remote) as client:
        client.notify("ghostfill/chooseModel", {"name": "other"})
        marked = "from owners import owners_function\na = █\n"
        client.open("python", marked, (tmp_path / "work/main.py").as_uri())
        assert await client.suggestions(invoked=True) == ["1"]
        status = await asyncio.to_thread(run, "status", GHOSTFILL_HOME=elsewhere, **remote)
        assert "remote\nState    ready" in status.stdout
        KeyStore(home / "keys.json").revoke("first")
        for _ in range(2):
            assert await client.suggestions(invoked=True) == []
        await until(lambda: client.heard("window/showMessage"))
    assert "refused the key" in client.heard("window/showMessage")[0]["message"]
    assert completions_in(home / "events")[0]["context"] == []
    assert not (home / "config.toml").exists()


async def test_secret_files_never_reach_a_remote_daemon(keys, model, tmp_path, monkeypatch):
    received, decode = [], messages.decode
    monkeypatch.setattr(messages, "decode", lambda text: received.append(text) or decode(text))
    (laptop := tmp_path / "laptop").mkdir()
    (laptop / "config.toml").write_text('secret_files = ["*.mine"]')
    remote = {"GHOSTFILL_REMOTE": RuntimeFiles().read().url, "GHOSTFILL_REMOTE_KEY": keys["first"]}
    async with editor(GHOSTFILL_HOME=str(laptop), **remote) as client:
        for name in (".env", "a.mine", "main.py"):
            client.open("python", f"text_of_{name} = █", (laptop / name).as_uri())
            await client.suggestions()
            client.insert(f"typed_in_{name}")
            await client.suggestions()
    assert set(re.findall(r"(?:text_of|typed_in)_([\w.]+)", str(received))) == {"main.py"}


async def test_code_is_not_sent_to_another_machine_in_the_clear(home):
    (home / "config.toml").write_text('remote = "http://team.invalid"')
    async with editor() as client:
        await until(lambda: client.heard("window/showMessage"))
    assert "must be https" in client.heard("window/showMessage")[0]["message"]


async def test_a_claimed_name_is_kept_apart_from_a_keys_name(service, home):
    key = KeyStore(find_folders().keys_file).add("sk-Ivanova")
    service.reconfigure(service.settings.model_copy(update={"api_key": SecretStr("shared")}))
    await call(key, "/v1/completions", body("python", "a = █"))
    KeyStore(find_folders().keys_file).add("ann")
    await call("shared", "/v1/completions", body("python", "b = █", user="ann"))
    await until(lambda: len(records_in(home / "events")) == 2)
    assert [each["user"] for each in records_in(home / "events")] == ["sk-Ivanova", "claimed:ann"]
