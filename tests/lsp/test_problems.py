"""A problem is told once for each change of state, and the daemon goes on."""

import asyncio

import pytest

from ghostfill.daemon.link.messages import LARGEST_DOCUMENT
from ghostfill.engine.model.backend import ModelError
from tests.support.editor import editor
from tests.support.process import run
from tests.support.serving import until
from tests.support.tiny_models import write_tiny_model


def messages(client):
    return [each["message"] for each in client.heard("window/showMessage")]


async def test_a_failing_model_is_reported_once(client, model):
    def fail():
        raise ModelError("Decoding failed")

    model.before_evaluating = fail
    client.open("python", "x = █\n")
    for key in "abc":
        client.insert(key)
        assert await client.suggestions() == []
    assert messages(client) == ["A completion failed: Decoding failed"]


async def test_a_bad_edit_of_the_config_keeps_the_old_settings(client, service, home):
    (home / "config.toml").write_text("debounce_ms = 5")
    await until(lambda: service.settings.debounce_ms == 5)
    (home / "config.toml").write_text('debounce_ms = "soon"')
    (told,) = await until(lambda: messages(client))
    assert "config.toml: debounce_ms" in told
    assert service.settings.debounce_ms == 5
    (home / "config.toml").unlink()
    await until(lambda: service.status.problem is None and service.settings.debounce_ms == 0)


async def test_choosing_a_model_keeps_the_rest_of_the_config(client, service, home):
    (home / "config.toml").write_text("# mine\nthreads = 1\n")
    client.notify("ghostfill/chooseModel", {"name": 'a"\nport = 1'})
    await until(lambda: service.settings.model == 'a"\nport = 1')
    assert (home / "config.toml").read_text().startswith("# mine\nthreads = 1\n")


async def test_a_reload_of_the_model_does_not_repeat_a_problem(client, service):
    service.note_problem("settings", "A bad setting")
    service.host.load()
    await until(
        lambda: [each["state"] for each in client.heard("ghostfill/status")].count("loading")
    )
    await client.until_state("ready")
    assert messages(client) == ["A bad setting"]


async def test_an_unknown_setting_is_shown(client, home):
    (home / "config.toml").write_text("log-code = false")
    (told,) = await until(lambda: messages(client))
    assert "'log-code'" in told
    assert told in (await asyncio.to_thread(run, "status")).stdout


@pytest.mark.parametrize("grows", [False, True])
async def test_a_huge_document_alone_is_left_out_until_it_shrinks(client, model, grows):
    model.wishes, huge = ["x = 12"], "a" * 99 + "\n"
    huge *= LARGEST_DOCUMENT // len(huge) + 1
    client.open("python", f"x = █\n{'' if grows else huge}", "file:///huge")
    if grows:
        client.insert("", closer=f"\n{huge}")
    assert await client.suggestions() == await client.suggestions() == []
    (told,) = messages(client)
    assert "too large" in told
    text = client.text
    client.open("python", "x = █\n")
    assert await client.suggestions() == ["12"]
    client.uri, client.text = "file:///huge", text
    client.insert("\n", replaces=len(text) - client.cursor)
    client.cursor -= 1
    assert await client.suggestions() == ["12"]


async def test_a_paused_download_stays_paused_until_it_is_resumed(hub, tmp_path):
    model = write_tiny_model("full attention", tmp_path / "m.gguf").read_bytes()
    hub.files, hub.is_slow = {("acme/coder", "m.gguf"): model + bytes(2**26)}, True
    variables = {
        "GHOSTFILL_MODEL": "acme/coder",
        "GHOSTFILL_SELF_CHECK": "0",
        "GHOSTFILL_PORT": "0",
    }
    try:
        async with editor(**variables) as client:
            client.open("python", "a = █")
            await until(lambda: any(each["percent"] for each in client.heard("ghostfill/status")))
            client.notify("ghostfill/download", {"paused": True})
            await client.until_state("failed")
            assert await client.suggestions() == []
            assert "download is paused" in client.heard("ghostfill/status")[-1]["problem"]
            hub.is_slow = False
            client.notify("ghostfill/download", {"paused": False})
            await client.until_state("ready")
    finally:
        run("stop")
    assert hub.requests[-1][2].startswith("bytes=")


@pytest.mark.parametrize(
    "step",
    ["engine.pipeline.pipeline.restored_text", "daemon.editors.offers.Offers.show_ghost_text"],
)
async def test_a_bug_after_generation_costs_one_reply(client, model, monkeypatch, step):
    model.wishes.append("a = 1000")
    client.open("python", "a = █\n")
    with monkeypatch.context() as patch:
        patch.setattr(f"ghostfill.{step}", lambda *_: 1 / 0)
        assert await client.suggestions() == []
    assert await client.suggestions() == ["1000"]
