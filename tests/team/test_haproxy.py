"""Two real daemons behind real HAProxy, with the shipped configuration and TLS."""

import asyncio
import os
import signal
import socket
import ssl
import subprocess
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import pytest

from ghostfill.daemon.http.keys import KeyStore
from ghostfill.daemon.link.runtime import RuntimeFiles
from tests.editors import cases
from tests.editors.cases import wait_for
from tests.editors.neovim import running_neovim
from tests.editors.vscode import running_vscode
from tests.support.editor import editor
from tests.support.ports import unused_port
from tests.support.process import daemon
from tests.support.serving import body, records_in, until

CONFIG = Path(__file__).parents[2] / "deploy/haproxy.cfg"
OBVIOUS = "import pandas as pd\nimport numpy as █\n"


@pytest.fixture
def team(installed, granite, tmp_path, home):
    keys = {f"user{n}": KeyStore(home / "keys.json").add(f"user{n}") for n in range(16)}
    pem, admin = tmp_path / "certificate.pem", tmp_path / "admin"
    names = ("-subj", "/CN=team", "-addext", "subjectAltName=IP:127.0.0.1")
    files = ("-newkey", "rsa:2048", "-nodes", "-keyout", pem, "-out", pem)
    subprocess.run([installed("openssl"), "req", "-x509", *files, *names], capture_output=True)
    address = f"127.0.0.1:{unused_port()}"
    with ExitStack() as stack:
        replicas, variables = {}, {}
        for name in ("one", "two"):
            (tmp_path / name).mkdir()
            (tmp_path / name / "keys.json").symlink_to(home / "keys.json")
            own = {"GHOSTFILL_HOME": str(tmp_path / name), "GHOSTFILL_SELF_CHECK": "0"}
            started = daemon("--model", granite, "--threads", 1, GHOSTFILL_LOW_POWER="1", **own)
            replicas[name] = stack.enter_context(started)
            variables[f"GHOSTFILL_{name.upper()}"] = replicas[name].url.removeprefix("http://")
        variables |= {"GHOSTFILL_LISTEN": address, "GHOSTFILL_CERTIFICATE": str(pem)}
        variables |= {"GHOSTFILL_ADMIN": admin.name}
        command = [installed("haproxy"), "-db", "-f", CONFIG]
        proxy = stack.enter_context(
            subprocess.Popen(command, env=os.environ | variables, cwd=tmp_path)
        )
        stack.callback(proxy.kill)
        wait_for(admin.exists, True)
        yield SimpleNamespace(
            url=f"https://{address}", keys=keys, replicas=replicas, folder=tmp_path
        )


async def ask(team, user, marked="█", **fields):
    trust = ssl.create_default_context(cafile=team.folder / "certificate.pem")
    headers = {"Authorization": f"Bearer {team.keys[user]}"}
    async with aiohttp.ClientSession(headers=headers) as http:
        wanted = body("python", marked, **({"max_tokens": 0} | fields))
        async with http.post(f"{team.url}/v1/completions", json=wanted, ssl=trust) as reply:
            return reply.status


async def homes_of(team, requests):
    def logged():
        return [
            (each["user"], name)
            for name in team.replicas
            for each in records_in(team.folder / name / "events")
            if "completion" in each["event"]
        ]

    await until(lambda: len(logged()) >= requests)
    homes = defaultdict(set)
    for user, name in logged():
        homes[user].add(name)
    return homes


async def test_users_stay_on_one_daemon_and_outlive_its_death(team):
    assert {await ask(team, user) for _ in range(3) for user in team.keys} == {200}
    homes = await homes_of(team, 3 * len(team.keys))
    assert {len(each) for each in homes.values()} == {1}
    assert set().union(*homes.values()) == {"one", "two"}
    victim, survivor = (next(u for u in homes if homes[u] == {name}) for name in ("one", "two"))

    remote = {"GHOSTFILL_REMOTE": team.url, "GHOSTFILL_REMOTE_KEY": team.keys[victim]}
    async with editor(SSL_CERT_FILE=str(team.folder / "certificate.pem"), **remote) as client:
        client.open("python", OBVIOUS)
        assert await client.suggestions() == ["np"]
        doomed = team.replicas["one"]
        doomed.process.send_signal(signal.SIGSTOP)
        in_flight = asyncio.create_task(ask(team, victim))
        beside = asyncio.create_task(ask(team, survivor, OBVIOUS, max_tokens=8))
        await until(lambda: unread_bytes_at(doomed) > 100)
        doomed.process.kill()
        doomed.process.wait()
        # These come before any health check has noticed.
        after = await asyncio.gather(*(ask(team, user) for user in team.keys))
        assert (await in_flight, await beside, set(after)) == (502, 200, {200})
        await client.until_state("unloaded")
        client.insert("n")
        assert await client.suggestions() == ["p"]
        assert client.heard("window/showMessage") == []


async def test_a_draining_daemon_gets_no_new_requests(team, monkeypatch):
    # A socket's path must be short.
    monkeypatch.chdir(team.folder)
    with socket.socket(socket.AF_UNIX) as admin:
        admin.connect("admin")
        admin.sendall(b"set server daemons/one state drain\n")
        admin.recv(100)
    assert {await ask(team, user) for user in team.keys} == {200}
    assert set().union(*(await homes_of(team, len(team.keys))).values()) == {"two"}


def test_both_editors_use_the_team_and_start_no_daemon(team, installed, home, monkeypatch):
    def type_and_accept(editor, type_text, tab):
        type_text(cases.CALL_TYPED)
        # Neovim draws over the auto-closed bracket, and VS Code before it.
        wait_for(lambda: (editor.ghost() or "").removesuffix(")"), cases.CALL_REST)
        editor.press(tab)
        wait_for(editor.saved, f"{cases.AREAS}{cases.CALL_TYPED}{cases.CALL_REST})")

    key = team.keys["user0"]
    (home / "config.toml").write_text(f'remote = "{team.url}"\nremote_key = "{key}"\n')
    monkeypatch.setenv("SSL_CERT_FILE", str(team.folder / "certificate.pem"))
    with running_neovim(installed, team.folder, monkeypatch) as neovim:
        neovim.open(cases.AREAS)
        type_and_accept(neovim, neovim.press, "<Tab>")
    quiet = {"editor.quickSuggestions": {"other": "off"}}
    with running_vscode(installed, team.folder / "vscode", quiet) as code:
        wait_for(lambda: "on cpu" in code.status(), True)
        code.open("main.py", cases.AREAS)
        type_and_accept(code, code.type, "Tab")
    assert RuntimeFiles().read() is None


def unread_bytes_at(replica):
    """The most that waits on one connection. A health check is shorter than any completion."""
    port = f":{int(replica.url.rpartition(':')[2]):04X}"
    rows = (each.split() for each in Path("/proc/net/tcp").read_text().splitlines()[1:])
    return max(int(row[4].partition(":")[2], 16) for row in rows if row[1].endswith(port))
