"""The model store, through the command line and a stand-in for Hugging Face."""

import random

import pytest

from ghostfill.daemon.models.catalogue import CATALOGUE, default_model
from ghostfill.engine.model.devices import Device
from tests.support.process import daemon, run
from tests.support.serving import until

CONTENT = b"GGUF" + random.Random(1).randbytes(300_000)
QWEN = CATALOGUE["qwen2.5-coder-0.5b"]


@pytest.fixture
def granite_on_disk(home, granite):
    link = home / "models/ibm-granite/granite-4.0-350m" / granite.name
    link.parent.mkdir(parents=True)
    link.symlink_to(granite)


def test_pull_list_path_and_remove(hub, home):
    hub.files = {("acme/coder", "c-q4_0.gguf"): b"GGUF", ("acme/coder", "c-q8_0.gguf"): CONTENT}
    stored = home / "models/acme/coder/c-q8_0.gguf"
    assert "100%" in run("models", "pull", "acme/coder").stderr
    assert stored.read_bytes() == CONTENT

    hub.requests.clear()
    assert run("models", "path", "acme/coder").stdout == f"{stored}\n"
    assert "acme/coder:c-q8_0.gguf" in run("models", "list").stdout
    assert run("models", "pull", "acme/coder:c-q8_0.gguf").returncode == 0
    assert hub.requests == []

    assert run("models", "remove", "acme/coder").returncode == 0
    missing = run("models", "path", "acme/coder")
    assert (missing.returncode, missing.stdout) == (1, "")
    assert "models pull acme/coder" in missing.stderr


def test_a_broken_download_leaves_no_model_and_resumes(hub, home):
    hub.files = {("acme/coder", "c.gguf"): CONTENT}
    hub.breaks_after = 200_000
    assert run("models", "pull", "acme/coder").returncode == 1
    assert not list(home.glob("**/*.gguf"))
    assert run("models", "pull", "acme/coder").returncode == 0
    assert hub.requests[-1][2] == "bytes=200000-"
    assert (home / "models/acme/coder/c.gguf").read_bytes() == CONTENT


def test_remove_deletes_an_unfinished_download(hub, home):
    hub.files = {("acme/coder", "c.gguf"): CONTENT}
    hub.breaks_after = 200_000
    run("models", "pull", "acme/coder")
    assert run("models", "remove", "acme/coder").returncode == 0
    assert sum(each.stat().st_size for each in home.glob("**/*") if each.is_file()) < 1000


def test_a_wrong_checksum_is_refused(hub, home):
    hub.files, hub.corrupts = {("acme/coder", "c.gguf"): CONTENT}, True
    assert "wrong checksum" in run("models", "pull", "acme/coder").stderr
    assert not list(home.glob("**/*.gguf"))


def test_a_file_of_the_users_own_is_never_removed(tmp_path):
    (tmp_path / "mine.gguf").write_bytes(CONTENT)
    assert "a file of your own" in run("models", "remove", tmp_path / "mine.gguf").stderr
    assert (tmp_path / "mine.gguf").exists()


def test_the_default_is_larger_on_a_gpu():
    devices = (Device.CPU, Device.CUDA, Device.METAL)
    assert [default_model(each)[-4:] for each in devices] == ["0.5b", "1.5b", "1.5b"]


@pytest.mark.usefixtures("granite_on_disk")
async def test_a_missing_default_falls_back_and_is_fetched_at_a_later_start(hub, home):
    with daemon("--device", "cpu") as first:
        assert "qwen2.5-coder-0.5b, is unavailable. Using granite-4.0-350m" in first.said
    hub.files = {(QWEN.repo, QWEN.file): CONTENT}
    with daemon("--device", "cpu") as second:
        assert second.call("/v1/health")["model"] == "granite-4.0-350m"
        await until((home / "models" / QWEN.repo / QWEN.file).exists)


@pytest.mark.usefixtures("granite_on_disk", "hub")
def test_a_named_model_never_falls_back():
    result = run("serve", "--port", "0", "--model", "qwen2.5-coder-0.5b")
    assert result.returncode == 1
    assert "access was refused (HTTP 403)" in result.stderr
