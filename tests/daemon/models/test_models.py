"""The model store, through the command line and a stand-in for Hugging Face."""

import os
import random
from collections import defaultdict

import pytest

from ghostfill.daemon.link.errors import UserError
from ghostfill.daemon.models.gguf_names import choose_file
from tests.support.process import daemon, run
from tests.support.socks import running_socks_proxy
from tests.support.tiny_models import write_tiny_model

CONTENT = b"GGUF" + random.Random(1).randbytes(300_000)
PAGE = b"\n<!DOCTYPE html><title>Sign in</title>"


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


@pytest.mark.parametrize("name", ["acme/coder:c.gguf", "granite-4.0-350m"])
@pytest.mark.parametrize("etag", ['W/"1f-abc"', None])
def test_an_error_page_is_never_stored(hub, home, name, etag):
    hub.files, hub.etag = defaultdict(lambda: PAGE), etag
    pulled = run("models", "pull", name)
    assert (pulled.returncode, "is not that kind of file" in pulled.stderr) == (1, True)
    assert PAGE not in [each.read_bytes() for each in home.rglob("*") if each.is_file()]


def test_an_error_page_that_was_stored_is_replaced(hub, home):
    hub.files = {("acme/coder", "c.gguf"): CONTENT}
    (stored := home / "models/acme/coder/c.gguf").parent.mkdir(parents=True)
    stored.write_bytes(PAGE)
    assert run("models", "pull", "acme/coder").returncode == 0
    assert stored.read_bytes() == CONTENT


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks"])
@pytest.mark.parametrize("is_bypassed", [False, True])
def test_a_model_is_fetched_through_a_socks_proxy(hub, monkeypatch, scheme, is_bypassed):
    hub.files = {("acme/coder", "c.gguf"): CONTENT}
    for name in [each for each in os.environ if each.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with running_socks_proxy(hub.server_port) as proxy:
        address, bypassed = f"{scheme}://127.0.0.1:{proxy.port}/", "127.0.0.1" * is_bypassed
        pulled = run("models", "pull", "acme/coder", ALL_PROXY=address, NO_PROXY=bypassed)
    assert (pulled.returncode, proxy.connections == 0) == (0, is_bypassed)
