"""A daemon that dies in native code leaves a cause, wherever the user looks."""

import json
import signal

import pytest

from tests.support.editor import editor
from tests.support.process import daemon, run
from tests.support.serving import until
from tests.support.systems import IS_WINDOWS, KILL

# Python runs this in every process. The signal arrives inside llama.cpp's loading of the model.
DIES_IN_THE_LOAD = """
import faulthandler, os, signal, sys
def on_event(name, arguments):
    if name == "open" and str(arguments[0]).endswith(".gguf"):
        if sys.platform != "win32":
            import resource
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        from ghostfill.engine.model.native import llama_cpp
        number = %d
        die = signal.raise_signal if number == signal.SIGILL else lambda e: os.kill(os.getpid(), e)
        if sys.platform == "win32" and number == signal.SIGILL:
            die, number = faulthandler._raise_exception, 0xC000001D
        llama_cpp.llama_model_load_from_file = lambda *_: die(number)
sys.addaudithook(on_event)
"""
FAULT = "an illegal instruction" if IS_WINDOWS else "SIGILL (illegal instruction)"
SIGILL = f"died of {FAULT} while it opened its model"


@pytest.fixture
def dies_of(tmp_path, editors_start_the_daemon):
    def variables(number):
        (tmp_path / "sitecustomize.py").write_text(DIES_IN_THE_LOAD % number)
        return {"PYTHONPATH": str(tmp_path)}

    return variables


@pytest.mark.parametrize(
    ("number", "cause"), [(signal.SIGILL, SIGILL), (KILL, "killed while it opened")]
)
def test_the_command_line_and_status_name_the_cause(dies_of, number, cause):
    served = run("serve", **dies_of(number))
    assert cause in served.stderr
    assert served.returncode > 0 if IS_WINDOWS else served.returncode == -number
    status = run("status")
    assert (status.returncode, status.stdout.count(cause)) == (1, 1)


async def test_the_editor_names_it(dies_of):
    async with editor(**dies_of(signal.SIGILL)) as client:
        (told,) = await until(lambda: client.heard("window/showMessage"))
    assert SIGILL in told["message"]


def test_a_single_completion_names_it(dies_of, tmp_path):
    (tmp_path / "a.py").write_text("a = ")
    ran = run("complete", f"{tmp_path}/a.py:1:5", **dies_of(signal.SIGILL))
    assert SIGILL in ran.stderr


def test_a_sound_daemon_mentions_the_crash_and_its_clean_exit_forgets_it(dies_of, home):
    run("serve", **dies_of(signal.SIGILL))
    with daemon():
        status = json.loads(run("status", "--json").stdout)
        assert (status["state"], SIGILL in status["crash"]) == ("ready", True)
    assert not list(home.glob("*.crash"))
