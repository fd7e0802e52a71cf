"""Context on its way from the disk to the prompt."""

import asyncio
import os
import shutil
import signal

import aiohttp
import pytest

from ghostfill.daemon.link.runtime import RuntimeFiles
from ghostfill.daemon.privacy.exclusions import Exclusions
from ghostfill.daemon.workspace import process
from ghostfill.daemon.workspace.process import Workspace
from ghostfill.engine.model.profile import usual_windows
from tests.support.editor import editor
from tests.support.model import ScriptedModel
from tests.support.process import run
from tests.support.requests import gap_request
from tests.support.serving import ask, body, completions_in, serving, until
from tests.support.systems import KILL, needs_signals
from tests.support.vocabulary import QWEN_MARKERS, small_vocabulary
from tests.support.wire import logged, post

MAIN = "from shop import tax\n\ntotal = tax(█)\n"
REQUEST = gap_request("", *MAIN.split("█"), "python")


@pytest.fixture
def root(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/shop.py").write_text("def tax(first_version): ...\n")
    return tmp_path / "work"


def with_snippet(marked, text, path="u.py"):
    wanted = body("python", marked, "m.py", trigger="automatic")
    wanted["segments"]["declarations"] = [{"filepath": path, "body": text}]
    return wanted


async def until_context(workspace, word):
    async with asyncio.timeout(60):
        while word not in str(await workspace.context("main.py", REQUEST, usual_windows())):
            await asyncio.sleep(0.05)


@pytest.mark.parametrize(
    ("markers", "start"),
    [
        (QWEN_MARKERS[:4], "<|fim_prefix|># Path: u.py\n# def g():\n# Path: m.py\n<|fim_suffix|>"),
        (
            (*QWEN_MARKERS, "<|repo_name|>"),
            "<|repo_name|>workspace\n<|file_sep|>u.py\ndef g():\n<|file_sep|>m.py\n<|fim_prefix|>",
        ),
        (
            ("<fim_prefix>", "<fim_suffix>", "<fim_middle>", "<repo_name>", "<file_sep>"),
            "<repo_name>workspace\n<file_sep>u.py\ndef g():\n<file_sep><fim_prefix>m.py\n",
        ),
    ],
)
async def test_a_models_own_format_is_used_and_else_comments(
    no_idle_work, tmp_path, markers, start
):
    async with serving(ScriptedModel(vocabulary=small_vocabulary(markers)), tmp_path) as client:
        await post(client, "/v1/completions", **with_snippet("a = █", "def g():"))
        assert (await logged(client))[0]["prompt"].startswith(start)


async def test_new_context_never_makes_a_key_cold_and_arrives_in_a_pause(tmp_path):
    model, above = ScriptedModel(), "".join(f"v{n} = {n}\n" for n in range(300))
    async with serving(model, tmp_path) as client:
        for typed, name in (("a", "old_name"), ("ab", "new_name"), ("abc", "new_name")):
            await post(client, "/v1/completions", **with_snippet(f"{above}{typed}█", name))
            wanted = f"{name}\n".encode()
            await until(lambda w=wanted: any(len(e) > 500 and w in e for e in model.answered))
        _, changed, settled = await logged(client, 3)
    assert ("old_name" in changed["prompt"], "new_name" in settled["prompt"]) == (True, True)
    assert max(each["tokens"]["evaluated"] for each in (changed, settled)) <= 4


@pytest.mark.parametrize("trigger", ["automatic", "invoked"])
def test_a_name_from_beyond_the_window_comes_from_the_ngram_cache(trigger):
    far = "rates.lookup(7)\n" * 3 + "".join(f"v{n} = {n}\n" for n in range(300))
    wishes = [("lookup(5)", 0.6), ("lookup(7)", 0.4)]
    assert ask("python", far + "rates.█\n", model_says=wishes, trigger=trigger).text == "lookup(7)"


async def test_an_invoked_request_is_steered_by_other_files_without_any_typing(
    service, model, root
):
    (root / "shop.py").write_text("def quota(): ...\n")
    model.wishes = [("total = zenith()", 0.55), ("total = quota()", 0.45)]
    model.reads_after = b"import shop\n"
    async with editor(root=root) as client:
        client.open("python", "import shop\ntotal = █\n", (root / "main.py").as_uri())
        workspace, _ = await until(lambda: service.workspaces.holding("shop.py"))
        await workspace.until_indexed()
        # A lookup that takes too long is left out, so a slow machine may need another try.
        async with asyncio.timeout(30):
            while (await client.suggestions(invoked=True))[0] != "quota()":
                pass


@pytest.mark.usefixtures("whole_log")
async def test_an_editor_gets_context_from_disk_and_buffers_and_http_gets_none(service, root, home):
    async def until_prompt_has(word):
        async with asyncio.timeout(60):
            while word not in "".join(each["prompt"] for each in completions_in(home / "events")):
                await client.items(invoked=True)

    main = (root / "main.py").as_uri()
    async with editor(root=root) as client:
        client.open("python", MAIN, main)
        await until_prompt_has("first_version")
        (root / "shop.py").write_text("def tax(saved_version): ...\n")
        await until_prompt_has("saved_version")
        client.open("python", "def tax(open_version): ...█\n", (root / "shop.py").as_uri())
        client.open("python", MAIN, main)
        await until_prompt_has("open_version")

        wanted = body("python", MAIN, str(root / "main.py"), debug_options={"return_prompt": True})
        async with aiohttp.ClientSession() as http:
            reply = await http.post(f"{RuntimeFiles().read().url}/v1/completions", json=wanted)
            assert "version" not in (await reply.json())["debug_data"]["prompt"]


async def test_a_killed_worker_is_replaced_and_a_new_folder_is_watched(root):
    workspace = Workspace(root, Exclusions())
    await until_context(workspace, "first_version")
    os.kill(workspace.worker.process.pid, KILL)
    (root / "shop.py").unlink()
    (root / "shop").mkdir()
    for name in ("moved", "edited"):
        (root / "shop/__init__.py").write_text(f"def tax({name}): ...\n")
        await until_context(workspace, name)
    await workspace.close()


async def test_a_folder_that_is_removed_and_made_again_is_still_watched(root):
    (root / "shop.py").unlink()
    workspace = Workspace(root, Exclusions())
    for name in ("on_one_branch", "on_another"):
        shutil.rmtree(root / "pkg", ignore_errors=True)
        (root / "pkg").mkdir()
        for version in (name, f"{name}_edited"):
            (root / "pkg/shop.py").write_text(f"def tax({version}): ...\n")
            await until_context(workspace, version)
            # The watcher lists every folder once as it starts, which would hide a lost watch.
            await asyncio.sleep(1.5)
    await workspace.close()


async def test_a_worker_that_keeps_dying_is_reported(root, monkeypatch):
    monkeypatch.setattr(process, "_WINDOW_S", 3600)
    problems = []
    workspace = Workspace(root, Exclusions(), problems.append)
    for deaths in range(1, 4):
        await until_context(workspace, "first_version")
        workspace.worker.process.kill()
        await asyncio.wait([workspace.worker.running])
        assert deaths == 3 or not problems
    await until(lambda: problems)
    assert "keeps failing" in problems[0]
    await workspace.close()


async def test_deaths_that_are_far_apart_disable_nothing(root, monkeypatch):
    monkeypatch.setattr(process, "_WINDOW_S", 0)
    problems = []
    workspace = Workspace(root, Exclusions(), problems.append)
    for _ in range(3):
        await until_context(workspace, "first_version")
        workspace.worker.process.kill()
        await asyncio.wait([workspace.worker.running])
    await until_context(workspace, "first_version")
    assert problems == []
    await workspace.close()


@needs_signals
async def test_imports_do_not_wait_long_for_a_stopped_worker(root, monkeypatch):
    monkeypatch.setattr(process, "_WAIT_S", 0.1)
    workspace = Workspace(root, Exclusions())
    await until_context(workspace, "first_version")
    os.kill(workspace.worker.process.pid, signal.SIGSTOP)
    waiting = workspace.import_edits("main.py", "python", "os.sep\n", 0, 6)
    assert await asyncio.wait_for(waiting, 60) is None
    await workspace.close()


async def test_without_watches_the_workspace_is_polled(root, tmp_path, monkeypatch, caplog):
    (tmp_path / "fake").mkdir()
    (tmp_path / "fake/watchfiles.py").write_text(
        "Change = None\ndef watch(*_, **__): raise OSError('OS file watch limit reached')"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "fake"))
    workspace = Workspace(root, Exclusions())
    await until(lambda: "watch limit reached" in caplog.text)
    (root / "shop.py").write_text("def tax(polled): ...\n")
    await until_context(workspace, "polled")
    await workspace.close()


