"""After a crash in a GPU or in the CPU's optional kernels, the next start does without it."""

import subprocess
import sys
from pathlib import Path

import pytest

from ghostfill.engine.model.native import kernels
from tests.support.editor import editor
from tests.support.process import daemon, run
from tests.support.serving import until
from tests.support.tiny_models import write_tiny_model

ROOT = Path(__file__).parents[2]
# Python runs these in every process.
WITH_A_GPU = """
import sys
if {"serve", "complete"} & set(sys.orig_argv):
    from tests.support.fake_gpu import install_at_first_use
    install_at_first_use(aborts_in=%r, trigger=%r)
"""
KERNELS_ABORT = """
import sys
def on_event(name, arguments):
    if name == "open" and str(arguments[0]).endswith(".gguf"):
        from ghostfill.engine.model import llama
        from tests.support.fake_gpu import abort
        load = llama.llama_cpp.llama_model_load_from_file
        llama.llama_cpp.llama_model_load_from_file = lambda path, how: (
            abort() if llama.kernels or how.use_extra_bufts else load(path, how)
        )
if "serve" in sys.orig_argv:
    sys.addaudithook(on_event)
"""


@pytest.fixture
def start_up(tmp_path, home, monkeypatch):
    tiny = write_tiny_model("full attention", tmp_path / "tiny.gguf")
    (home / "config.toml").write_text(
        f"model = '{tiny}'\nport = 0\nself_check = false\nthreads = 1"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    yield lambda code: (tmp_path / "sitecustomize.py").write_text(
        f"import sys; sys.path.append({str(ROOT)!a})\n{code}", "utf-8"
    )
    run("stop")


@pytest.mark.parametrize("moment", ["search", "load"])
def test_a_gpu_that_aborts_at_the_start_is_left_alone_until_the_user_asks(start_up, moment):
    start_up(WITH_A_GPU % (moment, ""))
    assert "The next start uses the CPU." in run("serve").stderr
    for _ in range(2):
        with daemon() as server:
            assert server.call("/v1/health")["device"] == "cpu"
        assert "on the GPU. To try again, run `ghostfill retry`." in server.said
    assert "tries the GPU again" in run("retry").stdout
    start_up(WITH_A_GPU % ("use", "never"))
    with daemon() as server:
        assert server.call("/v1/health")["device"] == "vulkan"
    assert "nothing to try again" in run("retry").stdout


async def test_after_an_abort_in_use_the_editors_next_key_is_served(start_up, tmp_path):
    start_up(WITH_A_GPU % ("use", str(trigger := tmp_path / "full")))
    async with editor() as client:
        client.open("python", "a = █")
        await client.until_state("ready")
        assert client.heard("ghostfill/status")[-1]["device"] == "vulkan"
        trigger.touch()
        client.insert("b")
        await client.items(invoked=True)
        await client.until_state("failed")
        client.insert("c")
        await client.items(invoked=True)
        await client.until_state("ready")
        assert client.heard("ghostfill/status")[-1]["device"] == "cpu"
        await until(lambda: "ghostfill retry" in str(client.heard("window/showMessage")))


def test_a_daemon_that_is_killed_while_its_gpu_works_keeps_it(start_up):
    start_up(WITH_A_GPU % ("use", "never"))
    for _ in range(2):
        with daemon() as server:
            assert server.call("/v1/health")["device"] == "vulkan"
            server.process.kill()


def test_after_a_crash_in_the_kernels_the_plain_ones_serve(start_up):
    start_up(KERNELS_ABORT)
    assert "The next start uses the CPU's plain kernels." in run("serve").stderr
    with daemon() as server:
        assert server.call("/v1/completions", {"prompt": "a", "max_tokens": 1})["choices"]
    assert "runs on the CPU's plain kernels, since Ghostfill died" in server.said
    assert "with its own kernels" in run("doctor").stdout
    run("retry")
    assert ("with its own kernels" in run("doctor").stdout) == (kernels is None)


# Metal's own exit handler aborts while a buffer is allocated.
EXITS_DURING_A_LOAD = """
import atexit, os, sys, threading
from ghostfill.daemon.cli import app
from ghostfill.engine.model import llama

def load(*_):
    atexit.register(os._exit, 134)
    __import__("_thread").interrupt_main()
    threading.Event().wait()

llama.load_model = load
sys.argv[1:] = ["serve"]
app.run(print)
"""


def test_ctrl_c_during_a_load_skips_the_native_exit_handlers(start_up):
    ended = subprocess.run([sys.executable, "-c", EXITS_DURING_A_LOAD], timeout=120)
    assert ended.returncode in (0, 130)
    assert "nothing to try again" in run("retry").stdout
