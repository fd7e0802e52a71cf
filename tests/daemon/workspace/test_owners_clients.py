"""An HTTP client gets workspace context only if it proves that it is the owner's."""

import asyncio

import aiohttp
import pytest

from ghostfill.daemon.link.runtime import RuntimeFiles
from tests.daemon.workspace.test_choice import write
from tests.support.editor import editor
from tests.support.process import run
from tests.support.serving import body, until

MAIN = "from shop import tax\n\ntotal = tax(█)\n"
FILES = {"shop.py": "def tax(private_rate): ...\n", "main.py": "pass\n"}


@pytest.fixture
async def root(service, tmp_path):
    write(folder := tmp_path / "work", FILES)
    async with editor(root=folder):
        workspace, _ = await until(lambda: service.workspaces.holding("main.py"))
        await workspace.until_indexed()
        yield folder


async def keys(*arguments):
    return (await asyncio.to_thread(run, "keys", *arguments)).stdout.strip()


async def post(key, route, payload):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    async with aiohttp.ClientSession(headers=headers) as http:
        reply = await http.post(RuntimeFiles().read().url + route, json=payload)
        return reply.status, await reply.text()


async def sees_workspace(key, path, **fields):
    asked = body("python", MAIN, str(path), debug_options={"return_prompt": True}, **fields)
    status, reply = await post(key, "/v1/completions", asked)
    assert status == 200
    return "private_rate" in reply


async def test_the_owners_key_gets_context_and_leaves_none_behind_for_others(root):
    key, main = await keys("add", "--owner", "tabby"), root / "main.py"
    assert (await keys("list")).endswith("tabby  (owner)")
    for path in (main, main.as_uri(), "main.py"):
        assert await sees_workspace(key, path)
    assert await sees_workspace(RuntimeFiles().read().token, main)
    async with asyncio.timeout(60):
        while not await sees_workspace(key, main, trigger="automatic"):
            await asyncio.sleep(0.2)
    for other in (None, "wrong", RuntimeFiles().read().viewer_token[:-1]):
        for trigger in ("automatic", "invoked"):
            assert not await sees_workspace(other, main, trigger=trigger)
    assert (await post(key, "/ghostfill/stop", {"now": True}))[0] == 403
    await keys("revoke", "tabby")
    assert not await sees_workspace(key, main, trigger="automatic")
    assert not await sees_workspace(await keys("add", "tabby"), main)


async def test_only_one_file_of_an_open_workspace_counts(service, root, tmp_path):
    token = RuntimeFiles().read().token
    write(tmp_path / "other", FILES)
    for path in (tmp_path / "other/main.py", "../other/main.py", "absent.py", "a\0.py"):
        assert not await sees_workspace(token, path)
    async with editor(root=tmp_path / "other"):
        await until(lambda: service.workspaces.holding(str(tmp_path / "other/main.py")))
        assert not await sees_workspace(token, "main.py")


@pytest.mark.parametrize("change", [{"workspace_context": False}, {"secret_files": {"shop.py"}}])
async def test_a_privacy_setting_applies_at_once(service, root, change):
    token, main = RuntimeFiles().read().token, root / "main.py"
    assert await sees_workspace(token, main)
    frozen = {name: value and frozenset(value) for name, value in change.items()}
    service.reconfigure(service.settings.model_copy(update=frozen))
    assert not await sees_workspace(token, main, trigger="automatic")
    assert not await sees_workspace(token, main)