def test_the_command_line_completes_a_name_that_only_the_workspace_knows(granite, root, home):
    (root / "shop.py").write_text("class Cart:\n    def weigh_in_stones(self):\n        return 1\n")
    (root / "main.py").write_text("from shop import Cart\n\ncart = Cart()\nprint(cart.we)\n")
    place = ("complete", "--model", granite, f"{root}/main.py:4:14")
    assert run(*place, "--workspace", root).stdout == "igh_in_stones()"
    assert completions_in(home / "events")[0]["context"][0]["filepath"] == "shop.py"
    assert "is not a folder" in run(*place, "--workspace", root / "none").stderr


def test_what_the_prompt_shows_is_left_to_the_model():
    wishes = [("lookup(5)", 0.6), ("lookup(7)", 0.4)]
    marked = "rates.lookup(7)\n" * 3 + "rates.█\n"
    assert ask("python", marked, model_says=wishes, trigger="automatic").text == "lookup(5)"


@pytest.mark.usefixtures("whole_log")
async def test_typing_in_a_function_never_changes_the_prompts_start(service, root, home):
    async def prompt():
        count = len(completions_in(home / "events"))
        await client.items()
        return (await until(lambda: completions_in(home / "events")[count:]))[-1]["prompt"]

    (root / "post.py").write_text("def stamp(parcel_weight): ...\n")
    async with editor(root=root) as client:
        marked = "from shop import tax\n\ndef bill(order):\n    █\n"
        client.open("python", marked, (root / "main.py").as_uri())
        workspace, _ = await until(lambda: service.workspaces.holding("shop.py"))
        await workspace.until_indexed()
        async with asyncio.timeout(60):
            while "first_version" not in (first := await prompt()):
                await asyncio.sleep(0.2)
        for typed in ("label = stamp(order)", "\n    ", "label = stamp(label)"):
            client.insert(typed)
            await asyncio.sleep(0.9)
            assert (await prompt()).startswith(first.rstrip())


async def test_a_literal_that_the_ngram_cache_has_seen_is_masked_as_a_name(
    service, model, root, home
):
    (root / "shop.py").write_text("def tax(rate):\n" + "    rate = 1\n" * 9 + "    f('qwzrtplk')\n")
    model.wishes = ["total = tax(qwzrtplk)"]
    async with editor(root=root) as client:
        client.open("python", "total = tax(█)\n", (root / "main.py").as_uri())
        await client.items()
        workspace, _ = await until(lambda: service.workspaces.holding("shop.py"))
        await until(lambda: any(each.has(b"qwzrtplk") for each in workspace._related.values()))
        count = len(await until(lambda: completions_in(home / "events")))
        client.insert("q")
        assert "wzrtplk" in str(await client.suggestions())
    later = await until(lambda: completions_in(home / "events")[count:])
    assert "wzrtpl" not in str(later)
