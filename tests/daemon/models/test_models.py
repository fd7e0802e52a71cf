"""The model store, through the command line and a stand-in for Hugging Face."""

import random

import pytest

from ghostfill.daemon.config.errors import UserError
from ghostfill.daemon.models.catalogue import CATALOGUE
from ghostfill.daemon.models.defaults import default_model, fitting_default
from ghostfill.daemon.models.gguf_names import choose_file
from ghostfill.engine.model.devices import Device
from tests.support.process import daemon, run
from tests.support.serving import until
from tests.support.tiny_models import write_tiny_model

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


def test_a_split_model_is_fetched_served_listed_and_removed_as_one(hub, home, tmp_path):
    write_tiny_model("full attention", tmp_path / "m-F32.gguf", split_max_tensors=13)
    first, second = sorted(tmp_path.glob("m-F32-*.gguf"))
    hub.files = {("acme/coder", first.name): first.read_bytes()}
    assert "00002-of-00002" in run("models", "pull", "acme/coder").stderr
    hub.files["acme/coder", second.name] = second.read_bytes()
    hub.breaks_after = second.stat().st_size - 10
    assert run("models", "pull", "acme/coder").returncode == 1
    assert "acme" not in run("models", "list").stdout
    hub.breaks_after = None
    with daemon("--model", "acme/coder:f32", GHOSTFILL_SELF_CHECK="0") as server:
        assert server.call("/v1/completions", {"prompt": "a", "max_tokens": 1})["choices"]
    assert run("models", "list").stdout.count("acme") == 1
    assert run("models", "remove", f"acme/coder:{second.name}").returncode == 0
    assert not list(home.glob("**/*.gguf"))


def test_a_quantisation_names_a_file_offline_too(hub):
    hub.files = {("acme/coder", each): CONTENT for each in ("m-Q4_K_M.gguf", "mmproj-Q8_0.gguf")}
    pulled = run("models", "pull", "acme/coder").stdout
    assert pulled.endswith("m-Q4_K_M.gguf\n")
    hub.requests.clear()
    assert (run("models", "pull", "acme/coder:q4_k_m").stdout, hub.requests) == (pulled, [])
    assert "has no Q8_0 file" in run("models", "pull", "acme/coder:Q8_0").stderr


@pytest.mark.parametrize(
    ("files", "quantisation", "chosen"),
    [
        ("m-BF16.gguf m.f16.gguf", "F16", "m.f16.gguf"),
        ("m-Q4_K_M.gguf m-Q4_K.gguf m-IQ4_K.gguf", "q4_k", "m-Q4_K.gguf"),
        ("m_q4_0.gguf model_q8_0.gguf imatrix.gguf", None, "model_q8_0.gguf"),
        ("m_1.5b_q4_0.gguf m_v2_q8_0.gguf", None, "m_v2_q8_0.gguf"),
        ("Q5/m-00002-of-00002.gguf Q5/m-00001-of-00002.gguf", "Q5", "Q5/m-00001-of-00002.gguf"),
    ],
)
def test_a_quantisation_is_matched_whole(files, quantisation, chosen):
    assert choose_file("a/b", files.split(), quantisation) == chosen


def test_two_models_of_one_quantisation_are_not_guessed_between():
    with pytest.raises(UserError, match=r"several GGUF files.*: 1b-Q8_0.gguf, 3b-Q8_0.gguf$"):
        choose_file("a/b", ["1b-Q8_0.gguf", "3b-Q8_0.gguf", "3b-F16.gguf"], None)


def test_the_first_default_is_larger_on_a_gpu(tmp_path):
    devices = (Device.CPU, Device.CUDA, Device.METAL)
    assert [default_model(tmp_path, each)[-4:] for each in devices] == ["0.5b", "1.5b", "1.5b"]


@pytest.mark.parametrize(
    ("shown_ms", "free_gigabytes", "size"),
    [(10, 20, "7b"), (10, 5, "3b"), (40, 20, "3b"), (150, 20, "1.5b"), (250, 20, "0.5b")],
)
def test_the_default_follows_the_measured_speed_and_memory(shown_ms, free_gigabytes, size):
    fitting = fitting_default("qwen2.5-coder-1.5b", shown_ms / 1000, free_gigabytes * 10**9)
    assert fitting == f"qwen2.5-coder-{size}"


async def test_a_quick_device_fetches_a_larger_default_for_the_next_start(hub, home, tmp_path):
    quick = write_tiny_model("full attention", tmp_path / "tiny.gguf").read_bytes()
    hub.files = {(each.repo, each.file): quick for each in CATALOGUE.values()}
    with daemon("--device", "cpu", GHOSTFILL_SELF_CHECK="0", GHOSTFILL_THREADS="1") as first:
        assert first.call("/v1/health")["model"] == "qwen2.5-coder-0.5b"
        await until(lambda: default_model(home / "models", "cpu") != "qwen2.5-coder-0.5b")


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
