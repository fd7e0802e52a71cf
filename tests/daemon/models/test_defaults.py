"""Which model is used when none is named, and what is fetched unasked."""

import json
import shutil

import pytest

from ghostfill.daemon.models.catalogue import CATALOGUE
from ghostfill.daemon.models.defaults import fitting_default, stored_default, wanted_default
from ghostfill.daemon.models.store import ModelStore
from ghostfill.engine.model.devices import Device
from tests.support.editor import GHOST_TEXT, editor
from tests.support.process import daemon, run
from tests.support.qwen import write_granite_as_qwen
from tests.support.serving import until
from tests.support.tiny_models import write_tiny_model

QWEN, GRANITE = "qwen2.5-coder-", "granite-4.0-350m"


@pytest.fixture
def tiny(hub, tmp_path, monkeypatch):
    """Every model is so quick that the largest would suit the machine."""
    for name, value in {"DEVICE": "cpu", "SELF_CHECK": "0", "THREADS": "1", "PORT": "0"}.items():
        monkeypatch.setenv(f"GHOSTFILL_{name}", value)
    content = write_tiny_model("full attention", tmp_path / "tiny.gguf").read_bytes()
    hub.files = {(each.repo, each.file): content for each in CATALOGUE.values()}
    yield content
    run("stop")


def store(home, *names, content=b"GGUF"):
    for model in (CATALOGUE.get(each) or CATALOGUE[QWEN + each] for each in names):
        (folder := home / "models" / model.repo).mkdir(parents=True)
        (folder / model.file).write_bytes(content)


def test_the_first_default_is_larger_on_a_gpu(tmp_path):
    devices = (Device.CPU, Device.CUDA, Device.METAL)
    assert [wanted_default(tmp_path, each)[-4:] for each in devices] == ["0.5b", "1.5b", "1.5b"]


@pytest.mark.parametrize(
    ("shown_ms", "free_gigabytes", "size"),
    [(10, 20, "7b"), (10, 5, "1.5b"), (40, 20, "1.5b"), (150, 20, "1.5b"), (250, 20, "0.5b")],
)
def test_the_default_follows_the_measured_speed_and_memory(shown_ms, free_gigabytes, size):
    assert fitting_default(QWEN + "1.5b", shown_ms / 1000, free_gigabytes * 10**9) == QWEN + size


@pytest.mark.parametrize(
    ("recorded", "on_disk", "used"),
    [
        ("7b", ["1.5b", "7b"], "7b"),
        ("7b", ["0.5b", "1.5b", "3b"], "1.5b"),
        ("3b", ["1.5b", "3b", "7b"], "1.5b"),
        ("3b", ["3b", GRANITE], GRANITE),
        ("0.5b", ["7b", GRANITE], "7b"),
    ],
)
def test_a_default_on_disk_stays_in_use_if_its_licence_is_open(home, recorded, on_disk, used):
    store(home, *on_disk)
    (home / "models/.cuda.default").write_text(QWEN + recorded)
    assert stored_default(ModelStore(home / "models"), "cuda").removeprefix(QWEN) == used


def test_the_list_shows_each_licence():
    rows = {each.split()[0]: each for each in run("models", "list").stdout.splitlines()}
    assert "non-commercial" in rows.pop(QWEN + "3b")
    assert rows.pop("seed-coder-8b").endswith("MIT")
    assert [each.endswith("Apache-2.0") for each in rows.values()] == [True] * 6


def test_a_larger_model_is_offered_and_is_used_once_it_has_been_pulled(hub, tiny):
    with daemon() as first:
        assert first.call("/v1/health")["model"] == QWEN + "0.5b"
        offer, status = json.loads(run("status", "--json").stdout)["offer"], run("status").stdout
    assert f"{offer['name']} ({offer['megabytes']:,} MB)" in status
    assert all("0.5B" in path for _, path, _ in hub.requests if "resolve" in path)
    run("models", "pull", offer["name"])
    with daemon() as second:
        assert second.call("/v1/health")["model"] == offer["name"]


async def test_an_editor_offers_it_once_and_fetches_it_if_told_to(hub, home, tiny):
    store(home, GRANITE, content=tiny)
    async with editor(GHOST_TEXT | {"window": {"showMessage": {}}}) as client:
        client.may_answer = False
        (asked,) = await until(lambda: client.heard("window/showMessageRequest"))
        assert (f"{QWEN}0.5b (521 MB)" in asked["message"], hub.requests) == (True, [])
        async with editor() as other:
            await other.until_state("ready")
            assert "521 MB" not in str(other.heard("window/showMessage"))
        client.answer("window/showMessageRequest", asked["actions"][0])
        await until(lambda: client.heard("ghostfill/status")[-1]["model"] == QWEN + "0.5b")


def test_nothing_is_fetched_beside_a_model_that_is_no_default(hub, home, tiny):
    store(home, "3b", content=tiny)
    served = run("serve")
    assert (served.returncode, hub.requests) == (1, [])
    assert f"(521 MB), run `ghostfill models pull {QWEN}0.5b`" in served.stderr


def test_a_first_default_that_is_refused_falls_back(hub):
    assert "5b, is unavailable. Using granite-4.0-350m" in run("serve", "--port", "0").stderr
    assert GRANITE in hub.requests[-1][1]


@pytest.fixture
def bad_default(home, hub, granite, monkeypatch):
    """Takes the file that the first default is to be. Granite is on disk."""
    monkeypatch.setenv("GHOSTFILL_DEVICE", "cpu")

    def place(name, file):
        (folder := home / "models" / CATALOGUE[name].repo).mkdir(parents=True)
        shutil.copy(file, folder / CATALOGUE[name].file)

    place(GRANITE, granite)
    yield lambda file: place(QWEN + "0.5b", file)
    shutil.rmtree(home / "models")


def test_a_default_that_fails_its_self_check_gives_way_until_a_retry(bad_default, tmp_path):
    bad_default(write_tiny_model("full attention", tmp_path / "noise.gguf"))
    with daemon() as server:
        assert server.complete("python", "days = [1, 2, █, 4, 5]\n") == "3"
    assert "0.5b is passed over. The model's tokenizer is at fault" in server.said
    assert f"{GRANITE} is used instead" in server.said
    examined = run("doctor").stdout
    assert "0.5b is passed over" in examined
    assert f"{GRANITE} on cpu is sound" in examined
    assert f"tries {QWEN}0.5b again" in run("retry").stdout


def test_a_first_run_whose_default_fails_goes_on_to_fetch_the_fallback(hub, tiny):
    said = run("serve", GHOSTFILL_SELF_CHECK="1").stderr
    assert GRANITE in hub.requests[-1][1]
    assert "0.5b is passed over. The model's tokenizer is at fault" in said


def test_a_default_that_cannot_fill_in_is_the_last_resort(
    bad_default, home, granite, qwen_vocabulary, tmp_path
):
    markers = ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>", "<|end_of_text|>")
    bad_default(file := write_granite_as_qwen(qwen_vocabulary, granite, tmp_path / "a", markers))
    file.unlink()
    with daemon() as server:
        assert server.call("/v1/health")["model"] == GRANITE
    assert "0.5b is passed over. It cannot fill in" in server.said
    run("models", "remove", GRANITE)
    with daemon() as server:
        assert server.call("/v1/health")["model"] == QWEN + "0.5b"
    assert "does not fill trivial gaps" in server.said


def test_a_named_model_never_falls_back(hub, home):
    store(home, GRANITE)
    result = run("serve", "--port", "0", "--model", QWEN + "0.5b")
    assert result.returncode == 1
    assert "access was refused (HTTP 403)" in result.stderr
